"""Arrow without its own converters, and a long file in slabs."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from decidsl.base.diagnostics import Place, SpecError
from decidsl.data import delimited
from decidsl.data.buffers import in_numpy, strings, truths
from decidsl.data.readers import read_sheet


@pytest.mark.parametrize("texts", [[], [""], ["a", "", "bc"], ["é", "\0", "漢字😀", "z"]])
def test_texts_are_those_that_arrow_makes(texts):
    assert strings(texts).equals(pa.array(texts, pa.large_string()))


@pytest.mark.parametrize("length", [0, 1, 8, 19])
def test_truths_and_numbers_come_back_from_any_slice(length):
    mask = np.arange(length) % 3 == 0
    assert truths(mask).equals(pa.array(mask))
    assert in_numpy(truths(mask)[3:]).tolist() == mask[3:].tolist()
    chunks = pa.chunked_array([[1.5], np.arange(length) / 2], pa.float64())
    assert in_numpy(chunks[1:]).tolist() == [n / 2 for n in range(length)]


def test_reading_cases_does_not_load_pandas(tmp_path):
    (tmp_path / "cases.csv").write_text('k,x,y\nill,1.5,2\n"well",0.25,\n\nwell,2,1\nill,3,0\n')
    spec = "states: well, ill\nobservations x: bins distinct\nobservations y: bins 1, missing\n"
    (tmp_path / "t.dec").write_text(spec + 'samples p(x, y | k) from "cases.csv"\nminimize error(ill)')
    code = "import decidsl, sys; decidsl.load('t.dec'); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("slab", [1, 2, 5, 11])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_slabs_lose_no_row_and_keep_their_numbers(tmp_path, monkeypatch, slab, end):
    monkeypatch.setattr(delimited, "_SLAB", slab)
    path, lines = tmp_path / "cases.csv", ["k,x", "a,1", "", "", "\ufeffb,é", "c,3", ""]
    path.write_bytes(end.join(lines).encode())
    sheet = read_sheet(path, ["k", "x"], Place("spec"))
    assert sheet.rows.tolist() == [2, 5, 6]
    assert [own.to_pylist() for own in sheet.cells.values()] == [["a", "\ufeffb", "c"], ["1", "é", "3"]]
    path.write_bytes(end.join([*lines, "d,4,5"]).encode())
    with pytest.raises(SpecError, match=r"cases\.csv:8"):
        read_sheet(path, ["k", "x"], Place("spec"))
