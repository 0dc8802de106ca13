"""Sweeps and validations give the same results wherever they are solved."""

import pickle
import shutil
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest

import decidsl
from tests.test_docs import output_of

SPECS = Path(__file__).parents[1] / "specs"


class Elsewhere(Executor):
    """Passes each job and its result through pickle, as a cluster does."""

    def submit(self, job, /, *arguments):
        future = Future()
        try:
            future.set_result(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(job))(*arguments))))
        except decidsl.SpecError as faults:
            future.set_exception(pickle.loads(pickle.dumps(faults)))
        return future


@pytest.mark.parametrize("kind", [Elsewhere, ThreadPoolExecutor])
def test_workers_need_no_files(kind, tmp_path):
    path = shutil.copytree(SPECS, tmp_path / "specs") / "breast_cancer.dec"
    path.write_text(path.read_text().replace("<= 5%", "<= eps") + "param eps = 5%")
    spec = decidsl.load(path)
    shutil.rmtree(tmp_path / "specs")
    values = {"eps": [-1, 0.01, 0.1]}
    with kind() as executor:
        assert spec.validate(2, executor=executor).to_dict() == spec.validate(2).to_dict()
        first = spec.sweep(values, first=True, executor=executor).to_dicts()
    assert first == spec.sweep(values, first=True).to_dicts() and len(first) == 2


def test_an_error_names_the_first_point_that_has_one():
    with pytest.warns(UserWarning, match="at n = -1"):
        sweep = decidsl.load(SPECS / "sampling_plan.dec").sweep({"n": [5, -1, -2]}, executor=Elsewhere())
    assert [row["status"] for row in sweep.rows] == ["infeasible", "error", "error"]


def test_jobs():
    command = f"decidsl sweep {SPECS}/neyman_pearson.dec eps=0.1 --json"
    assert output_of(f"{command} --jobs 2") == output_of(command)
