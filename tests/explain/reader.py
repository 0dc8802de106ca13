"""Follows a stated rule as a reader would, in plain Fractions, with none of the code that found it."""

import math
import re
from fractions import Fraction
from itertools import product

import numpy as np

from decidsl.explain.rules import Constant, CutOffs, Ratio, Scores, Threshold
from decidsl.model.axes import labels_at
from decidsl.present.sentences.wording import measure_texts

NUMBER = r"[0-9.]+(?:e-?[0-9]+)?"


def likelihoods(task):
    """The probability of each point under each measure."""
    return [
        [
            Fraction(int(top), measure.total)
            for top in math.prod(
                (factor.astype(object) for factor in measure.factors),
                start=np.ones(task.measures.shape, dtype=object),
            ).ravel()
        ]
        for measure in task.measures.each
    ]


def follow(task, form, points):
    """The set of choices that a form allows at each of these points."""
    table = likelihoods(task)
    match form:
        case Constant():
            return [{form.choice} for _ in points]
        case Ratio():
            return [
                _by_ratio(form, *(_mixed(mix, table, x) for mix in (form.top, form.bottom))) for x in points
            ]
        case Scores():
            columns = [{m: row[d] for m, row in form.weights.items()} for d in range(len(task.decisions))]
            scores = ([_mixed(column, table, x) for column in columns] for x in points)
            best = max if form.highest else min
            winners = ([d for d, score in enumerate(own) if score == best(own)] for own in scores)
            return [set(own[:1] if form.defines else own) for own in winners]
        case CutOffs():
            numbers = np.moveaxis(np.arange(task.measures.points).reshape(task.measures.shape), form.axis, -1)
            place = {x: position for position, x in enumerate(numbers.ravel().tolist())}
            return [{form.choices[(form.starts <= place[x]).sum() - 1]} for x in points]


def _mixed(mix, table, x):
    return sum(weight * table[m][x] for m, weight in mix.items())


def _by_ratio(form, top, bottom):
    """Every decision that some allowed thresholds give."""
    ratio = top / bottom if bottom else math.inf
    passed = [_may_pass(ratio, threshold) for threshold in form.thresholds]
    return {form.decisions[sum(choice)] for choice in product(*passed)}


def _may_pass(ratio, threshold):
    if threshold.at is not None:
        return {True, False} if ratio == threshold.at else {ratio > threshold.at}
    if ratio <= threshold.low:
        return {False}
    return {True} if ratio >= (math.inf if threshold.high is None else threshold.high) else {True, False}


def read_form(task, lines, measures, named=None):
    """The ratio or the scores that these sentences state. `named` has the mixes that are not spelt out."""
    names = {text: m for m, text in measure_texts(task, measures).items()}
    terms = re.compile(rf"(?:({NUMBER}) )?({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})")

    def mix(text):
        if (own := (named or {}).get(text)) is not None:
            return own
        return {names[name]: Fraction(weight or 1) for weight, name in terms.findall(text)} if names else {}

    decision = task.decisions.labels.index
    if two := re.fullmatch(
        r"Decide (\S+) where (.+[)\]]) / (.+) is above (.+), and (\S+) below it\.", lines[0]
    ):
        level = _read_threshold(lines[1] if two[4] == "a threshold" else two[4])
        return Ratio(mix(two[2]), mix(two[3]), (decision(two[5]), decision(two[1])), (level,))
    if more := re.fullmatch(r"Go by the ratio (.+[)\]]) / (.+)\. From low to high, decide .+:", lines[0]):
        turns = [turn for line in lines if (turn := re.fullmatch(r"  (\S+) turns to (\S+) at (.+)", line))]
        decisions = (decision(turns[0][1]), *(decision(turn[2]) for turn in turns))
        return Ratio(mix(more[1]), mix(more[2]), decisions, tuple(_read_threshold(turn[3]) for turn in turns))
    assert re.fullmatch(
        "Make the decision with the (highest score|lowest cost)(, or the first of several)?:", lines[0]
    )
    items = dict(line.strip().split(": ", 1) for line in lines[1 : len(task.decisions) + 1])
    columns = [mix(items[label]) for label in task.decisions.labels]
    return Scores(
        {m: tuple(column.get(m, 0) for column in columns) for m in measures},
        "highest" in lines[0],
        "first" in lines[0],
    )


def _read_threshold(text):
    if ends := re.search(rf"between ({NUMBER}) and ({NUMBER})", text):
        low, high = Fraction(ends[1]), Fraction(ends[2])
        assert low < high
        # Without "strictly", the upper end itself must do, and the lower one if it is positive.
        nudge = 0 if "strictly" in text else Fraction(1, 10**200)
        return Threshold(low * (1 - nudge), high * (1 + nudge))
    if end := re.search(rf"above ({NUMBER})", text):
        return Threshold(Fraction(end[1]), None)
    return Threshold(Fraction(0), None, Fraction(text))


def read_conditions(task, text, point):
    """What `a where x < 1 or (y >= 2 and z is u), and b otherwise` says at a point."""
    text = text.removesuffix(".").removesuffix(" (at the observations that count)")
    labels = dict(
        zip((axis.name for axis in task.observations), labels_at(task.observations, point), strict=True)
    )
    names = "|".join(map(re.escape, labels))
    said = []
    for clause in re.split(", (?:and )?", text):
        what, _, condition = clause.partition(" where ")
        if not condition:
            return said[0] if len(said) == 1 else None if said else what.removesuffix(" otherwise")
        boxes = re.split(rf" or (?=\(|(?:\S+ <= )?(?:{names}) [<>=i])", condition)
        if any(all(_holds(task, labels, part) for part in box.strip("()").split(" and ")) for box in boxes):
            said.append(what)
    return said[0] if len(said) == 1 else None


def read_line(task, text, point):
    """What `if x < 1 and y >= 2 then a else b` says at the low end of a point's bins."""
    labels = labels_at(task.observations, point)
    values = {axis.name: _ends(label)[0] for axis, label in zip(task.observations, labels, strict=True)}
    while branch := re.fullmatch(r"if (.*?) then (\w+) else (.*)", text):
        text = branch[2] if eval(branch[1], {}, values) else branch[3]
    return text


def _holds(task, labels, condition):
    low, name, sign, other = re.fullmatch(
        r"(?:(\S+) <= )??([^\d\s-]\S*) (is|[<>]?=|<) (.+)", condition
    ).groups()
    label, axis = labels[name], next(axis for axis in task.observations if axis.name == name)
    if other == "not missing":
        return label != "missing"
    if sign in ("is", "="):
        return any(label in labels_in(axis, part) for part in other.split(" or "))
    if label == "missing":
        return False
    start, stop = _ends(label) if axis.edges is not None else (Fraction(label),) * 2
    if sign == ">=":
        assert not start < Fraction(other) < stop
        return start >= Fraction(other)
    assert sign == ("<=" if axis.edges is None else "<")
    return stop <= Fraction(other) and (low is None or start >= Fraction(low))


def labels_in(axis, text):
    """The labels that a cell of a table stands for."""
    labels = list(axis.labels)
    if text in labels:
        return [text]
    present = [label for label in labels if label != "missing"]
    if text in ("any", "any value"):
        return labels if text == "any" else present
    if axis.edges is None:
        first, last = text.split(" to " if " to " in text else "..")
        return labels[labels.index(first) : labels.index(last) + 1]
    low, high = _ends(text)
    return [label for label in present if low <= _ends(label)[0] and _ends(label)[1] <= high]


def _ends(text):
    if text.startswith(("<", ">=")):
        return (-math.inf, Fraction(text[1:])) if text[0] == "<" else (Fraction(text[2:]), math.inf)
    return tuple(map(Fraction, text.split("..")))


def read_table(task, table):
    """The text that a partition table gives each point."""
    axes, found = {axis.name: axis for axis in task.observations}, {}
    count = len(axes) - (table.header[-1] != "decide")
    names = [name.split(" \\ ")[0] for name in table.header[:count]]
    for row in table.rows:
        for heading, cell in zip(table.header[count:], row[count:], strict=True):
            case, across = dict(zip(names, ([text] for text in row), strict=False)), set(axes) - set(names)
            if heading.startswith("decide "):
                heading, cell = cell, heading.removeprefix("decide ")
            case |= {name: heading.split(", ") if heading else [] for name in across}
            cells = ([label for text in case[name] for label in labels_in(axes[name], text)] for name in axes)
            for point in product(*cells):
                assert found.setdefault(point, cell) == cell
    return [found[point] for point in product(*(axis.labels for axis in axes.values()))]
