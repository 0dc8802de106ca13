"""Specs for the editor's tests. `¦` marks the cursor."""

from pathlib import Path

from decidsl.apps.editor.document import analysed

SPECS = Path(__file__).parents[2] / "specs"
PARTS = """\
states part: sound, cracked
observations echo: faint, medium, "very loud"
decisions: sound, cracked, retest
table p(echo | part) {
  part     faint  medium  "very loud"
  sound    0.7    0.25    0.05
  cracked  0.1    0.3     0.6
}
param eps = 15%  # of cracked parts
let wasted = error + undecided
minimize wasted(sound)
subject to missed: error(cracked) <= eps
"""
CASES = """\
states outcome: well, ill
observations score: bins 1..3
samples p(score | outcome) from "cases.csv"
minimize error(well)
subject to error(ill) <= 50%
"""
CSV = "outcome,score,Blood pressure,age\nwell,0,80,30\nwell,2,80,50\nill,2,90,60\nill,4,90,70\n"


def at_cursor(text, folder=None):
    return analysed(text.replace("¦", ""), folder), text.index("¦")


def marked(text, place):
    """The text with a cursor in the last stretch that reads as `place` does."""
    before, found, after = text.rpartition(place.replace("¦", ""))
    assert found
    return before + place + after
