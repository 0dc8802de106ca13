"""Tiny tasks that mix every strategy space, uncertainty set and reduction, and their optima in floats.

Every strategy is listed as a row over the *stops*, each a point and a decision. A randomized strategy is a
mixture of rows, a range is a fine grid, and a set of distributions is its corners. The distributions are
SciPy's. No code is shared with decidsl.
"""

import json
import math
import random
from dataclasses import dataclass, field, replace
from itertools import combinations, permutations, product

import numpy as np
from scipy import optimize, stats

from tests.plans import enumeration

PRIOR = {"a": 0.25, "b": 0.75}
RATE = "(if a then 1/5 else 3/5)"
DENSITIES = {
    "normal(2 * q, 1 / sqrt(2))": lambda q: stats.norm(2 * q, 0.5**0.5),
    "student(3, 2 * q, 1/2)": lambda q: stats.t(3, 2 * q, 0.5),
    "uniform(q - 1, 1 + 2 * q)": lambda q: stats.uniform(q - 1, 2 + q),
    "exponential(mean = 2 * q)": lambda q: stats.expon(scale=2 * q),
    "gamma(shape = 2, scale = q)": lambda q: stats.gamma(2, scale=q),
    "weibull(shape = 2, scale = 2 * q)": lambda q: stats.weibull_min(2, scale=2 * q),
    "lognormal(meanlog = log(2 * q), sdlog = 1)": lambda q: stats.lognorm(1, scale=2 * q),
}
COUNTS = {
    "poisson(3 * q)": lambda q: stats.poisson(3 * q),
    "negative_binomial(2, 1 - q)": lambda q: stats.nbinom(2, 1 - q),
    "binomial(4, q)": lambda q: stats.binom(4, q),
}
VALUES = {  # of the state, the times that x and y were observed, and the decision
    "if decide b then 1 else 0": lambda k, times, d: d == 1,
    "if d = k then 0 else if decide a or decide b then 3 else 1": lambda k, times, d: (
        0 if d == "ab".index(k) else 3 if d < 2 else 1
    ),
}
SET_VALUES = {  # the decision is a place in `SETS`
    "if b in d then 1 else 0": lambda k, times, d: d in (1, 2),
    "size(d) + (if k in d then 0 else 3)": lambda k, times, d: (
        (1, 2, 1, 0)[d] + 3 * (d not in {"a": (0, 1), "b": (1, 2)}[k])
    ),
}
SETS = {"subsets": ["{a}", "{a, b}", "{b}", "{}"], "intervals": ["[a, a]", "[a, b]", "[b, b]"]}
SPENT = {
    "times(x) + (if d = k then 0 else 6)": lambda k, times, d: times[0] + 6 * (d != "ab".index(k)),
    "times(x)": lambda k, times, d: times[0],
}
REFUSED = [  # each set of features, unless the one after it is there too
    ({"range", "continuous"}, None),
    ({"range", "follows"}, "lots"),
    ({"range", "uniform"}, None),  # its ends are compared with the edges, and here they are not linear
    ({"continuous", "samples"}, None),
    ({"continuous", "plan"}, None),
    ({"cuts", "lots"}, None),
    ({"cuts", "follows"}, None),
    ({"plan", "cuts"}, None),
    ({"plan", "follows"}, "lots"),
    ({"plan", "increasing", "lots"}, None),
    ({"plan", "increasing", "three labels"}, None),
    ({"optional", "increasing"}, None),
    *(({"form", other}, None) for other in ("lots", "cuts", "follows", "plan", "continuous")),
    *(({"rough", other}, None) for other in ("continuous", "repeat")),
    ({"rough", "follows"}, "lots"),
    ({"subsets", "increasing"}, None),
    *(
        ({"intervals", "increasing", other}, None)
        for other in ("never", "plan", "cuts", "continuous", "form", "follows")
    ),
]


@dataclass(eq=False)
class Combination:
    features: set
    decisions: list
    lines: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    shifts: np.ndarray = field(default_factory=lambda: np.zeros(1))  # the values of z
    family: object = None  # of a state and edges: the chance of each label of x, for each shift
    edges: list = field(default_factory=list)
    others: int = 1  # the labels of y
    plan: enumeration.Task | None = None
    schedules: list = field(default_factory=list)  # for fixed batches, each choice of their sizes
    objectives: list = field(default_factory=list)  # each the largest of some pieces, or a Ratio
    limits: list = field(default_factory=list)  # each the largest of some pieces, and its bound

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    @property
    def is_refused(self):
        return any(own <= self.features and unless not in self.features for own, unless in REFUSED)

    def rate(self, k):
        z = self.shifts
        return {"a": 0.2, "b": 0.6}[k] + z * (1 - z) * (0.5 if k == "a" else -0.25)

    def chances(self, k, points, edges):
        """For each point and shift, the chance of one sequence of draws that leads there."""
        q = self.rate(k)
        xs, ys = self.family(k, edges), [1 - q, q] if self.others > 1 else [q**0]
        if not self.plan:
            return np.array([xs[x] * ys[y] for x, y in points])
        if self.plan.is_optional:
            each = [
                [own[i] for own, i in zip((xs, ys), seen, strict=True) if i is not None] for _, seen in points
            ]
        else:
            each = [[ys[y], *(xs[x] ** n for own in seen for x, n in enumerate(own))] for y, seen in points]
        return np.array([math.prod(own, start=q**0) for own in each])

    def weights(self, stops, edges):
        """Turns a piece into its weight at each stop, for each shift that it ranges over."""
        chances = {k: self.chances(k, [point for point, _ in stops], edges) for k in PRIOR}
        seen = [(self.plan.times(point) if self.plan else (), d) for point, d in stops]

        def of(piece):
            states, value, everywhere = piece
            total = sum(
                p * chances[k] * np.array([[value(k, *own)] for own in seen]) for k, p in states.items()
            )
            return total if everywhere else total[:, :1]

        return lambda pieces: np.hstack([of(piece) for piece in pieces])

    def optimum(self):
        """Fixed sizes are not left to chance, so each choice of them has an optimum of its own."""
        found = []
        for sizes in self.schedules or [None]:
            self.plan = replace(self.plan, sizes=sizes) if sizes else self.plan
            allowed = [each for each in self.strategies() if not any(map(self.is_forbidden, each))]
            found.append(self.best(allowed, "lots" in self.features) if allowed else None)
        return min(
            filter(None, found),
            key=lambda values: [round(g.sign * v, 8) for g, v in zip(self.objectives, values, strict=False)],
            default=None,
        )

    def is_forbidden(self, stop):
        point, d = stop
        is_early = self.plan.times(point)[0] < 2 - self.plan.is_optional if self.plan else point[0] == 0
        return "never" in self.features and is_early and d == len(self.decisions) - 1

    def strategies(self):
        if self.plan:
            return list(self.plan.plans())
        grid = len(self.edges) + 1, self.others
        points = list(product(*map(range, grid)))
        choices = product(range(len(self.decisions)), repeat=len(points))
        return [
            dict.fromkeys(zip(points, own, strict=True), 1)
            for own in choices
            if self._has_its_shape(np.reshape(own, grid))
        ]

    def _has_its_shape(self, table):
        if "increasing" in self.features and (np.diff(table, axis=0) < 0).any():
            return False
        if "form" in self.features:
            x, y = np.indices(table.shape)
            cut_offs = product(range(len(table) + 1), range(3))
            if not any((table == np.where((x < u) & (y < v), 0, 1)).all() for u, v in cut_offs):
                return False
        changes = [np.diff(table, axis=axis).any(axis=1 - axis).sum() for axis in (0, 1)]
        return "cuts" not in self.features or sum(changes) <= 1 + (self.others > 1)

    def best(self, strategies, by_lot):
        """Each objective's least value in turn, or None if the limits conflict."""
        stops = sorted({stop for own in strategies for stop in own}, key=str)
        rows = np.array([[own.get(stop, 0) for stop in stops] for own in strategies])
        weights = self.weights(stops, self.edges)
        excess = np.hstack([rows @ weights(pieces) - bound for pieces, bound in self.limits])
        found = []
        for goal in self.objectives:
            top = rows @ weights(goal.pieces)
            bottom = rows @ weights(goal.denominator) if goal.denominator else np.ones((len(rows), 1))
            least = (_by_lot if by_lot else _without_lots)(goal.sign * top, bottom[:, 0], excess)
            if least is None:
                return found or None
            found.append(goal.sign * least)
            excess = np.hstack([excess, goal.sign * top - (least + 1e-10) * bottom])
        return found

    def score(self, strategy, edges):
        """The first objective's value, and how far the limits are passed."""
        row, weights, goal = (
            np.array([*strategy.values()]),
            self.weights([*strategy], edges),
            self.objectives[0],
        )
        value = goal.sign * (goal.sign * row @ weights(goal.pieces)).max()
        value /= (row @ weights(goal.denominator))[0] if goal.denominator else 1
        return value, max((row @ weights(pieces)).max() - bound for pieces, bound in self.limits)


@dataclass
class Goal:
    sign: int  # 1 to minimize
    pieces: list
    denominator: list | None = None


def _without_lots(top, bottom, excess):
    allowed = (excess <= 1e-12).all(axis=1) & (bottom > 0)
    return (top[allowed].max(axis=1) / bottom[allowed]).min() if allowed.any() else None


def _by_lot(top, bottom, excess):
    """Charnes and Cooper's program: the mixture is scaled so that its denominator is 1."""
    rows = np.block([[top.T, -np.ones((top.shape[1], 1))], [excess.T, np.zeros((excess.shape[1], 1))]])
    bounds = [(0, None)] * len(top) + [(None, None)]
    cost = [0] * len(top) + [1]
    return optimize.linprog(cost, rows, np.zeros(len(rows)), [[*bottom, 0]], [1], bounds).fun


def draw(seed):
    """Half of all combinations are refused, so most of those are drawn again."""
    rng = random.Random(seed)
    while (task := _combination(rng)).is_refused and rng.random() < 0.8:
        pass
    return task


def with_features(features, seed):
    """A task with just these features, in a form that is refused only for them."""
    rng = random.Random(seed)
    refused = Combination(set(features), []).is_refused
    while (task := _combination(rng, set(features))).is_refused != refused:
        pass
    return task


def _combination(rng, features=None):
    chances = {"range": 0.1, "plan": 0.45, "continuous": 0.15, "samples": 0.12, "ratio": 0.25, "then": 0.3}
    chances |= {"lots": 0.35, "increasing": 0.3, "cuts": 0.15, "follows": 0.15, "precision": 0.2}
    chances |= {"form": 0.15, "never": 0.2, "rough": 0.3, "subsets": 0.1, "intervals": 0.1, "sizes": 0.3}
    if features is None:
        features = {name for name, chance in chances.items() if rng.random() < chance}
        features -= {"rough"} if "range" in features else set()  # both would be named z
        features -= {"intervals"} if "subsets" in features else set()
    wide = rng.choice(["decisions", "labels", "others", "draws"])  # one of these, to keep strategies few
    task = Combination(features, ["a", "b", "c"][: 2 + (wide == "decisions")])
    decisions = ", ".join(task.decisions)
    for kind in features & SETS.keys():
        task.decisions, decisions = SETS[kind], f"{kind} of k"
        wide = "decisions" if "plan" in features or rng.random() < 0.7 else "others"
    task.lines += ["states k: a, b", f"decisions: {decisions}", "prior k: a 1/4, b 3/4"]
    _hide(task, rng)
    labels = 2 + (wide == "labels") if "plan" in features else rng.choice([3, 4])
    task.others = 1 + (wide == "others")
    labels = min(labels, 3) if features & SETS.keys() else labels
    if "plan" in features:
        _plan(task, rng, labels, wide == "draws")
    _observe(task, rng, labels)
    if "rough" in features:
        _roughen(task, rng)
    _restrict(task)
    _ask(task, rng)
    return task


def _hide(task, rng):
    if "range" in task.features:
        task.shifts = np.linspace(0, 0.8, 161)
        task.lines.append("interventions z: 0..0.8 continuous")
    elif rng.random() < 0.3 and not {"samples", "rough"} & task.features:
        task.shifts = np.array([0, 0.5])
        task.lines.append("interventions z: 0, 0.5")
    shift = " + z * (1 - z) * (if a then 1/2 else -1/4)" * (len(task.shifts) > 1)
    task.lines.append(f"let q = {RATE}{shift}")


def _plan(task, rng, labels, long):
    form = rng.choice(enumeration.FORMS)
    sizes = {"single": [1] * (2 + long), "chosen": [2 + long, 1 + (labels == 2 and task.others == 1)]}
    sizes |= {"fixed": [1 + long, 1 + long], "forced": [2 + long]}
    own = sizes.get(form, [])
    task.features -= {"never"} if form == "forced" else set()  # it has no early look
    trend = int("increasing" in task.features)
    task.plan = enumeration.Task(
        form, task.decisions, task.others if own else 1, [labels] + [2] * (not own), own, trend
    )
    task.others = task.others if own else 2
    task.features |= {"repeat" if own else "optional"} | ({"three labels"} if labels > 2 else set())
    task.lines += {
        "single": [f"repeat x up to {sum(own)} times"],
        "chosen": [f"repeat x up to {' times in '.join(map(str, own))} batches"],
        "fixed": [f"repeat x in batches of {', '.join(map(str, own))}"],
        "forced": [f"repeat x {sum(own)} times"],
        "optional": ["optional x, y"],
        "after": ["optional y after x", "optional x"],
    }[form]
    if form == "fixed" and "sizes" in task.features:
        most = 3 + long
        task.lines[-1] = f"repeat x up to {most} times in 2 fixed batches"
        task.schedules = [[first, total - first] for first, total in combinations(range(1, most + 1), 2)]


def _observe(task, rng, labels):
    name = rng.choice([*DENSITIES] if "continuous" in task.features else [*DENSITIES, *COUNTS, *COUNTS])
    task.edges = sorted(rng.sample([1, 2, 3] if name in COUNTS else [0.4, 0.7, 1, 1.3], labels - 1))
    axis = "continuous" if "continuous" in task.features else f"bins {', '.join(map(str, task.edges))}"
    task.lines.append(f"observations x: {axis}")
    if "samples" in task.features:
        counts = {k: [rng.randint(2, 9) for _ in range(labels)] for k in PRIOR}
        rows = [f"{k},{x}\n" * n for k in PRIOR for x, n in zip([0, *task.edges], counts[k], strict=True)]
        task.files["cases.csv"] = "k,x\n" + "".join(rows)
        task.lines.append('samples p(x | k) from "cases.csv"')
        shares = {k: np.outer(counts[k], task.shifts**0) / sum(counts[k]) for k in PRIOR}
        task.family = lambda k, edges: np.add.reduceat(
            shares[k], [0, *(task.edges.index(e) + 1 for e in edges)]
        )
    else:
        family, below = (DENSITIES | COUNTS)[name], 0.5 * (name in COUNTS)
        task.lines.append(f"x ~ {name}")
        task.features.add(name.partition("(")[0])
        task.family = lambda k, edges: np.diff(
            family(task.rate(k)).cdf(np.array([-np.inf, *edges, np.inf])[:, None] - below), axis=0
        )
    if task.others > 1:
        formula = "table p(y | k{}) = if y = 1 then q else 1 - q".format(", z" * (len(task.shifts) > 1))
        task.lines += [
            "observations y: 0, 1",
            rng.choice(["y ~ binomial(1, q)", formula][: 2 - ("range" in task.features)]),
        ]
    cuts = "2 cuts in x, y" if task.others > 1 else "1 cut in x"
    shapes = {
        "increasing": "increasing in x",
        "cuts": f"has at most {cuts}",
        "follows": "follows likelihoods",
    }
    task.lines += [f"subject to d {words}" for name, words in shapes.items() if name in task.features]
    task.lines += ["randomized"] * ("lots" in task.features)


def _poured(least, most):
    """The corners of a box of distributions: the rest goes to the cells in each order, until they are
    full."""
    for order in permutations(range(len(least))):
        corner = least.copy()
        for x in order:
            corner[x] += min(most[x] - corner[x], 1 - corner.sum())
        yield corner


def _moved(stated, distance):
    for *sources, target in permutations(range(len(stated))):
        corner = stated.copy()
        for x in sources:
            taken = min(corner[x], stated[target] + distance - corner[target])
            corner[[x, target]] += -taken, taken
        yield corner


def _shifted(stated):
    places = range(len(stated))
    for ends in product(*([y for y in places if abs(y - x) <= 1] for x in places)):
        yield np.bincount(ends, stated, len(stated))


CORNERS = {
    "contamination(1/20)": lambda p: 0.95 * p + 0.05 * np.eye(len(p)),
    "total_variation(1/25)": lambda p: _moved(p, 0.04),
    "between(nominal * 0.9, nominal + 0.03)": lambda p: _poured(0.9 * p, p + 0.03),
    "shift(1)": _shifted,
}


def _roughen(task, rng):
    """The stated distributions come first, and then each pair of a corner for a and one for b."""
    task.lines.append(f"interventions z: around p(x | k) by {(kind := rng.choice([*CORNERS]))}")
    stated = [task.family(k, task.edges)[:, 0] for k in PRIOR]
    pairs = [stated, *product(*(np.unique([*CORNERS[kind](p)], axis=0) for p in stated))]
    task.shifts = np.zeros(len(pairs))
    task.family = lambda k, edges: np.add.reduceat(
        np.transpose([pair[k == "b"] for pair in pairs]), [0, *(task.edges.index(e) + 1 for e in edges)]
    )


def _restrict(task):
    first, second, last = (json.dumps(task.decisions[d]) for d in (0, 1, -1))
    if "form" in task.features:
        event = "x < ?u and y < ?v" if task.others > 1 else "x < ?u"
        task.lines.append(f"subject to d = if {event} then {first} else {second}")
    if "never" in task.features:
        early = f"times(x) < {2 - task.plan.is_optional}" if task.plan else f"x < {task.edges[0]}"
        task.lines.append(f"never decide {last} where {early}")


def _ask(task, rng):
    shifted, stated = len(task.shifts) > 1, "nominal" if "rough" in task.features else "0"
    at, over, every = (f", z = {stated}", "max over z of ", " for all z") if shifted else ("", "", "")
    has_sets, start = bool(task.features & SETS.keys()), len(task.lines)
    spent = dict([*SPENT.items()][has_sets:]) if task.plan and task.plan.form != "forced" else {}
    values = (SET_VALUES if has_sets else VALUES) | spent
    says_b = next(iter(values.values()))

    def linear():
        text = rng.choice([*values][1:])
        return rng.choice(
            [
                (f"minimize {over}E({text})", Goal(1, [(PRIOR, values[text], True)])),
                (f"minimize E({text} | a{at})", Goal(1, [({"a": 1}, values[text], False)])),
                (f"maximize P(decide b | b{at})", Goal(-1, [({"b": 1}, says_b, False)])),
                (
                    f"minimize max over k{', z' * shifted} of E({text})",
                    Goal(1, [({k: 1}, values[text], True) for k in PRIOR]),
                ),
            ]
        )

    def ratio():
        hits, given = [({"b": 0.75}, says_b, False)], f" | z = {stated}" * shifted
        f1 = f"P(b and decide b{given}) / (3/4 + P(decide b{given}))"
        return rng.choice(
            [
                (f"maximize P(b | decide b{at})", Goal(-1, hits, [(PRIOR, says_b, False)])),
                (f"maximize {f1}", Goal(-1, hits, [(PRIOR, lambda *own: 0.75 + says_b(*own), False)])),
            ]
        )

    goals = [ratio() if "ratio" in task.features else linear()]
    goals += [linear()] * ("then" in task.features)
    if "ratio" in task.features and rng.random() < 0.3:
        goals.reverse()
    task.lines += [f"{'then ' * bool(i)}{text}" for i, (text, _) in enumerate(goals)]
    task.objectives = [goal for _, goal in goals]

    # Four places keep a bound away from every strategy's figure, so that floats can tell them apart.
    size, miss, precision = (
        rng.randrange(*own, 10) / 10**4 for own in ((503, 4000), (3003, 8000), (7603, 9000))
    )
    task.lines += [f"param level = {size}", f"subject to P(decide b | a) <= level{every}"]
    task.lines += [f"subject to 1 - P(decide b | b) <= {miss}{every}"]
    task.limits += [
        ([({"a": 1}, says_b, True)], size),
        ([({"b": 1}, lambda *own: 1 - says_b(*own), True)], miss),
    ]
    if "precision" in task.features:
        is_rough = "rough" in task.features  # the set would move the condition
        task.lines.append(f"subject to P(b | decide b{at * is_rough}) >= {precision}{every * (not is_rough)}")
        pieces = [(PRIOR, lambda k, *own: says_b(k, *own) * (precision - (k == "b")), not is_rough)]
        task.limits.append((pieces, 0))
    if has_sets:
        task.lines[start:] = [line.replace("decide b", "b in d") for line in task.lines[start:]]
