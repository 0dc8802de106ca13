"""Limits with confidence beyond one end of one cut-off: each is kept on new cases, and leaves a useful rule.

The scores are normal, so a rule's true rates follow from its cut-offs. DECIDSL_TEST_ROUNDS multiplies the
number of samples; `pytest -s` prints the counts.
"""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decidsl

ROUNDS = int(os.environ.get("DECIDSL_TEST_ROUNDS", 1))
SHIFT = 2.3
HEAD = (
    'states: well, ill\nobservations x: bins distinct\nsamples p({}) from "c"\nsubject to d increasing in x\n'
)
SITES = "observations site: 0, 1\n"
TRIAGE = HEAD.format("x, k") + "decisions: well, review, ill\n"
ERRORS = "subject to P(decide well | ill) <= 3% $\nsubject to P(decide ill | well) <= 3% $\n"
COST = "E(if ill then (if decide well then 4 else 0) else (if decide ill then 1 else 0))"
APART = "minimize P(decide ill | ill and site = 0) - P(decide ill | ill and site = 1) + error\n"
GAP = "max over site of P(decide ill | ill) - min over site of P(decide ill | ill)"


def one_score(rng, size):
    """The second site reads half a unit higher."""
    ill, site = rng.random(size) < 0.3, rng.integers(0, 2, size)
    return pd.DataFrame(
        {"k": np.where(ill, "ill", "well"), "x": rng.normal(SHIFT * ill + site / 2), "site": site}
    )


def one_site(rng, size):
    return one_score(rng, size).assign(x=lambda cases: cases.x - cases.site / 2, site=0)


def by_class(rng, size):
    """A classifier's confidence in each of ten classes, which is as trustworthy in one as in another."""
    right = rng.random(size) < 0.8
    scores = rng.normal(SHIFT * right)
    return pd.DataFrame({"k": np.where(right, "ill", "well"), "x": scores, "site": rng.integers(0, 10, size)})


def two_scores(rng, size):
    ill = rng.random(size) < 0.2
    x, y = rng.normal(3.2 * ill).round(2), rng.normal(1.5 * ill).round(2)
    return pd.DataFrame({"k": np.where(ill, "ill", "well"), "x": x, "y": y})


def rates(rule, means, sites, offset=0.0):
    """P(decision | state, site), from the rule's boxes."""
    boxes = rule.to_frame()

    def rate(decision, state, site):
        chosen = boxes[(boxes.decision == decision) & (boxes.get("site", str(site)) == str(site))]
        chances = np.ones(len(chosen))
        for axis, mean in means.items():
            if f"{axis}_from" in chosen:
                ends = chosen[[f"{axis}_from", f"{axis}_below"]].to_numpy(float) - 0.005 * (len(means) > 1)
                chances *= np.diff(stats.norm.cdf(ends, mean * (state == "ill") + offset * site))[:, 0]
        return chances.sum()

    def mean_rate(decision, state, site=None):
        return np.mean([rate(decision, state, each) for each in (range(sites) if site is None else [site])])

    return mean_rate


def pooled(p, decision):
    return 0.7 * p(decision, "well") + 0.3 * p(decision, "ill")


def error(p):
    return 0.7 * p("ill", "well") + 0.3 * p("well", "ill")


def cost(p):
    return 0.7 * p("ill", "well") + 0.3 * 4 * p("well", "ill")


@dataclass(frozen=True)
class World:
    spec: str
    draw: object
    size: int
    kept: object  # of the true rates
    useful: object = None
    sites: int = 1
    offset: float = 0.0
    means: tuple = (("x", SHIFT),)

    def outcomes(self, confidence, samples):
        for sample in range(samples):
            cases = self.draw(np.random.default_rng([sample, self.size]), self.size)
            spec = decidsl.loads(self.spec.replace("$", f"with confidence {confidence}"), data={"c": cases})
            solution = spec.solve()
            found = solution.objective is not None
            yield spec, solution, found and rates(solution.rule, dict(self.means), self.sites, self.offset)


POWER = {
    "triage with a limit on review that does not bind": World(
        TRIAGE + "minimize P(decide review)\n" + ERRORS + "subject to P(decide review) <= 42% $",
        one_site,
        6000,
        lambda p: max(p("well", "ill"), p("ill", "well")) <= 0.03 and pooled(p, "review") <= 0.42,
        lambda p: pooled(p, "review") < 0.42,
    ),
    "a threshold for each of ten classes": World(
        HEAD.format("x, site, k")
        + "observations site\nmaximize P(decide ill)\nsubject to P(well | decide ill) <= 2% $",
        by_class,
        2000,
        lambda p: 0.2 * p("ill", "well") * 0.98 <= 0.02 * 0.8 * p("ill", "ill"),
        lambda p: p("ill", "ill") > 0.4,
        10,
    ),
    "a rule-out of two cuts": World(
        "states: well, ill\nobservations x: bins distinct\nobservations y: bins distinct\n"
        'samples p(x, y | k) from "c"\n'
        "minimize error(well)\nsubject to error(ill) <= 2% $\nsubject to d has at most 2 cuts in x, y",
        two_scores,
        3000,
        lambda p: p("well", "ill") <= 0.02,
        lambda p: p("well", "well") > 0.5,
        means=(("x", 3.2), ("y", 1.5)),
    ),
}

# Each goal presses against the limit, which is then the least favourable case for it.
PROMISES = {
    "a middle decision": World(
        TRIAGE + "minimize P(decide well | ill) + P(decide ill | well)\nsubject to P(decide review) <= 30% $",
        one_site,
        400,
        lambda p: pooled(p, "review") <= 0.3,
    ),
    "a pooled rate of one decision": World(
        HEAD.format("x, k") + "minimize error(ill)\nsubject to P(decide ill) <= 30% $",
        one_site,
        400,
        lambda p: pooled(p, "ill") <= 0.3,
    ),
    "a pooled error": World(
        HEAD.format("x, k") + "minimize error(ill)\nsubject to error <= 30% $",
        one_site,
        400,
        lambda p: error(p) <= 0.3,
    ),
    "an error at a stated prevalence": World(
        HEAD.format("x | k") + "prior: well 0.7, ill 0.3\nminimize error(ill)\nsubject to error <= 30% $",
        one_site,
        400,
        lambda p: error(p) <= 0.3,
    ),
    "a mean cost": World(
        HEAD.format("x, k") + f"minimize error(ill)\nsubject to {COST} <= 0.6 $",
        one_site,
        1500,
        lambda p: cost(p) <= 0.6,
    ),
    "a gap between groups": World(
        HEAD.format("x, site, k") + SITES + f"{APART}subject to {GAP} <= 25% $",
        one_score,
        1500,
        lambda p: abs(p("ill", "ill", 0) - p("ill", "ill", 1)) <= 0.25,
        sites=2,
        offset=0.5,
    ),
    "a gap, with cases held out": World(
        HEAD.format("x, site, k")
        .replace("distinct", "-1..4 step 0.5")
        .replace("subject to d increasing in x", "otherwise decide ill")
        + SITES
        + f"{APART}subject to {GAP} <= 25% $",
        one_score,
        1500,
        lambda p: abs(p("ill", "ill", 0) - p("ill", "ill", 1)) <= 0.25,
        sites=2,
        offset=0.5,
    ),
    "a mean cost, with cases held out": World(
        HEAD.format("x, site, k") + SITES + f"minimize error(ill)\nsubject to {COST} <= 0.6 $",
        one_score,
        1500,
        lambda p: cost(p) <= 0.6,
        sites=2,
        offset=0.5,
    ),
}


def check_again(spec, solution, tmp_path):
    solution.certificate().save(tmp_path / "proof.json")
    solution.rule.save(tmp_path / "rule.json")
    verdict = decidsl.verify(
        tmp_path / "proof.json", spec=spec, rule=decidsl.load_rule(tmp_path / "rule.json")
    )
    assert verdict.valid and "A statistical guarantee" in str(verdict), str(verdict)
    assert "With confidence" in str(solution)


@pytest.mark.parametrize("name", POWER)
def test_nearly_every_sample_gives_a_useful_rule(name, tmp_path):
    world, samples = POWER[name], 4 * ROUNDS
    outcomes = list(world.outcomes("95%", samples))
    found = [p for *_, p in outcomes if p]
    useful, broken = sum(map(world.useful, found)), sum(not world.kept(p) for p in found)
    simple = sum("The rule sees only" in str(solution) for _, solution, _ in outcomes)
    print(f"\n{name}: {samples} samples, {useful} useful, {broken} broken, {simple} on one observation")
    assert min(stats.binom.sf(count - 1, samples, 0.05) for count in (samples - useful, broken)) > 0.01
    check_again(*outcomes[0][:2], tmp_path)


@pytest.mark.parametrize("name", PROMISES)
def test_the_promise_is_kept(name, tmp_path):
    world, samples = PROMISES[name], (2 if "held out" in name else 10) * ROUNDS
    outcomes = [each for each in world.outcomes("80%", samples) if each[2]]
    broken = sum(not world.kept(p) for *_, p in outcomes)
    print(f"\n{name}: {samples} samples, {len(outcomes)} returned, {broken} broken")
    assert len(outcomes) >= samples / 2 and stats.binom.sf(broken - 1, samples, 0.2) > 0.001
    check_again(*outcomes[0][:2], tmp_path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (" values cost\nsubject to E(if decide ill then cost else 0) <= 1 $", "needs known bounds"),
        ("\nsubject to error(ill) <= P(ill) $", "needs a constant on the other side"),
        ("\nsubject to error - least(error) <= 10% $", "`least` is estimated"),
        (" weight cost\nsubject to error(ill) + error(well) <= 1/2 $", "needs means over counted cases"),
    ],
)
def test_what_has_no_bound_is_refused(lines, message):
    text = (
        'states: well, ill\nobservations x: bins 0, 1\nminimize error(well)\nsamples p(x, k) from "c"' + lines
    )
    cases = one_site(np.random.default_rng(0), 100).assign(cost=2.5)
    with pytest.raises(decidsl.SpecError, match=message):
        decidsl.loads(text.replace("$", "with confidence 95%"), data={"c": cases})


def test_the_greatest_number_in_a_sample_is_no_bound():
    text = "states: well, ill\nstates harm\nobservations x: bins 0, 1\ndecisions: no, yes\n"
    text += 'samples p(x, k, harm) from "c"\nminimize P(decide yes)\n'
    text += "subject to E(if decide no then harm else 0) <= 1 with confidence 95%"
    cases = one_site(np.random.default_rng(0), 100).assign(harm=[1, 2] * 50)
    with pytest.raises(decidsl.SpecError, match="`harm` has none"):
        decidsl.loads(text, data={"c": cases})
    assert decidsl.loads(text.replace("harm\n", "harm: 1, 2, 3\n", 1), data={"c": cases}).solve().objective


def test_a_limit_on_the_worst_group_is_one_for_all():
    text = HEAD.format("x, site, k") + SITES + "minimize error(well)\nsubject to {} with confidence 95%"
    data = {"c": one_score(np.random.default_rng(0), 1000)}
    limits = "max over site of error(ill) <= 5%", "error(ill) <= 5% for all site"
    worst, each = (decidsl.loads(text.format(limit), data=data).solve().objective for limit in limits)
    assert worst == each is not None
