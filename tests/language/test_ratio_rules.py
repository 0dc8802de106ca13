"""Rules that compare likelihoods, against Fractions worked out point by point."""

from fractions import Fraction as F
from itertools import product

import pytest

import decidsl
from decidsl.base.diagnostics import SpecError
from decidsl.language.compiler import compile_rule
from decidsl.language.lower import merging
from tests.language.compiling import compiled

COUNTS = {"a": [6, 2, 0, 1, 0, 1], "b": [3, 0, 4, 3, 0, 0], "c": [1, 1, 1, 1, 0, 6]}
PRIOR = {"a": F(1, 2), "b": F(1, 5), "c": F(3, 10)}
POINTS = list(product(range(2), range(3)))
ROWS = [
    (k, u, v) for k, row in COUNTS.items() for (u, v), n in zip(POINTS, row, strict=True) for _ in range(n)
]
DATA = {"cases": dict(zip("kuv", map(list, zip(*ROWS, strict=True)), strict=True))}
SPEC = """states: a, b, c
observations u: 0..1
observations v: 0..2
prior: a 1/2, b 1/5, c 3/10
samples p(u, v | k) from "cases"
minimize error
subject to d has at most 9 cuts in u, v
"""


def chance(states, u=None, v=None):
    rows = [k for k, *at in ROWS if k in states and u in (None, at[0]) and v in (None, at[1])]
    return sum(PRIOR[k] / 10 for k in rows) / sum(PRIOR[k] for k in states)


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize(
    ("event", "meant"),
    [
        ("p(x | a) / p(x | c) > 2", lambda *x: chance("a", *x) > 2 * chance("c", *x)),
        ("P(x | a) / P(x | c) >= 2", lambda *x: chance("a", *x) >= 2 * chance("c", *x)),
        ("p(x | a) / p(x | b) > 1e30", lambda *x: not chance("b", *x)),
        ("-2 < -p(x | a) / p(x | b)", lambda *x: chance("a", *x) < 2 * chance("b", *x)),
        ("-2 < p(x | a) / -p(x | c)", lambda *x: chance("a", *x) < 2 * chance("c", *x)),
        ("p(v, u | a) = 2 * p(x | b)", lambda *x: chance("a", *x) == 2 * chance("b", *x)),
        ("p(x | not a) / p(x) > 1.2", lambda *x: chance("bc", *x) > F(6, 5) * chance("abc", *x)),
        ("(0.4 p(x | b) + 3/5 p(x | c)) / p(x | not a) = 1", lambda *x: True),
        (
            "p(x | a) >= max(p(x | b), p(x | c))",
            lambda *x: chance("a", *x) >= max(chance(k, *x) for k in "bc"),
        ),
        (
            "min(p(x | a) / p(x | b), 3) < abs(p(x | c) - 2.6)",
            lambda *x: chance("a", *x) < (F(13, 5) - chance("c", *x)) * chance("b", *x),
        ),
        ("(p(x | a) / p(x | c))^-2 > v", lambda *x: chance("c", *x) ** 2 > x[1] * chance("a", *x) ** 2),
        ("(if u = 0 then p(x | a) else 0.2) > 0.1", lambda *x: x[0] == 1 or chance("a", *x) > F(1, 10)),
        (
            "p(u | a) * p(v | a) > p(x | a)",
            lambda u, v: chance("a", u) * chance("a", v=v) > chance("a", u, v),
        ),
        ("p(x | c, u) > 0.3", lambda u, v: chance("c", u, v) / chance("c", u) > F(3, 10)),
        ("p(v | a, u = 1) > 0.4", lambda u, v: chance("a", 1, v) / chance("a", 1) > F(2, 5)),
    ],
)
def test_likelihoods_compare_exactly(event, meant, merged, monkeypatch):
    if merged:
        monkeypatch.setattr(merging, "_FEW_POINTS", 0)
        monkeypatch.setattr(merging, "_SPARSE", 0)
    spec = compiled(SPEC, data=DATA)
    choice = compile_rule(spec, f"if {event} then b else a")[spec.task.possible]
    assert choice.tolist() == [int(meant(*x)) for x in POINTS if x != (1, 1)]


def test_zero_by_zero_is_an_error_only_where_it_decides():
    spec = compiled(SPEC, data=DATA)
    ratio = "(p(x | b) * p(x | a)) / (p(x | b) * p(x | c)) > 2"
    with pytest.raises(SpecError, match=r"1:4: error: this divides zero by zero"):
        compile_rule(spec, f"if {ratio} then b else a")
    assert compile_rule(spec, f"if p(x | b) > 0 and {ratio} then b else a").tolist() == [1, 0, 0, 0, 0, 0]
    assert compile_rule(spec, f"if p(x | b) = 0 then c else if {ratio} then b else a").tolist() == [
        1,
        2,
        0,
        0,
        2,
        2,
    ]


SITES = """states: a, b
observations site: 1..2
observations x: 0..1
x ~ binomial(1, if a then 0.2 * site else 0.3)
minimize max over k, site of error
"""


def test_a_ratio_at_each_site():
    assert compile_rule(compiled(SITES), "if p(x | a, site) > p(x | b, site) then a else b").tolist() == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("p(x | a) > 1", r"write `p\(site, x \| a\)` for all, or `p\(\(x\) \| a\)`"),
        ("p((x) | a) > 1", "depends on `site`, which has no distribution"),
        ("p(x | site) > 1", "depends on `k`, which has no prior"),
        ("p(k | a) > 1", "`k` cannot stand left of the bar"),
        ("p(x | e, site) > 1", "there is no name or label `e`"),
        ("p(x | a, site, decide a) > 1", "cannot depend on the decision"),
        ("p(x | a, site)", "is a number, but an event is needed"),
        ("1 / p(x | a, site) / 2 p(x | b, site) > 1", "found `p`"),
        ("2 ^ p(x | a, site) > 1", "must be one number"),
    ],
)
def test_faults_are_located(event, message):
    with pytest.raises(SpecError, match=message):
        compile_rule(compiled(SITES), f"if {event} then a else b")


@pytest.mark.parametrize("bins", ["bins distinct", "bins 2, 3"])
def test_new_cases_are_judged_by_the_likelihoods_of_the_spec(bins):
    text = f'states: a, b\nobservations: {bins}\nsamples p(x | k) from "cases"\nminimize error(a)'
    spec = decidsl.loads(text, data={"cases": {"k": list("aabb"), "x": [1, 3, 2, 2]}})
    new = {"k": list("aaaabb"), "x": [2, 2.5, 2.7, 0, 1.5, 9]}
    assert spec.evaluate("if p(x | a) / p(x | b) > 1 then a else b", data=new).objective == F(3, 4)
