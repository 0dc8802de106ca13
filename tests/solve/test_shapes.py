"""Random tasks of each shape against enumeration, with their certificates and rules. The cases are made up.

DECIDSL_TEST_SEEDS sets the number of tasks.
"""

import json
import os
import random
from fractions import Fraction as F
from functools import cmp_to_key
from itertools import combinations, groupby, product

import pytest

import decidsl
from decidsl.language.lower import merging
from tests.oracle import combined, draw

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 16))


def check_proof(spec, solution, folder):
    """The certificate holds, and with a scan it cannot claim a hair more."""
    solution.certificate().save(path := folder / "proof.json")
    rule = solution.rule if solution.objective is not None else None
    for verdict in decidsl.verify(path, spec, rule), decidsl.verify(path, rule=rule):
        assert verdict.valid and (verdict.objective, verdict.bound) == (solution.objective, solution.bound), (
            verdict
        )
    assert str(solution) and solution.to_dict()["status"] == solution.status
    if solution.objective is not None:
        record = json.loads(path.read_text(encoding="utf-8"))
        hair = F(1 if record["task"]["objectives"][0]["goal"] == "minimize" else -1, 10**500)
        for bound in (str(solution.objective + hair), None):
            claim = {"value": None, "bound": bound, "scan": True}
            path.write_text(json.dumps(record | {"strategy": None, "claims": [claim]}))
            assert not decidsl.verify(path).valid


def directions(task):
    """Two coordinates for each point, or None if the pieces' contrasts span more."""
    points, basis = range(len(task.points)), []
    for piece, d in product(task.pieces(), range(len(task.decisions))):
        row = [piece.weights[x, d] - piece.weights[x, 0] for x in points]
        for other in basis:
            pivot = next(x for x in points if other[x])
            row = [a - b * row[pivot] / other[pivot] for a, b in zip(row, other, strict=True)]
        basis += [row] * any(row)
    return None if len(basis) > 2 else list(zip(*[*basis, *[[0] * len(points)] * 2][:2], strict=True))


def in_runs(vectors, choice):
    def cross(a, b):
        return a[0] * b[1] - a[1] * b[0]

    felt = [(vector, d) for vector, d in zip(vectors, choice, strict=True) if any(vector)]
    sides = [a for a, _ in felt if all(cross(a, b) >= 0 for b, _ in felt)]
    start = sides[0] if sides else (1, 0)

    def by_angle(a, b):
        half = [(cross(start, v), start[0] * v[0] + start[1] * v[1]) < (0, 0) for v in (a[0], b[0])]
        return half[0] - half[1] or -cross(a[0], b[0])

    key = cmp_to_key(by_angle)
    classes = [{d for _, d in own} for _, own in groupby(sorted(felt, key=key), key)]
    made = [own for own, _ in groupby(classes)]
    made = made[:-1] if not sides and len(made) > 1 and made[0] == made[-1] else made
    return all(len(own) == 1 for own in made) and len(made) == len(set().union(*made))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_following_the_likelihoods(seed, tmp_path):
    task = draw(seed, "wide" if seed % 3 == 0 else "counts")
    if task.needs_lots:
        pytest.skip("an `=` limit needs lots")
    name = decidsl.loads(task.text)._loaded.task.decisions.name
    spec = decidsl.loads(f"{task.text}\nsubject to {name} follows likelihoods")
    solution, vectors = spec.solve(), directions(task)
    check_proof(spec, solution, tmp_path)
    found = solution.objective is not None and task.read_strategy(solution.to_dict()["strategy"])
    assert not found or task.allows(found)
    if vectors is not None:
        rivals = (own for own in task.partitions() if in_runs(vectors, [d for _, d in own]))
        best = min(map(task.scores, filter(task.keeps_limits, rivals)), default=None)
        assert (solution.status, found and task.scores(found)) == (
            ("optimal", best) if best else ("infeasible", False)
        )


def test_the_best_partition_is_found_where_only_a_thin_cone_of_weights_gives_it(tmp_path):
    """The likelihoods of the three points are linearly independent, so every partition follows them."""
    task = combined.draw(8585)
    assert task.features == {"follows", "negative_binomial", "precision", "subsets"}
    solution = (spec := decidsl.loads(task.text)).solve()
    assert solution.status == "optimal" and [float(solution.objective)] == pytest.approx(task.optimum())
    check_proof(spec, solution, tmp_path)


GOALS = {
    "minimize error(ok)\nsubject to error(bad) <= 30%": lambda e: (
        e["bad", None] <= F(3, 10) and (e["ok", None],)
    ),
    "minimize max over k of error": lambda e: (max(e["ok", None], e["bad", None]),),
    "minimize error(ok)\nsubject to error(bad) <= 40% for all g\nthen minimize error(bad)": (
        lambda e: max(e["bad", g] for g in "ns") <= F(2, 5) and (e["ok", None], e["bad", None])
    ),
    "minimize max over g of error(ok) / 2\nsubject to error(bad) <= 20%\nsubject to error(ok) <= 60%": (
        lambda e: (
            e["bad", None] <= F(1, 5) and e["ok", None] <= F(3, 5) and (max(e["ok", g] for g in "ns") / 2,)
        )
    ),
}


def rules_of(axes, most, trends):
    """Every rule of at most so many cuts, as the decision in each cell of the named axes."""
    cells, rules = list(product(*axes.values())), set()
    edges = [(place, edge) for place, own in enumerate(axes.values()) for edge in own[1:] if edge is not None]
    for cuts in (own for count in range(most + 1) for own in combinations(edges, count)):
        boxes = [
            tuple(cell[place] is not None and 1 + (cell[place] >= edge) for place, edge in cuts)
            for cell in cells
        ]
        for labels in product((0, 1), repeat=len(kinds := sorted(set(boxes)))):
            rules.add(tuple(labels[kinds.index(box)] for box in boxes))
    pairs = [
        (i, j)
        for (i, a), (j, b), (place, name) in product(enumerate(cells), enumerate(cells), enumerate(axes))
        if name in trends and None not in (a[place], b[place]) and (b[place] - a[place]) * trends[name] == 1
        if a[:place] + a[place + 1 :] == b[:place] + b[place + 1 :]
    ]
    return [
        dict(zip(cells, rule, strict=True)) for rule in rules if all(rule[i] <= rule[j] for i, j in pairs)
    ]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_few_cuts(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    goal = rng.choice(list(GOALS))
    groups = "ns" if " g" in goal else "n"
    names = rng.choice(["a", "ab", "abc"][: 4 - len(groups)])
    axes = {name: [*range(rng.randint(2, 6 - len(names))), *[None] * (rng.random() < 0.25)] for name in names}
    most = rng.choice([0, 1, 1, 2, 2] if len(groups) * len(names) < 4 else [1])
    trends = {
        name: rng.choice([1, 1, -1]) for name in [*names, *"g"[: len(groups) - 1]] if rng.random() < 0.25
    }
    rows = [
        (k, g, tuple(rng.choice(own) for own in axes.values()))
        for k, g in product(("ok", "bad"), groups)
        for _ in range(rng.randint(3, 9))
    ]
    lines = ["states: ok, bad", f"observations g: {', '.join(groups)}" * (len(groups) > 1), goal]
    for name, own in axes.items():
        edges = ", ".join("missing" if edge is None else str(edge) for edge in own[1:])
        lines.append(f"observations {name}: bins {edges}")
    lines.append(f'samples p({", ".join([*names, *"g"[: len(groups) - 1]])} | k) from "c"')
    lines += [f"subject to d {'in' if way > 0 else 'de'}creasing in {name}" for name, way in trends.items()]
    lines.append(f"subject to d has at most {most} cuts in {', '.join(names)}")
    columns = {"k": [k for k, *_ in rows], "g": [g for _, g, _ in rows]}
    columns |= {name: [cell[place] for *_, cell in rows] for place, name in enumerate(names)}
    if seed % 2:
        monkeypatch.setattr(merging, "_FEW_POINTS", 0)
        monkeypatch.setattr(merging, "_SPARSE", 0)
    print(*lines, columns, sep="\n")

    def score(decisions):
        wrong = {}
        for (k, g, _), d in zip(rows, decisions, strict=True):
            for key in (k, g), (k, None):
                wrong.setdefault(key, []).append(d != (k == "bad"))
        return GOALS[goal]({key: F(sum(own), len(own)) for key, own in wrong.items()})

    each, way = rules_of(axes, most, trends), trends.get("g", 0)
    rivals = {
        tuple(rules[groups.index(g)][cell] for _, g, cell in rows)
        for rules in product(each, repeat=len(groups))
        if not way or all(way * (rules[1][cell] - d) >= 0 for cell, d in rules[0].items())
    }
    best = min(filter(None, map(score, rivals)), default=None)
    spec = decidsl.loads("\n".join(lines), data={"c": columns})
    solution = spec.solve()
    check_proof(spec, solution, tmp_path)
    assert solution.status == ("optimal" if best else "infeasible")
    if best:
        decisions = tuple(["ok", "bad"].index(label) for label in solution.rule.predict(columns))
        assert decisions in rivals and score(decisions) == best and solution.objective == best[0]
        assert spec.evaluate(solution.rule).objective == best[0]


TIED = "states: a, b\nobservations: 1..4\ncounts p(x | k) {\nk 1 2 3 4\na 5 3 1 1\nb 1 3 2 4\n}\n"
FOLLOWS = "\nsubject to d follows likelihoods"


@pytest.mark.parametrize(
    ("goal", "best"),
    [
        ("minimize error(a) + error(b)\nsubject to error(a) + error(b) >= 70%", 1),
        ("minimize abs(P(decide a | a) - P(decide a | b) - 0.3)", F(1, 10)),
    ],
)
def test_a_point_whose_decision_changes_nothing_still_counts(goal, best, tmp_path):
    spec = decidsl.loads(TIED + goal + FOLLOWS)
    solution = spec.solve()
    assert solution.objective == solution.bound == best
    check_proof(spec, solution, tmp_path)


def record_of(text, folder):
    decidsl.loads(text).solve().certificate().save(folder / "proof.json")
    return json.loads((folder / "proof.json").read_text())


def verdict_on(record, text, folder):
    (folder / "proof.json").write_text(json.dumps(record))
    return str(decidsl.verify(folder / "proof.json", decidsl.loads(text)))


def test_an_unused_maximum_adds_no_dimension(tmp_path):
    text = TIED + "maximize P(decide a | a)\nsubject to P(decide a | a) <= 50%"
    record = record_of(text, tmp_path)
    made = [int(d == "a") for d in record["strategy"]["choices"]]
    record["task"]["measures"].append({"name": "z", "factors": [{"axes": [0], "values": made}]})
    record["task"]["maxima"].append({"pieces": [{"constant": "0", "rates": [["1", "z", "a"]], "maxima": []}]})
    record["task"]["shape"] = {"kind": "likelihoods", "groups": []}
    assert "does not follow the likelihoods" in verdict_on(record, text + FOLLOWS, tmp_path)


def test_weights_rest_on_the_specs_tables_alone(tmp_path):
    text = "states: a, b, c\nobservations: 1..5\nminimize max over k of error\n"
    text += "counts p(x | k) {\nk 1 2 3 4 5\na 4 4 2 0 0\nb 4 4 0 2 0\nc 1 1 0 0 8\n}"
    record = record_of(text, tmp_path)
    record["task"]["shape"] = {"kind": "likelihoods", "groups": None}
    record["strategy"]["weights"] = {f"z{d}": [str(-(e == d)) for e in "abc"] for d in "abc"}
    for d in "abc":
        made = [int(e == d) for e in record["strategy"]["choices"]]
        record["task"]["measures"].append({"name": f"z{d}", "factors": [{"axes": [0], "values": made}]})
    assert "a table that the spec has not" in verdict_on(record, text + FOLLOWS, tmp_path)


def test_a_cut_far_out_and_a_scan_without_end_are_refused(tmp_path, monkeypatch):
    text = TIED + "minimize error(a)\nsubject to error(b) <= 25%\nsubject to d has at most 2 cuts in x"
    record = record_of(text, tmp_path)
    with (
        monkeypatch.context() as patch,
        pytest.raises(decidsl.SpecError, match=r"was not checked.*DECIDSL_MAX_SCAN_STEPS"),
    ):
        patch.setenv("DECIDSL_MAX_SCAN_STEPS", "2500")
        verdict_on(record, text, tmp_path)
    record["strategy"]["boxes"][0]["cuts"][0][0] = "0x" + "f" * 4000
    with pytest.raises(decidsl.SpecError, match="out of range"):
        verdict_on(record, text, tmp_path)
