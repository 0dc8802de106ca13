"""A task in the making. Each method writes a statement and records what it means."""

from fractions import Fraction
from itertools import product

from tests.oracle import quantities
from tests.oracle.model import Degenerate, Model
from tests.oracle.quantities import write
from tests.oracle.task import as_convex, value, worst

DEFAULT_NAMES = {"states": "k", "interventions": "z", "observations": "x"}


class Draft(Model):
    def __init__(self, rng, style):
        """The model itself begins with `declare`."""
        self.rng, self.style = rng, style
        self.axis_lines, self.table_lines, self.goal_lines = [], [], []
        self.open_limits = []

    def declare(self, states, observations, interventions=None, decisions=None):
        """Each kind of axis is a list of labels, or a dict of such lists by name."""
        named = {}
        for kind, axes in zip(DEFAULT_NAMES, (states, interventions or {}, observations), strict=True):
            named[kind] = axes if isinstance(axes, dict) else {DEFAULT_NAMES[kind]: axes}
            for name, labels in named[kind].items():
                head = f"{kind} {name}" if isinstance(axes, dict) else kind
                self.axis_lines.append(f"{head}: {write_labels(labels)}")
        if decisions:
            self.axis_lines.append(f"decisions: {write_labels(decisions)}")
        super().__init__(named["states"] | named["interventions"], named["observations"], decisions)
        self.goal = self.task()

    def table(self, left, right="", impossible=0):
        """Draw p(left | right), with that many observations that never occur."""
        left, right = left.split(), right.split()
        size = len(self.keys(left))
        rows = quantities.distributions(self.rng, self.style, len(self.keys(right)), size - impossible)
        for column in sorted(self.rng.sample(range(size), impossible)):
            for row in rows:
                row.insert(column, 0)
        self.factor(right + left, [Fraction(entry, sum(row)) for row in rows for entry in row])

        keyword = "counts" if self.style == "counts" else "table"
        cells = dict(zip(self.keys(right + left), (entry for row in rows for entry in row), strict=True))
        parts = [(right, right + left, cells)]
        if right and self.rng.random() < 0.3:
            parts = [
                (
                    [self._fixing(right[0], label), *right[1:]],
                    right[1:] + left,
                    {key[1:]: entry for key, entry in cells.items() if key[0] == label},
                )
                for label in self.axes[right[0]]
            ]
        for given, names, part in parts:
            signature = " | ".join(", ".join(side) for side in (left, given) if side)
            self._write_table(f"{keyword} p({signature})", names, part)

    def values(self, name, over, least=0):
        """Draw a table of values over some axes and the decisions, and return it as a function of a world."""
        names = [*over.split(), "d"]
        cells = {}
        for key in product(*map(self._labels, names)):
            scale = 10 ** self.rng.randint(0, 6) if self.style == "wide" else 1
            cells[key] = scale * self.rng.randint(least, 3 if self.style == "counts" else 20)
        self._write_table(f"table {name}({', '.join(names)})", names, cells)
        return lambda world: cells[tuple(getattr(world, axis) for axis in names)]

    def prior(self, name="k"):
        shares = quantities.positive_distribution(self.rng, self.style, len(self.axes[name]))
        entries = (f"{label} {write(share)}" for label, share in zip(self.axes[name], shares, strict=True))
        head = "prior" if sum(line.startswith("states") for line in self.axis_lines) == 1 else f"prior {name}"
        self.family(f"{head}: {', '.join(entries)}", [name], shares)

    def family(self, text, names, weights):
        self.table_lines.append(text)
        self.factor(names, weights)

    def minimize(self, text, function):
        self._add_objective(f"minimize {text}", as_convex(function))

    def maximize(self, text, *pieces):
        """Maximize the smallest of the pieces."""
        if not self.goal.objectives:
            self.goal.sign = -1
        self._add_objective(f"maximize {text}", worst(-piece for piece in pieces))

    def at_most(self, text, function):
        """In the text of a limit, `{}` stands for the bound, which `finish` draws."""
        self.open_limits.append((text, as_convex(function), 1, None))

    def at_least(self, text, *pieces, per=None):
        """Limit each piece from below, or its ratio to the linear function `per`."""
        self.open_limits.append((text, worst(-piece for piece in pieces), -1, per))

    def equal(self, text, difference):
        self.goal_lines += [f"subject to {text}", "randomized"]
        self.goal.needs_lots = True
        self.goal.limit(worst([difference, -difference]), 0)

    def cut_off(self, *names):
        """Order the decisions along each axis, one way or the other."""
        directions = {name: self.rng.choice(["increasing", "decreasing"]) for name in names}
        for direction in sorted(set(directions.values())):
            along = [name for name in names if directions[name] == direction]
            self.goal_lines.append(f"subject to d {direction} in {', '.join(along)}")
            steps = [step for name in along for step in self.steps(name)]
            self.goal.order += steps if direction == "increasing" else [(y, x) for x, y in steps]

    def otherwise(self):
        d = self.rng.randrange(len(self.decisions))
        self.goal_lines.append(f"otherwise decide {self.decisions[d]}")
        self.goal.defaults = dict.fromkeys(self.impossible(), d)

    def finish(self, kind):
        witness = self._good_partition() if self.open_limits else None
        for text, convex, sign, per in self.open_limits:
            scale = 1 if per is None else per(witness)
            attained = sign * value(convex, witness) / (scale or 1)
            if sign == 1:
                bound = quantities.bound(self.rng, self.style, attained)
            else:
                bound = 1 - quantities.bound(self.rng, self.style, 1 - attained)
            self.goal.limit(convex, sign * bound if per is None else sign * bound * per)
            written = write(bound) + " * 1" * (bound > 1)  # a probability's literal bound is at most 1
            self.goal_lines.append(f"subject to {text.format(written)}")
        if any(piece.is_constant() for piece in self.goal.pieces()):
            raise Degenerate("a term does not depend on the strategy")

        sections = [self.axis_lines, self.table_lines, self.goal_lines]
        if self.rng.random() < 0.2:
            self.rng.shuffle(sections)
        self.goal.kind = kind
        self.goal.text = "\n\n".join("\n".join(lines) for lines in sections) + "\n"
        return self.goal

    def _good_partition(self):
        """The best for a random blend of the terms, so that bounds drawn near its figures tend to bind."""
        functions = self.goal.objectives + [convex for _, convex, _, _ in self.open_limits]
        first, *others = (piece for convex in functions for pieces in convex for piece in pieces)
        weights = [Fraction(1, 3), 1, 2, 5] + [1000, 10**6] * (self.style == "wide")
        blends = [sum((self.rng.choice(weights) * piece for piece in others), first) for _ in range(4)]
        partitions = list(self.goal.partitions())
        winners = [min(partitions, key=blend) for blend in blends]
        return max(winners, key=lambda partition: len({d for _, d in partition}))  # the least trivial

    def _add_objective(self, text, convex):
        self.goal_lines.append(f"then {text}" if self.goal.objectives else text)
        self.goal.objectives.append(convex)

    def _labels(self, name):
        return self.decisions if name == "d" else self.axes[name]

    def _fixing(self, name, label):
        bare = isinstance(label, str) and label.isalpha() and self.rng.random() < 0.5
        return label if bare else f"{name} = {write(label)}"

    def _write_table(self, head, names, cells):
        """Write it long or with any one axis across, its rows and columns in any order."""
        down = self.rng.sample(names, len(names))
        across = down.pop() if len(names) > 1 and self.rng.random() < 0.75 else None
        columns = self.rng.sample(self._labels(across), len(self._labels(across))) if across else ["value"]
        skips_zeros = not across and head.startswith("counts") and self.rng.random() < 0.5
        rows = []
        for key in product(*map(self._labels, down)):
            places = (dict(zip(down, key, strict=True)) | {across: column} for column in columns)
            entries = [cells[tuple(place[name] for name in names)] for place in places]
            if any(entries) or not skips_zeros:
                rows.append([*key, *entries])
        self.rng.shuffle(rows)
        gap = self.rng.choice(["  ", "  ", "\t"])
        body = ["  " + gap.join(map(write, row)) for row in [down + columns, *rows]]
        self.table_lines += [head + " {", *body, "}"]


def write_labels(labels):
    if isinstance(labels, range):
        return f"{labels[0]}..{labels[-1]}"
    if str(labels[0]).startswith('"<'):
        return "bins " + ", ".join(label.strip('">=').split("..")[0] for label in labels[1:])
    return ", ".join(map(write, labels))
