"""Sets as decisions, where the limits fall into blocks: one for each state, or each step of a grid."""
