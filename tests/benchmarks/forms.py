"""Forms on raw cases, beside a vectorised grid search. All cases are made up."""

import time

import numpy as np

import decidsl
from tests.benchmarks.sections import sized, timed
from tests.forms.troponin import cases

HEAD = """
states mi: no, yes
observations t0: bins between
observations delta = abs(t1 - t0): bins between
samples p(mi, t0, delta) from "cases"
subject to P(decide out | yes) <= 2%
"""
THREE = f"""{HEAD}
decisions: out, observe
maximize P(decide out | no)
subject to d = if t0 < ?a or (t0 < ?b and delta < ?c) then out else observe
"""
FIVE = f"""{HEAD}
decisions: out, observe, admit
minimize P(decide observe)
subject to P(decide admit | no) <= 4%
subject to d = if t0 < ?a or (t0 < ?b and delta < ?c) then out else
    if t0 >= ?e or delta >= ?f then admit else observe
"""
PATIENCE = sized(60, 3)


def grid_search(data, places):
    """The best share, and whether it ended. For each c, it tries every a and b at once by running sums.

    A cut-off need only be tried at the value of an ill case, which shortens the grid.
    """
    end = time.perf_counter() + PATIENCE
    order = np.argsort(data["t0"])
    t0, ill = data["t0"][order], data["mi"][order] == "yes"
    delta = np.abs(data["t1"][order] - t0).round(places)
    misses = int(ill.sum()) * 2 // 100
    stops = np.append(np.searchsorted(t0, np.unique(t0[ill])), len(t0))

    def below(chosen):
        return np.append(0, np.cumsum(chosen))[stops]

    all_ill, all_well = below(ill), below(~ill)
    a = np.flatnonzero(all_ill <= misses)
    best = 0
    for c in [*np.unique(delta[ill]), np.inf]:
        if time.perf_counter() > end:
            return best / (~ill).sum(), False
        some_ill, some_well = below(ill & (delta < c)), below(~ill & (delta < c))
        missed = all_ill[a, None] + np.maximum(some_ill - some_ill[a, None], 0)
        cleared = all_well[a, None] + np.maximum(some_well - some_well[a, None], 0)
        best = max(best, cleared[missed <= misses].max())
    return best / (~ill).sum(), True


def solved(text, data):
    return timed(lambda: decidsl.loads(text, data={"cases": data}).solve())


def forms():
    yield "Cut-offs", "Cases", "Status", "Objective", "Bound", "Time", "Grid search", "Its time", "Ratio"
    for text, count in (THREE, sized(100_000, 5000)), (FIVE, 5000), (FIVE, sized(100_000, 5000)):
        data = cases(count, 4)
        seconds, found = solved(text, data)
        peer = ["", "", ""]
        if text is THREE:
            start = time.perf_counter()
            best, has_ended = grid_search(data, 4)
            its = time.perf_counter() - start
            peer = [f"{best:.6f}", f"{its:.1f} s" + ", stopped" * (not has_ended), f"{its / seconds:.0f}x"]
        figures = (f"{float(each):.6f}" for each in (found.objective, found.bound))
        yield text.count("?"), f"{count:,}", found.status, *figures, f"{seconds:.2f} s", *peer


SECTIONS = [forms]
