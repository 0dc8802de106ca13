"""What a reviewer learns from a certificate alone, and how large it is."""

import json
import math
import re
from fractions import Fraction
from pathlib import Path

import pytest
from scipy import stats

import decidsl
from decidsl.checker import kernel

SPECS = Path(__file__).parents[2] / "specs"
FROZEN = Path(__file__).parents[1] / "frozen"
CUT_OFF = "minimize error(well)\nsubject to d increasing in x\nsubject to error(ill) <= 5%"
TABLE = "states: a, b\nobservations: 1..3\ntable p(x | k) {\nk 1 2 3\na 0.6 0.3 0.1\nb 0.1 0.3 0.6\n}\n"


@pytest.fixture
def saved(tmp_path):
    def save(spec, change=None, **options):
        path = tmp_path / "proof.json"
        (decidsl.loads(spec) if isinstance(spec, str) else spec).solve(**options).certificate().save(path)
        if change:
            certificate = json.loads(path.read_text())
            change(certificate)
            path.write_text(json.dumps(certificate))
        return path

    return save


def test_the_prior_the_losses_and_the_goal_are_named(saved):
    path = saved(decidsl.load(SPECS / "bayes_loss.dec"))
    verdict = str(decidsl.verify(path))
    for part in "`p(fever | k)`", "the losses `loss(k, d)`", "healthy 0.85, sick 0.15", "`risk` is `E(loss)`":
        assert part in verdict
    full = str(decidsl.verify(path, full=True))
    assert "k = sick, d = wait: 40\n" in full and "`severe`: 0.05\n" in full


def test_least_is_named_with_its_values(saved):
    """The least total error is 0.1 + 0.3 + 0.1."""
    text = TABLE + "let total = sum over k of error\nminimize total - least(total)"
    verdict = str(decidsl.verify(saved(text)))
    assert "`least(total)` (line 9) is 0.5." in verdict and "`total` is `sum over k of error`" in verdict


def test_in_full_every_limit_is_printed(saved):
    text = "states: a, b\ninterventions: 1..81\nobservations: 0..40\n"
    text += "x ~ binomial(40, z / 900 + (if a then 0.1 else 0.5))\n"
    path = saved(
        text + "minimize max over z of error(a)\nsubject to error(b) <= 5% for all z", randomized=True
    )
    assert "(69 more; `--full` prints them)" in str(decidsl.verify(path))
    full = str(decidsl.verify(path, full=True))
    assert full.count("<= 0.05\n") == 81 and not re.search(r"\d more", full)


def test_the_text_must_state_the_task(saved):
    def change(certificate):
        certificate["spec"]["lines"][-1] = "subject to error(b) <= 1%"

    verdict = decidsl.verify(saved(TABLE + "minimize error(a)\nsubject to error(b) <= 10%", change))
    assert not verdict and "is 0.1 in the certificate, and 0.01 in the spec" in str(verdict)


def test_a_parameter_that_was_set_is_shown(saved):
    spec = decidsl.loads(
        TABLE + "param eps = 1%\nminimize error(a)\nsubject to error(b) <= eps", {"eps": 0.4}
    )
    assert "inside the certificate, with eps = 0.4." in str(decidsl.verify(saved(spec)))


@pytest.mark.parametrize(
    ("lines", "reason"),
    [(["states a b c {"], "it does not compile (line 1"), ([], "holds none"), (7, "holds none")],
)
def test_a_text_that_cannot_be_checked(saved, lines, reason):
    verdict = decidsl.verify(saved(TABLE + "minimize error(a)", lambda c: c["spec"].update(lines=lines)))
    assert verdict.valid and reason in str(verdict) and "p(x | a)" in str(verdict)


def test_no_file_that_the_text_names_is_read(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text("k,x\na,1\nb,2\na,2\n")
    path = saved(
        'states: a, b\nobservations: 1..2\nsamples p(x | k) from "cases.csv"\nminimize max over k of error'
    )
    Path("cases.csv").write_text("k,x\na,secret\n")
    verdict = decidsl.verify(path)
    assert verdict.valid and "it needs the file `cases.csv`" in str(verdict) and "secret" not in str(verdict)
    assert 'the cases `samples p(x | k) from "cases.csv"` (line 3)' in str(verdict)


def test_a_corrected_reading_is_named(tmp_path):
    """Version 1.1 took the random choice 3.1 for 3.10, and so counted the last row."""
    (tmp_path / "cases.csv").write_text("k,x,lot\na,1,3.10\nb,2,3.10\na,2,3.1\n")
    path = FROZEN / "misread-2.json"
    lines = json.loads(path.read_text())["spec"]["lines"]
    assert decidsl.verify(path).valid
    (tmp_path / "task.dec").write_text("\n".join(lines))
    verdict = decidsl.verify(path, tmp_path / "task.dec")
    assert (
        not verdict
        and "corrected how it reads dates and quoted numbers after `where`" in str(verdict)
        and "Solve again" in str(verdict)
    )


def test_a_rounded_far_tail_does_not_make_it_large(saved):
    text = "states: well, ill\nobservations: bins -100..100 step 0.1\nx ~ normal(if ill then 2 else 0, 1)\n"
    path = saved(text + CUT_OFF)
    assert path.stat().st_size < 150 * 2000
    assert float(decidsl.verify(path).objective) == pytest.approx(stats.norm.sf(0.3))


def test_an_exact_far_tail_does_not_make_it_large(saved):
    n, well, ill = 3000, 0.01, 0.02
    text = f"states: well, ill\nobservations: 0..{n}\nx ~ binomial({n}, if ill then {ill} else {well})\n"
    path = saved(text + CUT_OFF)
    assert path.stat().st_size < 150 * n
    expected = stats.binom.sf(stats.binom.ppf(0.05, n, ill) - 1, n, well)
    assert float(decidsl.verify(path).objective) == pytest.approx(expected, rel=1e-8)


def test_multiples_give_the_exact_table():
    certificate = json.loads((FROZEN / "certificate-3-long-tails.json").read_text())
    assert any(value[0] == "*" for value in certificate["task"]["measures"][0]["factors"][0]["values"])
    measure = kernel.check(certificate).task.model.measures[0]
    q = Fraction(11, 100)
    assert [Fraction(w, measure.total) for w in measure.weights] == [
        math.comb(40, j) * q**j * (1 - q) ** (40 - j) for j in range(41)
    ]


def test_a_sparse_measure_holds_its_support_only():
    measures = json.loads((FROZEN / "certificate-3-sparse.json").read_text())["task"]["measures"]
    assert [each["support"] for each in measures if "support" in each] == [
        list(range(12 * i, 12 * i + 10)) for i in range(6)
    ]


@pytest.mark.parametrize("name", ["sparse", "long-tails", "twins", "flows", "two-axes"])
def test_the_frozen_samples_of_version_3(name):
    verdict = decidsl.verify(FROZEN / f"certificate-3-{name}.json")
    assert verdict.valid and "The task is that of the spec's text" in str(verdict)


def test_one_that_verify_would_refuse_is_not_written(saved, monkeypatch, tmp_path):
    monkeypatch.setenv("DECIDSL_MAX_CERTIFICATE_BYTES", "100")
    with pytest.raises(decidsl.SpecError, match="too many bytes in a certificate"):
        saved(TABLE + "minimize error(a)")
    assert not list(tmp_path.iterdir())


TINY = """states m: -1..0 continuous, 9
observations x: bins 8.5
decisions: a, b
x ~ normal(m, 1)
maximize P(decide b | m = 9)
subject to P(decide b) <= {} for all m where m <= 0"""


def test_an_error_within_rounding_cannot_prove_a_limit_infeasible(saved):
    """Deciding b above 8.5 has the size 9.5e-18, so the limit of 1e-17 can be kept."""

    def forge(certificate):
        pieces = certificate["task"]["maxima"][0]["pieces"]
        pieces[0]["constant"] = f"2/{10**17}"
        multipliers = {"objective": 0, "limits": {"0": "1"}, "maxima": {"0": {"0": "1"}}, "flows": []}
        claim = {
            "value": None,
            "bound": None,
            "twins": [],
            "proof": [{"children": 0, "multipliers": multipliers}],
        }
        certificate.update(spec=None, strategy=None, claims=[claim])

    assert stats.norm.sf(8.5) < 1e-17 and decidsl.verify(saved(TINY.format("1e-17"))).objective > 0.69
    assert not decidsl.verify(saved(TINY.format("1e-17"), forge))


def test_an_error_within_rounding_is_charged_to_the_bound(saved):
    def forge(certificate):
        for piece in certificate["task"]["maxima"][0]["pieces"]:
            piece["constant"] = str(Fraction(piece["constant"]) + Fraction(1, 2**50))
        [claim] = certificate["claims"]
        claim.update(value=None, bound=str(Fraction(claim["bound"]) + Fraction(1, 2**50)))
        certificate.update(spec=None, strategy=None)

    text = "states m: 0..1 continuous\nobservations x: bins 0.5\ndecisions: a, b\nx ~ normal(m, 1)\n"
    text += "minimize max over m of (P(decide a) * (1 - m) + P(decide b) * m)\nrandomized"
    honest = decidsl.verify(saved(text)).bound
    assert honest - Fraction(1, 10**9) < decidsl.verify(saved(text, forge)).bound <= honest


def test_an_earlier_version_gets_no_tolerance_on_a_limit(saved):
    text = "states: well, ill\nobservations: bins 8\n"
    text += "x ~ normal(if ill then 16 else 0, 1)\nminimize error(well)\n"
    path = saved(text + "subject to error(ill) <= 1e-15", lambda certificate: certificate.update(version=2))
    assert decidsl.verify(path).valid
    for bound in "1e-30", "1.00000000000000001e-15":
        assert not decidsl.verify(path, decidsl.loads(f"{text}subject to error(ill) <= {bound}"))


def test_a_ratio_assumes_no_least_value(saved):
    text = TABLE + "prior: a 0.9, b 0.1\nmaximize 2 * P(b and decide b) / (P(b) + P(decide b))"
    assert "least(" not in str(decidsl.verify(saved(text)))


def test_a_rounded_number_is_marked_and_exact_in_full(saved):
    path = saved(TABLE + "maximize min over k of (1 - error)\nsubject to error(b) <= 0.399999999999")
    assert "P(decide a | b) <= ~0.4\n" in str(decidsl.verify(path))
    full = str(decidsl.verify(path, full=True))
    assert "<= 0.399999999999\n" in full and "min(P(decide a | a), P(decide b | b))" in full


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (
            "range",
            lambda task: task["maxima"][0]["range"]["pieces"][0].update(
                constant=[["1", 0, 20_000], ["-1", 0, 20_001]]
            ),
        ),
        (
            "range-rounded",
            lambda task: task["maxima"][0]["range"]["pieces"][0].update(constant=[[f"{10**400}", 0, 1]]),
        ),
    ],
)
def test_an_odd_range_ends_in_a_verdict_or_an_error(name, change, tmp_path):
    certificate = json.loads((FROZEN / f"certificate-2-{name}.json").read_text()) | {"spec": None}
    change(certificate["task"])
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    try:
        assert str(decidsl.verify(tmp_path / "proof.json")).startswith(("Valid", "Rejected"))
    except decidsl.SpecError as refusal:
        assert "was not checked" in str(refusal)
