"""A plan's part of a saved rule."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import counted, did_you_mean
from decidsl.model.expression import ONE, ZERO
from decidsl.model.plan_size import width
from decidsl.model.plans import Move
from decidsl.model.policy import UNSEEN, Action, Counts, Point, Policy, Step, step_of
from decidsl.rules.records import Header, Reader, in_line, in_lines

PLAN_KEYS = "repeat", "remembers", "optional", "plan"


def plan_body(policy: Policy) -> dict[str, str]:
    names = [axis.name for axis in policy.observations]
    if not policy.repeated:
        form = {"optional": in_line([names[axis] for axis in policy.optional])}
    else:
        form = {"repeat": in_line(_names(policy, policy.repeated[0])), "remembers": in_line(policy.remembers)}
    points = ({"seen": _seen(policy, p), "do": step_record(policy, s)} for p, s in policy.steps.items())
    return {**form, "plan": in_lines(points)}


def step_record(policy: Policy, step: Step) -> object:
    def record(action: Action) -> object:
        if isinstance(action, Move):
            return {"observe": _names(policy, action.axis), "times": action.times}
        return policy.decisions[action]

    if len(step) == 1:
        return record(step[0][0])
    return [{"chance": numerals.ratio(chance), "do": record(action)} for action, chance in step]


def _seen(policy: Policy, point: Point) -> dict[str, object]:
    pairs = zip(policy.observations, point.labels, strict=True)
    seen: dict[str, object] = {axis.name: axis.labels[label] for axis, label in pairs if label != UNSEEN}
    for axis, *batches in zip(policy.drawn, *map(policy.by_axis, point.counts), strict=True):
        seen |= {axis.name: batches} if batches else {}
    return seen


def _names(policy: Policy, axis: int) -> str | list[str]:
    names = policy.observed(axis)
    return names if names[1:] else names[0]


def read_plan(reader: Reader, record: dict[str, Any], header: Header) -> Policy:
    return _PlanReader(reader, record, header).policy(reader.field(record, "plan", list))


class _PlanReader:
    def __init__(self, reader: Reader, record: dict[str, Any], header: Header) -> None:
        self._reader = reader
        self._axes = header.observations
        self._places = {axis.name: place for place, axis in enumerate(self._axes)}
        form = Policy(self._axes, header.decisions, {}, otherwise=header.otherwise)
        if "repeat" in record and "optional" in record:
            raise reader.fault("a plan has either `repeat` or `optional`, not both")
        if "optional" in record:
            form = replace(
                form, optional=tuple(sorted(set(map(self._axis, reader.field(record, "optional", list)))))
            )
        else:
            repeated = self._some_axes(record.get("repeat") or reader.field(record, "repeat", str))
            form = replace(form, repeated=repeated, remembers=reader.field(record, "remembers", bool))
        self._form = replace(form, missing_spellings=header.missing_spellings)

    def policy(self, entries: list[Any]) -> Policy:
        steps: dict[Point, Step] = {}
        known: dict[str, Step] = {}  # a long plan has few different steps
        for number, entry in enumerate(entries, 1):
            where = f"point {number:,} of the plan"
            if (
                not isinstance(entry, dict)
                or entry.keys() != {"seen", "do"}
                or not isinstance(entry["seen"], dict)
            ):
                raise self._reader.fault(f"{where} must be an object with the object `seen`, and with `do`")
            if (point := self._point(entry["seen"], where)) in steps:
                raise self._reader.fault(f"{where} is listed twice")
            if (text := repr(entry["do"])) not in known:
                known[text] = self._step(entry["do"], where)
            steps[point] = known[text]
        policy = replace(self._form, steps=steps)
        if all(point.size or policy.moves_to(point) for point in steps):
            raise self._reader.fault("the plan does not say how to start")
        following = dict(zip(policy.sizes, list(policy.sizes)[1:], strict=False))
        for number, (point, step) in enumerate(steps.items(), 1):
            for action, _ in step:
                if isinstance(action, Move) and not _can_follow(policy, point, action, following):
                    raise self._reader.fault(f"point {number:,} of the plan observes what cannot come next")
        return policy

    def _axis(self, name: object) -> int:
        if isinstance(name, str) and name in self._places:
            return self._places[name]
        text = self._reader.text(name)
        raise self._reader.fault(
            f"`{text[:80]}` is not one of `observations`", did_you_mean(text, self._places)
        )

    def _some_axes(self, names: object) -> tuple[int, ...]:
        """One name, or a list of them."""
        return tuple(sorted(set(map(self._axis, names if isinstance(names, list) and names else [names]))))

    def _point(self, seen: dict[str, Any], where: str) -> Point:
        labels = [UNSEEN] * len(self._axes)
        by_axis: dict[int, tuple[Counts, ...]] = dict.fromkeys(self._form.repeated, ())
        for name, value in seen.items():
            if (axis := self._axis(name)) in by_axis:
                by_axis[axis] = self._counts(value, len(self._axes[axis]), where)
            elif (label := self._axes[axis].find(self._reader.text(value))) is not None:
                labels[axis] = label
            else:
                raise self._reader.fault(f"in {where}, `{value[:80]}` is not a label of `{name}`")
        for axis in self._form.first_axes:
            if labels[axis] == UNSEEN:
                raise self._reader.fault(f"{where} lacks `{self._axes[axis].name}`, which is always seen")
        if len({tuple(map(sum, batches)) for batches in by_axis.values()}) > 1:
            raise self._reader.fault(
                f"in {where}, the repeated observations differ in their numbers of draws"
            )
        return Point(tuple(labels), tuple(sum(batch, ()) for batch in zip(*by_axis.values(), strict=True)))

    def _counts(self, batches: object, labels: int, where: str) -> tuple[Counts, ...]:
        def is_batch(entry: object) -> bool:
            whole = (
                isinstance(entry, list)
                and len(entry) == labels
                and all(type(n) is int and n >= 0 for n in entry)
            )
            return whole and entry != [0] * labels

        if not (isinstance(batches, list) and all(map(is_batch, batches))):
            raise self._reader.fault(f"in {where}, each batch must be a list of {counted(labels, 'count')}")
        if len(batches) > (ceilings.NESTING.most if self._form.remembers else 1):
            raise self._reader.fault(f"{where} has more batches than the plan remembers")
        return tuple(map(tuple, batches))

    def _step(self, do: object, where: str) -> Step:
        if not isinstance(do, list):
            return ((self._action(do, where), ONE),)
        if not all(isinstance(part, dict) and part.keys() == {"chance", "do"} for part in do):
            raise self._reader.fault(f"in {where}, each entry of a random choice must have `chance` and `do`")
        lot = [(self._action(part["do"], where), self._reader.number(part["chance"])) for part in do]
        self._reader.check_lot([chance for _, chance in lot])
        chances: dict[Action, Fraction] = {}
        for action, chance in lot:
            chances[action] = chances.get(action, ZERO) + chance
        return step_of(chances)

    def _action(self, do: object, where: str) -> Action:
        if not isinstance(do, dict):
            return self._reader.decision(do)
        if do.keys() != {"observe", "times"} or type(times := do["times"]) is not int or times < 1:
            raise self._reader.fault(f"in {where}, an observation has `observe`, and `times` from 1 up")
        axes = self._some_axes(do["observe"])
        if self._form.repeated != axes and (len(axes) > 1 or axes[0] in self._form.repeated):
            raise self._reader.fault(f"in {where}, a step observes one observation, or all that are repeated")
        ceilings.POINTS.check(times, self._reader.at)
        if axes == self._form.repeated:
            ceilings.POINTS.check(width(list(map(len, self._form.drawn)), times), self._reader.at)
        return Move(axes[0], times)


def _can_follow(policy: Policy, point: Point, move: Move, following: dict[int, int]) -> bool:
    if not policy.repeated:
        return move.times == 1 and point.labels[move.axis] == UNSEEN
    size = point.size + move.times
    lands = size in policy.sizes if policy.remembers else following.get(point.size) == size
    return move.axis in policy.repeated and lands
