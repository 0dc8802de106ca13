"""What the built-in words mean. Which there are is for the grammar and the resolver to say."""

from decidsl.data.laws import LAWS

# For each word, how it is written and what it does.
STATEMENTS = {
    "states": ("states NAME: LABELS", "Hidden, and what the decision is about."),
    "interventions": ("interventions NAME: LABELS", "Hidden, and changes what is observed."),
    "observations": ("observations NAME: LABELS", "Seen by the strategy."),
    "decisions": ("decisions NAME: LABELS", "What the strategy can choose."),
    "table": ("table p(A | C) { ... }", "Probabilities, or under another name than `p`, values of any sign."),
    "counts": ("counts p(A | C) { ... }", "Counts or weights, divided by their total for each label of C."),
    "samples": ('samples p(A | C) from "FILE"', "Counts a file that has one case in each row."),
    "prior": ("prior NAME: LABEL VALUE, ...", "The probability of each label."),
    "param": ("param NAME = NUMBER", "A number that can be set with `--set`, and swept."),
    "let": ("let NAME = ...", "Names an event, a value or an expression."),
    "minimize": ("minimize EXPR", "The objective, to be made as small as the limits allow."),
    "maximize": ("maximize EXPR", "The objective, to be made as large as the limits allow."),
    "then": ("then minimize EXPR", "Breaks the ties of the objectives before it."),
    "subject": ("subject to NAME: EXPR <= EXPR", "A limit that is kept exactly, or a shape for the rule."),
    "report": ("report NAME: EXPR", "A figure that is only shown."),
    "randomized": ("randomized", "A strategy may decide by lot."),
    "otherwise": ("otherwise decide LABEL", "The decision for observations that can never occur."),
    "repeat": ("repeat AXIS up to N times", "A plan that sees independent draws of an observation."),
    "optional": (
        "optional AXES after AXES",
        "A plan that picks which of these to observe, and in what order.",
    ),
}
CLAUSES = {
    "bins": ("bins EDGES", "Cuts a measurement into bins, each with its lower edge and not its upper one."),
    "distinct": ("bins distinct", "A bin starts at each value in the samples."),
    "between": ("bins between", "An edge lies between each two values in the samples."),
    "missing": ('missing "?"', "The label of an empty cell, and of these spellings. It has no order."),
    "continuous": ("continuous", "Every number of a range; for an observation, edges that decidsl picks."),
    "columns": ("columns NAMES", "The columns, in order, of a file that has no header."),
    "weight": ("weight COLUMN", "Each row counts as the number in this column."),
    "values": ("values COLUMNS", "Amounts that differ by row, and that the strategy cannot see."),
    "decide": ("decide LABEL", "The event that this decision is made."),
    "for": ("for all AXES where EVENT", "Once for each labelling of these axes."),
    "with": ("with confidence 95%", "The limit holds on new cases, and not only on those counted."),
    "increasing": ("d increasing in AXES", "The decision moves forward in its list as the observation does."),
    "decreasing": ("d decreasing in AXES", "The decision moves back in its list as the observation goes on."),
    "follows": ("d follows likelihoods", "Only thresholds on the likelihood ratios, with no exception."),
    "has": ("d has at most N cuts in AXES", "Only rules that up to N edges on these axes can state."),
}
BUILT_INS = {
    "error": ("error(EVENT)", "The probability of deciding for a state other than the true one."),
    "undecided": ("undecided(EVENT)", "The probability of a decision that is not a state."),
    "risk": ("risk(EVENT)", "The expected `loss`."),
    "P": ("P(EVENT | EVENT)", "A probability, when the strategy is followed."),
    "E": ("E(VALUE | EVENT)", "An expected value, when the strategy is followed."),
    "p": ("p(A | C)", "The distribution of A for each label of C."),
    "least": ("least(TERM)", "The lowest value of a linear term over all strategies, whatever the limits."),
    "max": ("max over AXES of TERM", "The largest over those axes' labels, or as `max(a, b)` of several."),
    "min": ("min over AXES of TERM", "The smallest over those axes' labels, or as `min(a, b)` of several."),
    "sum": ("sum over AXES of TERM", "The sum over those axes' labels."),
    "abs": ("abs(VALUE)", "The value without its sign."),
    "times": ("times(AXIS)", "How often the plan has observed it."),
}


def signature(law: str) -> str:
    return f"{law}({', '.join(LAWS[law].parameters)})"
