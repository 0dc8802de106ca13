"""Tasks with continuous states or interventions: semi-infinite programs, by the exchange method."""
