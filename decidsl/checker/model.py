"""The observations X, the decisions, and the distributions over X."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import lt
from typing import Any

from .fields import check_memory, expect, get, index, names, number, whole
from .measures import Measure


@dataclass(frozen=True)
class Model:
    """The points of X are numbered with the last axis changing fastest."""

    axes: dict[str, list[str]]
    decisions: list[str]
    measures: list[Measure]
    formulas: tuple[str, ...] = ()  # of the derived axes, as text. No proof rests on them.

    @cached_property
    def points(self) -> int:
        return math.prod(map(len, self.axes.values()))


def read_model(data: Any) -> Model:
    observations = get(data, "observations", list)
    expect(0 < len(observations) <= 64, "it needs from 1 to 64 observations axes")
    labels = [names(get(axis, "labels", list)) for axis in observations]
    sizes = list(map(len, labels))
    decisions = names(get(data, "decisions", list))
    records = get(data, "measures", list)
    check_memory((math.prod(sizes) + len(records)) * len(decisions), 0)
    is_sparse = [isinstance(record, dict) and "support" in record for record in records]
    alike = Counter(is_sparse)
    measures = [
        read_measure(record, sizes, alike[kind]) for record, kind in zip(records, is_sparse, strict=True)
    ]
    if measures:  # a task may have none but those of its sets
        names([measure.name for measure in measures])
    expect(all(measure.total for measure in measures), "a measure is empty")
    axes = names([get(axis, "name", str) for axis in observations])
    return Model(dict(zip(axes, labels, strict=True)), decisions, measures, tuple(formulas_in(data)))


def formulas_in(data: Any) -> Iterator[str]:
    """An axis may also be merged with others, under `cells` or in a shape."""
    shape = data.get("shape")
    for axes in data["observations"], data.get("cells"), isinstance(shape, dict) and shape.get("axes"):
        for axis in axes if isinstance(axes, list) else ():
            if isinstance(axis, dict) and str(axis.get("column")).startswith("= "):
                yield f"{axis.get('name')} {axis['column']}"


def read_measure(data: Any, sizes: list[int], count: int) -> Measure:
    """Reads a measure. `count` measures like it must fit in the memory."""
    name = get(data, "name", str)
    if "support" in data:
        support = [index(x, math.prod(sizes)) for x in get(data, "support", list)]
        expect(all(map(lt, support, support[1:])), "a support must rise")
        return Measure(name, support, read_weights(data, len(support), count))
    factors = []
    for factor in get(data, "factors", list):
        axes = [index(axis, len(sizes)) for axis in get(factor, "axes", list)]
        expect(axes == sorted(set(axes)), "a factor's axes must rise")
        factors.append((axes, read_weights(factor, math.prod(sizes[axis] for axis in axes), count)))
    if len(factors) == 1 and len(factors[0][1]) == math.prod(sizes):
        return Measure(name, range(math.prod(sizes)), factors[0][1])
    from .products import Product

    return Product(name, factors, sizes, count)


def read_weights(data: Any, length: int, count: int) -> list[int]:
    """Whole numbers from 0 up. A long one may be written as a multiple of the one before, such as "*2/3"."""
    weights: list[int] = get(data, "values", list)
    expect(0 < len(weights) == length, "a table needs a value for each cell")
    if set(map(type, weights)) != {int}:
        values: list[Any] = weights
        weights = []
        bits = 0
        for value in values:
            if weights and type(value) is str and value.startswith("*"):
                ratio = number(value[1:])
                value, rest = divmod(weights[-1] * ratio.numerator, ratio.denominator)
                expect(rest == 0, "a multiple in a table is not whole")
                bits += value.bit_length()
                check_memory(count, bits)
            weights.append(whole(value))
    expect(min(weights) >= 0, "a table has a negative value")
    return weights
