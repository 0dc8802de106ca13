"""HiGHS and the real `cbc` and `glpsol` read each exported file as the same program."""

import re
import shutil
import subprocess
from functools import cache

import highspy
import pytest

import decidsl
from decidsl.api import pipeline
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of
from decidsl.solve.export import exported
from tests.test_specs import NAMES, OPTIMA, SPECS

CASES = (SPECS / "breast_cancer.csv").resolve().as_posix()
NO_PROGRAM = (
    "breast_cancer_two_cuts",
    "wald_continuous",
    "wald_thresholds",
    "guard_band",
    "life_test",
    "three_zones",
    "simon_design",
)
# The other solvers are slow on these whole programs. Small ones are exported where each feature is tested.
TOO_LONG = (
    "cascade",
    "double_sampling",
    "sequential_test",
    "two_stage_trial",
    "two_sample_test",
    "two_arm_trial",
    "shortest_interval",
)


def highs(path):
    """Each reader gives the optimum, or None if there is none, and the names of the columns."""
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_rel_gap", 0.0)
    assert solver.readModel(str(path)) != highspy.HighsStatus.kError
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue() if solved else None, set(solver.getLp().col_names_)


def cbc(path):
    answer = path.with_suffix(".cbc")
    log = output_of("cbc", path, "solve", "printingOptions", "all", "solution", answer)
    assert not re.search(r"###|Bad image|No match|[1-9]\d* errors", log), log
    verdict, *lines = answer.read_text().splitlines()
    names = {line.split()[-3] for line in lines}
    value = float(verdict.split()[-1]) if verdict.startswith("Optimal") else None
    return value, {name for name in names if not re.match(r"limit_|one_|order_|max\d+_", name)}


def glpsol(path):
    answer, program = path.with_suffix(".sol"), path.with_suffix(".glp")
    kind = "--lp" if path.suffix == ".lp" else "--freemps"
    log = output_of("glpsol", kind, path, "--write", answer, "--wglp", program)
    assert "warning" not in log, log
    text = answer.read_text()
    value = float(re.search(r"(?m)^s .* (\S+)$", text)[1]) if re.search("Status:.* OPTIMAL", text) else None
    return value, set(re.findall(r"(?m)^n j \d+ (\S+)", program.read_text()))


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
    assert done.returncode == 0, done.stdout
    return done.stdout


def installed(reader):
    name = reader.__name__
    return pytest.param(reader, marks=pytest.mark.skipif(not shutil.which(name), reason=f"needs `{name}`"))


readers = pytest.mark.parametrize("read", [highs, installed(cbc), installed(glpsol)])
endings = pytest.mark.parametrize("ending", [".lp", ".mps"])


@cache
def shipped(name, randomized):
    """The task and its optimum. By random choice, or for the limits as stated, that is decidsl's proven
    one."""
    text = (SPECS / f"{name}.dec").read_text(encoding="utf-8")
    task = pipeline.exported(decidsl.load(SPECS / f"{name}.dec")._asked(randomized))
    confident = any(limit.confidence for limit in task.limits)
    if not randomized and not confident:
        return task, float(getattr(optimum := OPTIMA[name](), "expected", optimum))
    stated = re.sub(r"with confidence \S+", "", text).replace('"breast_cancer.csv"', f'"{CASES}"')
    return task, float(decidsl.loads(stated).solve(randomized=randomized or None).objective)


@readers
@endings
@pytest.mark.parametrize("name", [name for name in NAMES if name not in NO_PROGRAM + TOO_LONG])
def test_shipped_specs(name, ending, read, tmp_path):
    randomized = (NAMES.index(name) % 2 == 0) == (ending == ".lp")  # each spec both ways, and each format
    task, optimum = shipped(name, randomized)
    path, portable = tmp_path / f"task{ending}", ending == ".mps"
    path.write_bytes(exported(task, path, portable))
    sign = task.objectives[0].sign if portable else 1
    assert read(path)[0] == pytest.approx(sign * optimum, abs=1e-6)


@readers
@endings
def test_intervals_of_few_draws(ending, read, tmp_path):
    text = (SPECS / "shortest_interval.dec").read_text(encoding="utf-8")
    text = text.replace("n = 10", "n = 3").replace("step 0.01", "step 0.1")
    (spec := tmp_path / "task.dec").write_text(text, encoding="utf-8")
    assert status_of(commands, ["export", str(spec), "-o", str(path := tmp_path / f"task{ending}")]) == 0
    assert read(path)[0] == pytest.approx(float(decidsl.load(spec).solve().objective), abs=1e-6)


@pytest.mark.parametrize("name", NO_PROGRAM)
def test_a_shape_has_no_program(name, tmp_path, capsys):
    assert status_of(commands, ["export", str(SPECS / f"{name}.dec"), "-o", str(tmp_path / "task.lp")]) == 2
    assert re.search(r"\.dec:\d+:\d+: error: .* no .*program", capsys.readouterr().err)
    assert not list(tmp_path.iterdir())


def two_states(labels, goal):
    """Four points, with the chances 4, 3, 2, 1 in 10 for `a` and 1, 2, 3, 4 in 10 for `b`."""
    quoted = [f'"{label}"' for label in labels]
    return f"""states: a, b
observations: {", ".join(quoted)}
counts p(x | k) {{
  k {" ".join(quoted)}
  a 4 3 2 1
  b 1 2 3 4
}}
{goal}
"""


def written(text, path, *options):
    spec = path.with_suffix(".dec")
    spec.write_text(text, encoding="utf-8")
    assert status_of(commands, ["export", str(spec), "-o", str(path), *options]) == 0
    return path


LIMIT = "\nsubject to error(b) <= 0.2"  # a partition takes only the first point for `a`, with error 0.6


@readers
@endings
@pytest.mark.parametrize(
    ("goal", "optimum"),
    [
        ("minimize error(a) + 7" + LIMIT, 7.6),
        ("minimize error(a) - 7" + LIMIT + "\nrandomized", -6.55),
        ("minimize max over k of (error - 2)", -1.7),
        ("minimize 1e-400 * error(a)" + LIMIT, 0),
        ("minimize 1e-400 * error(a) + 3" + LIMIT, 3),
        ("minimize error(a)\nsubject to 1e-400 * error(b) <= 1", 0),
        ("minimize error(a)\nsubject to 2 * error(b) <= 1e30", 0),
        ("minimize error(a)" + LIMIT + "\nsubject to error(a) <= 0.5", None),
    ],
)
def test_constants_and_empty_sums(goal, optimum, ending, read, tmp_path):
    value, _ = read(written(two_states("pqrs", goal), tmp_path / f"task{ending}"))
    assert value == (None if optimum is None else pytest.approx(optimum))


@readers
@endings
@pytest.mark.parametrize(
    "labels",
    [
        ["é", "e", "日本", "中国"],
        ["End", "free", "e10", "inf"],
        ["a: b", "<= 1", "* $ [x]^2", "'MARKER'"],
        ["x" * 300 + tail for tail in "abcd"],
    ],
    ids=["accents", "keywords", "signs", "long"],
)
def test_awkward_labels(labels, ending, read, tmp_path):
    text = two_states(labels, "minimize error(a)" + LIMIT)
    value, names = read(written(text, tmp_path / f"task{ending}"))
    assert value == pytest.approx(0.6)
    assert len(names) == 8 and all(name.startswith("decide_") for name in names)


@readers
@pytest.mark.parametrize(("ending", "longest"), [(".lp", 100), (".mps", 159)])
def test_only_names_that_are_too_long_are_shortened(ending, longest, read, tmp_path):
    left, middle, right = "l" * 40, "m" * (longest // 3), "r" * (longest - longest // 3 - 54)
    fits = f"decide_a_at_{left}_{middle}_{right}"
    text = f"""states: a, b
observations u: {left}
observations v: {middle}
observations w: {right}, {right}1, {right}2
counts p(u, v | k) {{
  k u {middle}
  a {left} 1
  b {left} 1
}}
counts p(w | k) {{
  k {right} {right}1 {right}2
  a 7 2 1
  b 1 2 7
}}
minimize error(a){LIMIT}
"""
    value, names = read(written(text, tmp_path / f"task{ending}"))
    assert value == pytest.approx(0.3)
    assert fits in names and len(names) == 6 and {len(name) for name in names} == {longest}


@endings
def test_a_maximum_is_negated_in_mps_or_on_request(ending, tmp_path, capsys):
    text, path = two_states("pqrs", "maximize 2 - error(a)" + LIMIT), tmp_path / f"task{ending}"
    assert highs(written(text, path))[0] == pytest.approx(-1.4 if ending == ".mps" else 1.4)
    assert ("negative" in capsys.readouterr().err) == (ending == ".mps")
    assert highs(written(text, path, "--portable"))[0] == pytest.approx(-1.4)
    assert "negative" in capsys.readouterr().err and "OBJSENSE" not in path.read_text()


def test_portable_leaves_a_minimum_alone(tmp_path, capsys):
    text, path = two_states("pqrs", "minimize error(a)" + LIMIT), tmp_path / "task.mps"
    assert written(text, path).read_text() == written(text, path, "--portable").read_text()
    assert capsys.readouterr().err == ""
