"""The kinds of random task. Each states its lines to a `Draft` twice: as text and as mathematics."""

import random
from fractions import Fraction
from itertools import permutations
from math import comb

from tests.oracle import quantities
from tests.oracle.draft import Draft
from tests.oracle.model import Degenerate
from tests.oracle.quantities import write
from tests.oracle.task import worst

TWO = ["ok", "bad"]
THREE = ["ok", "crack", "leak"]
GREY = ["ok", "dontknow", "bad"]
ALARM = ["pass", "alarm"]
SITES = ["north", "south", "west"]
KINDS = []


def draw(seed, style):
    """A small random task. Consecutive seeds go through every kind in turn."""
    kind = KINDS[seed % len(KINDS)]
    rng = random.Random(f"{seed} {style}")
    while True:
        draft = Draft(rng, style)
        try:
            kind(draft)
            return draft.finish(kind.__name__)
        except Degenerate:
            continue


def kind(function):
    KINDS.append(function)
    return function


def levels(t, most, stem="x"):
    """Labels for an observation: numbers or words."""
    count = t.rng.randint(max(2, most - most // 3), most)
    return t.rng.choice([range(count), [f"{stem}{index}" for index in range(count)]])


def one_table(t, states, decisions=None, impossible=0):
    """Declare p(x | k) on so few points that there are at most 256 partitions."""
    most = {2: 8, 3: 5, 4: 4}[len(decisions or states)]
    t.declare(states, levels(t, most), decisions=decisions)
    t.table("x", "k", impossible)


def two_observations(t, decisions=None):
    t.declare(TWO, {"x": levels(t, 3), "y": levels(t, 2 if decisions else 3, "y")}, decisions=decisions)


def with_interventions(t):
    states = t.rng.choice([TWO, TWO, THREE])
    t.declare(states, levels(t, 8 - len(states)), interventions=SITES[: t.rng.randint(2, 3)])
    t.table("x", t.rng.choice(["k z", "z k"]))


def each(t, name, quantity, **fixed):
    return [quantity(**{name: label}, **fixed) for label in t.axes[name]]


def limit_misses(t):
    t.minimize("error(ok)", t.error(k="ok"))
    t.at_most(t.rng.choice(["error(bad) <= {}", "misses: {} >= P(decide ok | k = bad)"]), t.error(k="bad"))


def limit_errors(t):
    t.minimize("max over k of undecided", worst(each(t, "k", t.undecided)))
    t.at_most("error <= {} for all k", worst(each(t, "k", t.error)))


def worst_error(t):
    t.minimize("max over k of error", worst(each(t, "k", t.error)))


def any_goal(t):
    """A classical goal for the states `ok` and `bad`."""
    (limit_errors if "dontknow" in t.decisions else t.rng.choice([limit_misses, limit_misses, worst_error]))(
        t
    )


def sampling_goal(t, name):
    good, *poor = t.axes[name]
    t.minimize(f"P(decide alarm | {name} = {write(good)})", t.decides("alarm", **{name: good}))
    t.at_least(
        f"P(decide alarm) >= {{}} for all {name} where {name} > {write(good)}",
        *(t.decides("alarm", **{name: label}) for label in poor),
    )
    if t.rng.random() < 0.5:
        t.cut_off("x")


@kind
def bayes_loss(t):
    one_table(t, t.rng.choice([TWO, THREE]), ["wait", "test", "treat"])
    t.prior()
    t.minimize("risk", t.mean(t.values("loss", "k")))


@kind
def most_probable_state(t):
    one_table(t, t.rng.choice([TWO, THREE]))
    t.prior()
    t.minimize("error", t.error())


@kind
def reject_option(t):
    one_table(t, TWO, GREY)
    t.prior()
    [cost] = quantities.rates(t.rng, t.style, 1)
    t.table_lines.append(f"param cost = {write(cost)}")
    t.minimize("error + cost * undecided", t.error() + cost * t.undecided())


@kind
def neyman_pearson(t):
    one_table(t, TWO)
    limit_misses(t)


@kind
def several_dangers(t):
    one_table(t, THREE, ALARM)
    t.minimize("P(decide alarm | ok)", t.decides("alarm", k="ok"))
    t.at_most(
        "P(decide pass) <= {} for all k where k != ok", worst(t.decides("pass", k=k) for k in THREE[1:])
    )


@kind
def both_errors_limited(t):
    one_table(t, TWO)
    limit_misses(t)
    t.at_most("alarms: error(ok) <= {}", t.error(k="ok"))


@kind
def minimax(t):
    one_table(t, t.rng.choice([TWO, THREE]))
    worst_error(t)


@kind
def wald(t):
    one_table(t, TWO, GREY)
    limit_errors(t)


@kind
def wald_three_states(t):
    one_table(t, THREE, [*THREE, "dontknow"])
    limit_errors(t)


@kind
def linnik_random_state(t):
    with_interventions(t)
    t.prior()
    t.minimize("max over z of error", worst(each(t, "z", t.error)))


@kind
def linnik_fixed_state(t):
    with_interventions(t)
    t.minimize("max over k, z of error", worst(t.error(k=k, z=z) for k, z in t.keys("kz")))


@kind
def sum_of_max(t):
    with_interventions(t)
    t.minimize("sum over k of max over z of error", [each(t, "z", t.error, k=k) for k in t.axes["k"]])


@kind
def regret(t):
    with_interventions(t)
    t.prior()
    t.minimize("max over z of (error - least(error))", worst(e - e.least() for e in each(t, "z", t.error)))


@kind
def abs_limit(t):
    one_table(t, TWO)
    alarms, misses = each(t, "k", t.error)
    t.minimize("error(ok) + 2 * error(bad)", alarms + 2 * misses)
    t.at_most("abs(error(ok) - error(bad)) <= {}", worst([alarms - misses, misses - alarms]))


@kind
def maximin_power(t):
    one_table(t, THREE, ALARM)
    t.maximize("min over k where k != ok of P(decide alarm)", *(t.decides("alarm", k=k) for k in THREE[1:]))
    t.at_least("P(decide pass | ok) >= {}", t.decides("pass", k="ok"))


@kind
def maximize_gain(t):
    one_table(t, TWO, ["wait", "test", "treat"])
    t.prior()
    t.maximize("E(gain)", t.mean(t.values("gain", "k", least=-3)))
    t.at_most("P(d in {{test, treat}}) <= {}", -t.decides("wait") + 1)


@kind
def stages(t):
    one_table(t, TWO, GREY)
    if t.rng.random() < 0.5:
        limit_errors(t)
    else:
        t.minimize("error(bad)", t.error(k="bad"))
        t.at_least("P(decide ok | ok) >= {}", t.decides("ok", k="ok"))
    t.minimize("max(error(ok), undecided(bad))", worst([t.error(k="ok"), t.undecided(k="bad")]))
    if t.rng.random() < 0.5:
        t.maximize("P(decide bad | bad)", t.decides("bad", k="bad"))


@kind
def equality(t):
    one_table(t, THREE, ALARM)
    ok, crack, leak = (t.decides("alarm", k=k) for k in THREE)
    t.maximize("P(decide alarm | leak)", leak)
    [size] = quantities.rates(t.rng, t.style, 1)
    if t.rng.random() < 0.5:
        t.equal(f"P(decide alarm | ok) = {write(size)}", ok - size)
        t.at_most("P(decide alarm | crack) <= {}", crack)
    else:
        t.equal("P(decide alarm | ok) = P(decide pass | crack)", ok + crack - 1)


@kind
def precision(t):
    one_table(t, TWO, ALARM)
    t.prior()
    t.maximize("P(decide alarm | bad)", t.decides("alarm", k="bad"))
    hits = t.mean(lambda w: w.k == "bad" and w.d == "alarm")
    t.at_least("P(bad | decide alarm) >= {}", hits, per=t.decides("alarm"))


@kind
def cut_off(t):
    one_table(t, TWO)
    any_goal(t)
    t.cut_off("x")


@kind
def two_cut_offs(t):
    one_table(t, TWO, GREY)
    any_goal(t)
    t.cut_off("x")


@kind
def cut_off_with_an_axis_held(t):
    two_observations(t, t.rng.choice([None, GREY]))
    t.table("x y", "k")
    any_goal(t)
    t.cut_off(t.rng.choice("xy"))


@kind
def cut_off_with_missing(t):
    labels = t.rng.choice([[1, 2, 3], ['"<10"', '"10..20"', '"20..30"', '">=30"']])
    t.declare(TWO, [*labels, "missing"], decisions=t.rng.choice([None, GREY]))
    t.table("x", "k")
    any_goal(t)
    t.cut_off("x")


@kind
def cut_offs_on_a_grid(t):
    two_observations(t, t.rng.choice([None, None, GREY]))
    t.table("x y", "k")
    any_goal(t)
    t.cut_off("x", "y")


@kind
def independent_observations(t):
    t.declare(TWO, {name: levels(t, 2, name) for name in "xyw"})
    for name in "xyw":
        t.table(name, "k")
    any_goal(t)


@kind
def dependent_observations(t):
    two_observations(t)
    first, second = t.rng.sample("xy", 2)
    t.table(first, "k")
    t.table(second, f"{first} k")
    any_goal(t)


@kind
def joint_table(t):
    t.declare(TWO, {"group": SITES[:2], "x": levels(t, 4)})
    t.table("k group x")
    t.minimize("error", t.error())
    pairs = [permutations(each(t, "group", t.error, k=k)) for k in TWO]
    t.at_most(
        "max over group of error - min over group of error <= {} for all k",
        worst(high - low for pair in pairs for high, low in pair),
    )


@kind
def known_site(t):
    t.declare(TWO, {"site": SITES[:2], "x": levels(t, 4)})
    t.table("x", "site k")
    north, south = each(t, "site", t.error, k="ok")
    if t.rng.random() < 0.5:
        t.minimize("sum over site of error(ok)", north + south)
    else:
        t.minimize("max over site of error(ok)", worst([north, south]))
    t.at_most("error(bad) <= {} for all site", worst(each(t, "site", t.error, k="bad")))


@kind
def uncertain_prior(t):
    shares = quantities.rates(t.rng, t.style, t.rng.randint(2, 3))
    t.declare(TWO, levels(t, 5), {"share": shares}, ["wait", "test", "treat"])
    t.table("x", "k")
    t.family("prior: bad share, ok 1 - share", ["k", "share"], [1 - share for share in shares] + shares)
    loss = t.values("loss", "k")
    t.minimize("max over share of risk", worst(t.mean(loss, share=share) for share in shares))


@kind
def several_state_axes(t):
    sizes = ["small", "large"]
    t.declare({"k": TWO, "size": sizes}, levels(t, 7), decisions=ALARM)
    t.table("x", "k size")
    if t.rng.random() < 0.5:
        t.prior("size")
        t.minimize("P(decide alarm | ok)", t.decides("alarm", k="ok"))
    else:
        t.minimize(
            "max over size of P(decide alarm | ok)", worst(t.decides("alarm", k="ok", size=s) for s in sizes)
        )
    t.at_most(
        "P(decide pass | bad) <= {} for all size", worst(t.decides("pass", k="bad", size=s) for s in sizes)
    )


@kind
def binomial(t):
    n, rates = t.rng.randint(2, 7), quantities.rates(t.rng, t.style, t.rng.randint(2, 3))
    t.declare({"rate": rates}, range(n + 1), decisions=ALARM)
    masses = [comb(n, x) * rate**x * (1 - rate) ** (n - x) for rate, x in t.keys(["rate", "x"])]
    t.family(f"x ~ binomial({n}, rate)", ["rate", "x"], masses)
    sampling_goal(t, "rate")


@kind
def hypergeometric(t):
    total, drawn = t.rng.randint(7, 2000 if t.style == "wide" else 20), t.rng.randint(2, 6)
    t.declare({"marked": sorted(t.rng.sample(range(total + 1), 3))}, range(drawn + 1), decisions=ALARM)
    ways = [comb(marked, x) * comb(total - marked, drawn - x) for marked, x in t.keys(["marked", "x"])]
    masses = [Fraction(count, comb(total, drawn)) for count in ways]
    t.family(f"x ~ hypergeometric({total}, marked, {drawn})", ["marked", "x"], masses)
    sampling_goal(t, "marked")


@kind
def values_of_the_observation(t):
    t.declare(TWO, range(t.rng.randint(4, 7)), decisions=ALARM)
    t.table("x", "k")
    t.prior()
    if t.rng.random() < 0.5:
        t.minimize("E(cost)", t.mean(t.values("cost", "k x")))
    else:
        t.table_lines.append("let cost = if decide alarm then abs(x - 2) + 1 else (if bad then x^2 else 0)")
        t.minimize(
            "E(cost)", t.mean(lambda w: abs(w.x - 2) + 1 if w.d == "alarm" else w.x**2 * (w.k == "bad"))
        )
    t.at_most("P(decide pass | bad and x >= 2) <= {}", t.decides("pass", given=lambda w: w.x >= 2, k="bad"))


@kind
def otherwise(t):
    one_table(t, TWO, t.rng.choice([None, GREY]), impossible=1)
    any_goal(t)
    t.otherwise()
    if t.rng.random() < 0.4:
        t.cut_off("x")
