import csv
import io
import os
import random
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from decidsl.base.diagnostics import Place, SpecError
from decidsl.data import delimited
from decidsl.data.columns import as_text
from decidsl.data.readers import frame_sheet, read_sheet

AT = Place("task.dec", 4, 2)


@pytest.fixture
def read(tmp_path):
    def read(content, names=("k", "x"), only=False):
        path = tmp_path / "g[1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path, names, AT, only=only)

    return read


def rows_of(sheet):
    """Each row's number, then its cells."""
    columns = (as_text(cells).to_pylist() for cells in sheet.cells.values())
    return list(zip(sheet.rows.tolist(), *columns, strict=True))


def fault(function, *arguments):
    with pytest.raises(SpecError) as caught:
        function(*arguments)
    (found,) = caught.value.diagnostics
    return found


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name.startswith("hidden"):
                sheet.very_hidden() if name.endswith("deeply") else sheet.hide()
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, str) and cell.startswith(("#", "=")):
                        sheet.write_formula(number, column, "=1/0", None, cell if cell[0] == "#" else "")
                    else:
                        sheet.write(number, column, cell)
    return file.getvalue()


def ods(*rows):
    """Each row is how often it repeats, and its cells as (how often, text)."""

    def cell(times, text):
        value = f' office:value-type="string"><text:p>{text}</text:p>' if text else ">"
        return f'<table:table-cell table:number-columns-repeated="{times}"{value}</table:table-cell>'

    body = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">{"".join(cell(*c) for c in cells)}'
        "</table:table-row>"
        for times, cells in rows
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="a">{body}</table:table>'
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
    return file.getvalue()


def edited(content, old, new):
    """A workbook with other XML in its sheets."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
        assert any(old in xml for xml in parts.values())
        for name, xml in parts.items():
            copy.writestr(name, xml.replace(old, new))
    return file.getvalue()


def with_cell(xml):
    """A workbook whose cell B2, under `x`, is written so."""
    if xml.startswith("<table"):
        cell = 'table:number-columns-repeated="1" office:value-type="string"><text:p>7</text:p>'
        content = ods((1, [(1, "k"), (1, "x")]), (1, [(1, "a"), (1, "7")]))
        return edited(content, f"<table:table-cell {cell}</table:table-cell>", xml)
    return edited(workbook(a=[["k", "x"], ["a", 7]]), '<c r="B2"><v>7</v></c>', xml)


def parquet(table):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, row_group_size=2)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "separator", "rows"),
    [
        ("k,x\nNA,007\né,1\n", ",", (1, 2, 3)),
        ("k;x\r\nNA;007\r\né;1", ";", (1, 2, 3)),
        ("k\tx\rNA\t007\ré\t1\r", "\t", (1, 2, 3)),
        ("\ufeff k | x \nNA|007\né|1\n", "|", (1, 2, 3)),
        ("sep=;\nk;x\nNA;007\né;1\n", ";", (2, 3, 4)),
        ("sep=:\r\nk:x\r\nNA:007\r\né:1\r\n", ":", (2, 3, 4)),
        ('Pipes, 5" wide\n\nx\nk;x\nNA;007\né;1\n', ";", (4, 5, 6)),
        ("x,\nk,the state\nk,x\nNA,007\né,1\n", ",", (3, 4, 5)),
        ("\nk,x\n\nNA,007\n,\n  \n,,,,\n \t, \né,1\n\n \n", ",", (2, 4, 9)),
        (",k,x,,\n,NA,007,,\n,é,1, ,\n", ",", (1, 2, 3)),
        ('"k","x"\n"NA", "007"\n"",""\n "é",1\n', ",", (1, 2, 4)),
    ],
)
@pytest.mark.parametrize("only", [False, True])
def test_files_as_people_save_them(read, text, separator, rows, only):
    sheet = read(text, ["K", "x", "absent"], only)
    assert (sheet.header, sheet.separator, sheet.header_row) == (("k", "x"), separator, rows[0])
    assert list(sheet.cells) == [0, 1]
    assert rows_of(sheet) == [(rows[1], "NA", "007"), (rows[2], "é", "1")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_cells_stay_as_written(read, encoding):
    sheet = read('k;x\n größe ;0,5\n5" pipe;"a;""b"""\n'.encode(encoding))
    assert rows_of(sheet) == [(2, " größe ", "0,5"), (3, '5" pipe', 'a;"b"')]


def test_headers(read):
    assert read("e\u0301,x,x\n", ["é"]).header == ("é", "x", "x")
    assert [len(cells) for cells in read("k,x").cells.values()] == [0, 0]
    assert read(",k\n0,a\n").header == ("", "k")
    assert read("Title\na;b\n1,5;2,5\n3,5;4,5\n").header == ("a", "b")
    assert read("PAR1,x\n1,2\n").header == ("PAR1", "x")
    assert read("k,x,c\na,b,d\n", ["k", "x", "a", "b", "d"]).header_row == 1
    assert read(",k,\nx,ok,bad\na,1,2\n").header == ("x", "ok", "bad")


def test_rows_empty_only_in_the_columns_read_are_cases(read):
    sheet = read("id,x\n1,a\n2,\n,\n3,b\n", only=True)
    assert (sheet.header, list(sheet.cells)) == (("id", "x"), [1])
    assert rows_of(sheet) == [(2, "a"), (3, ""), (5, "b")]
    assert rows_of(read('x\na\n\nb\n""\n\n')) == [(2, "a"), (3, ""), (4, "b"), (5, "")]
    assert rows_of(read("a,b\n1,2\n", only=True)) == [(2,)]


def test_one_column_of_decimal_commas(read):
    sheet = read("x\n1,5\n2\n3,5\n")
    assert (sheet.separator, sheet.cells[0].to_pylist()) == (";", ["1,5", "2", "3,5"])


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("k,x\na,1\nb\nc,3\n", 3, 2, "1 cell, but the header has 2"),
        ("Title\r\nk,x\r\n \r\na,1\r\nb,2,5\r\n", 5, 3, "3 cells, but the header has 2"),
        ('k,x\n"a\nb",1\nc,2,\n', 4, 3, "3 cells"),
        ("k,x\na,1,2\na,1,2\n", 2, 3, "3 cells"),
        ("k,x\na,1,\nb,1,\n", 2, 3, "3 cells"),
        ('k,x\na,"1\nb,2\n', 2, 2, "quote"),
        ('k,x\n"a,1\nb,2\n"c",3\n', 2, 1, "quote"),
        ('k,x\n"a,b","1"2\n', 2, 2, "quote"),
        ('k,"x\na,1\n', 1, 2, "quote"),
        pytest.param('k,x\na,"1\n' + "b,2\n" * 50_000, 2, 2, "quote", id="long quote"),
        pytest.param("a," * 200_000, 1, 1, "too many columns", id="wide"),
        ("", 1, 1, "empty"),
        (" \n,,\n", 1, 1, "empty"),
        ("sep=;\n", 1, 1, "empty"),
    ],
)
def test_faults_have_a_row_and_column(read, text, line, column, words):
    found = fault(read, text)
    assert found.file.endswith("g[1].csv")
    assert (found.line, found.column) == (line, column)
    assert words in found.message


@pytest.mark.parametrize("block", [16, 101, 4096])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("letters", ['aé ,"\n', "aé "])
def test_rows_keep_their_line_numbers_across_blocks(read, monkeypatch, block, end, letters):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    lot, file, expected = random.Random(block), io.StringIO(), []
    writer = csv.writer(file, lineterminator=end)
    writer.writerow(["k", "x"])
    for _ in range(300):
        row = ["".join(lot.choices(letters, k=lot.randrange(5))) for _ in range(2)]
        if "".join(row).strip():
            expected.append((file.getvalue().count("\n") + 1, *row))
        writer.writerow(row)
    assert rows_of(read(file.getvalue())) == expected


def test_any_text_gives_the_rows_that_python_finds_or_a_located_error(read):
    lot, outcomes = random.Random(0), Counter()
    for _ in range(400):
        body = "".join(lot.choices(["1", "a,", ',"b"', '"', " ", "\n", "\r", "\n1,2\n"], k=lot.randrange(8)))
        try:
            found = [[cell.strip() for cell in row[1:]] for row in rows_of(read("k,x\n" + body))]
        except SpecError as caught:
            assert 2 <= caught.diagnostics[0].line <= 1 + len(body.splitlines())
            outcomes["refused"] += 1
            continue
        rows = csv.reader(io.StringIO(body, newline=""), skipinitialspace=True)
        assert found == [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]
        outcomes["read"] += bool(found)
    assert min(outcomes["read"], outcomes["refused"]) > 40


@pytest.mark.parametrize("kind", ["a workbook", "Parquet"])
def test_damaged_files_end_in_a_sheet_or_a_located_error(read, capfd, kind):
    content = parquet({"k": ["a"], "x": [1]}) if kind == "Parquet" else workbook(a=[["k", "x"], ["a", 1]])
    unharmed = 0
    for cut in random.Random(0).sample(range(30, len(content)), 30):
        assert f"g[1].csv` cannot be read as {kind}" in fault(read, content[:cut]).message
        try:
            unharmed += rows_of(read(content[:cut] + b"\xff" + content[cut + 1 :])) == [(2, "a", "1")]
        except SpecError as caught:
            assert "g[1].csv" in str(caught) or "too many" in str(caught)
    assert 0 < unharmed < 30
    assert capfd.readouterr() == ("", "")


def test_excel_cells_keep_their_values(read):
    cells = {
        0.1 + 0.7: "0.8",
        1 / 3: "0.333333333333333",
        1e-12: "1e-12",
        123456789.1: "123456789.1",
        5: "5",
        True: "true",
        date(2024, 1, 2): "2024-01-02",
        None: "",
        **{text: text for text in ["007", "NA", "NULL", " 1.50", "1.50", "#DIV/0!"]},
    }
    rows = [[None, "Title"], [], [None, "k", None, "x"], [], *([None, "a", None, cell] for cell in cells)]
    sheet = read(workbook(notes=[["About"], ["x"]], data=rows, blank=[]))
    assert (sheet.header, sheet.header_row) == (("k", "x"), 3)
    assert rows_of(sheet) == [(row, "a", text) for row, text in enumerate(cells.values(), 5)]


def test_a_workbook_needs_one_sheet_with_the_columns(read):
    rows = [["k", "x"], ["a", 1]]
    assert "`May` and `June`" in fault(read, workbook(May=rows, notes=[["k"]], June=rows)).message
    assert "empty" in fault(read, workbook(a=[])).message
    assert read(workbook(a=[], b=[["p", "q"]], c=[["r"]])).header == ("p", "q")


@pytest.mark.parametrize(
    "xml",
    [
        '<c r="B2"><f>1+1</f><v></v></c>',
        '<c s="0" r="B2" t="n"><f>A2&gt;1</f><v /></c>',
        '<c t="str" r="B2"><f>A2</f></c>',
        '<c>\n <f t="shared" si="0"/>\n</c>',
        '<x:c r="B2"><x:f>1</x:f></x:c>',
        '<table:table-cell table:formula="of:=1/2>0"/>',
        '<table:table-cell table:formula="of:=1"></table:table-cell>',
    ],
)
def test_a_formula_with_no_stored_value_is_refused(read, xml):
    found = fault(read, with_cell(xml))
    assert (found.line, found.column) == (2, 2)
    assert found.message == "the formula in cell B2 of sheet `a` has no stored value"


def test_formulas_with_no_stored_value_matter_only_where_they_are_read(read):
    content = workbook(notes=[["="]], a=[["="], ["k", "x", "sum"], ["a", 1, "="], [None, None, "="]])
    assert rows_of(read(content, only=True)) == [(3, "a", "1")]
    assert "C3" in fault(read, content).message
    assert "AB1" in fault(read, workbook(a=[["k", *[None] * 26, "="], ["a"]]), ["k", "x"], True).message
    assert "A1" in fault(read, workbook(a=[["=", "="], ["a", 1]])).message
    assert "A1" in fault(read, workbook(a=[["="]])).message


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        *(
            (f'<c r="B2" t="e"><f>A2</f><v>{text}</v></c>', text)
            for text in ["#SPILL!", "#CALC!", "#FIELD!", "#GETTING_DATA", "#NULL!", "#N/A"]
        ),
        ('<c r="B2" t="str"><f>""</f><v></v></c>', ""),
        ('<c r="B2"><f>1+1</f><v>2</v></c>', "2"),
        ('<c r="B2" t="inlineStr"><is><t>a t="e" b</t></is></c>', 'a t="e" b'),
        ('<table:table-cell table:formula="of:=[.C2]"><text:p/></table:table-cell>', ""),
        ('<table:table-cell table:formula="of:=2" office:value-type="float" office:value="2"/>', "2"),
        (
            '<table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value="" '
            'calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>',
            "#DIV/0!",
        ),
    ],
)
def test_a_formula_reads_as_the_spreadsheet_shows_it(read, xml, text):
    assert rows_of(read(with_cell(xml))) == [(2, "a", text)]


@pytest.mark.parametrize("name", ["hidden", "hidden_deeply"])
def test_a_hidden_sheet_is_not_read_unasked(read, name):
    rows = [["k", "x"], ["a", 1]]
    assert f"hidden sheet `{name}`" in fault(read, workbook(notes=[["About"]], **{name: rows})).message
    assert rows_of(read(workbook(data=rows, **{name: [["About"]]}))) == [(2, "a", "1")]


def test_numbers_in_a_header_keep_their_digits(read):
    sheet = read(workbook(a=[["k", 1e-12, 2e-12, 0.1234567890123, "007"], ["a", 1, 2, 3, 4]]))
    assert sheet.header == ("k", "1e-12", "2e-12", "0.1234567890123", "007")


def test_parquet_decimals_of_any_width(read):
    texts = ["1" * 50 + ".0000000001", "0.0000000001", "0.0000000000", ""]
    wide = pa.array([Decimal(text) if text else None for text in texts], pa.decimal256(70, 10))
    narrow = pa.array([Decimal("0.5")] * 4, pa.decimal256(5, 2))
    assert rows_of(read(parquet({"k": narrow, "x": wide}))) == [
        (row, "0.50", text) for row, text in enumerate(texts, 2)
    ]


def test_files_and_pandas_frames_need_no_polars(tmp_path):
    (tmp_path / "a").write_text("k,x\nok,1\nbad,3\n")
    (tmp_path / "b").write_bytes(workbook(a=[["k", "x"], ["ok", 1], ["bad", 3]]))
    (tmp_path / "c").write_bytes(parquet({"k": ["ok", "bad"], "x": [1, 3]}))
    code = """
import sys
sys.modules["polars"] = None
import decidsl, pandas
frame = pandas.DataFrame({"k": ["ok", "bad"], "x": [1, 3]}, index=[7, 5])
text = 'states: ok, bad\\nobservations: bins 2\\nminimize error\\nsamples p(x, k) from "%s"'
specs = [*(decidsl.loads(text % file) for file in "abc"), decidsl.loads(text % "d", data={"d": frame})]
print(specs[-1].solve().rule.predict(frame).to_dict())
"""
    paths = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=paths, capture_output=True, text=True
    )
    assert (run.stdout, run.stderr) == ("{7: 'ok', 5: 'bad'}\n", "")


def test_open_document(read):
    sheet = read(ods((2, [(9, "")]), (1, [(1, "k"), (1, "x")]), (2, [(2, "a")]), (10**6, [(1024, "")])))
    assert rows_of(sheet) == [(4, "a", "a"), (5, "a", "a")]


def test_small_files_that_unpack_to_too_much(read, monkeypatch):
    assert "too many cells" in fault(read, workbook(a={0: ["k"], 10**6: [None] * 16_000 + [1]})).message
    assert "too many cells" in fault(read, ods((10**6, [(1000, "a")]))).message
    monkeypatch.setenv("DECIDSL_MAX_CELLS", "5")
    assert "too many cells" in fault(read, parquet({"k": [1] * 3, "x": [1] * 3})).message
    monkeypatch.setenv("DECIDSL_MAX_FILE_BYTES", "10000")
    assert "too many bytes" in fault(read, workbook(a=[["k" * 30_000]])).message
    file = io.BytesIO()
    pq.write_table(pa.table({"k": ["a" * 30_000]}), file, compression="zstd", write_statistics=False)
    assert "too many bytes" in fault(read, file.getvalue()).message


def test_parquet(read):
    content = parquet(
        {
            "id": [[1], [2], None, [4]],
            " k ": ["007", None, None, "NA"],
            "x": pa.array([0.1, float("nan"), None, 2], pa.float32()),
        }
    )
    sheet = read(content, only=True)
    assert (sheet.header, list(sheet.cells)) == (("id", "k", "x"), [1, 2])
    assert rows_of(sheet) == [(2, "007", "0.1"), (3, "", ""), (5, "NA", "2")]
    assert rows_of(read(parquet({"x": [None, 0.1 + 0.2]}))) == [(2, ""), (3, "0.30000000000000004")]
    assert rows_of(read(parquet({"k": pa.array([None], pa.string())}))) == [(2, "")]
    empty = read(parquet({"k": pa.array([], pa.string()), "x": []}))
    assert (list(empty.cells), rows_of(empty)) == ([0, 1], [])
    twice = pa.Table.from_arrays([pa.array([1]), pa.array([2])], ["k", "k"])
    assert "both named" in fault(read(parquet(twice)).column, "k").message


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pl.Series([0.1 + 0.2, 1.0, float("nan"), None]), ["0.30000000000000004", "1", "", ""]),
        (pl.Series(["a", None], dtype=pl.Categorical), ["a", ""]),
        (pl.Series([datetime(2024, 1, 2), datetime(2024, 1, 2, 3)]), ["2024-01-02", "2024-01-02 03:00:00"]),
        (pl.Series([True, None]), ["true", ""]),
        (pl.Series([None]), [""]),
        (np.array([0.1], np.float32), ["0.1"]),
        (np.array([0.1, np.nan], np.float16), ["0.1", ""]),
        (np.array([b"a"]), ["a"]),
        (np.array(["a\0b"]), ["a\0b"]),
        (np.array([123456789012345, 1e16, 2e-6, 1e-5]), ["123456789012345", "1e+16", "2e-6", "0.00001"]),
        (np.array([1e12, 1e13], np.float32), ["1000000000000", "1e+13"]),
        (pl.Series([Decimal("1e-9"), None]), ["0.000000001", ""]),
        (pl.Series([2**100, None], dtype=pl.Int128), [str(2**100), ""]),
        (pl.Series([[1, 2], None]), ["[1, 2]", ""]),
        (pl.Series([timedelta(seconds=61)], dtype=pl.Duration("ns")), ["0:01:01"]),
        (
            pl.Series([datetime(2024, 1, 2, 0, 0, 10, 120000)]).dt.replace_time_zone("Asia/Kolkata"),
            ["2024-01-02 00:00:10.120+05:30"],
        ),
        (np.array(["2024-01-02", "NaT"], "datetime64[ns]"), ["2024-01-02", ""]),
        (np.ma.array([1, 2], mask=[0, 1]), ["1", ""]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [str(2**60 + 1), ""]),
        (pd.Series([0.1, None], dtype="Float32"), ["0.1", ""]),
        (pd.Series([False, None], dtype="boolean"), ["false", ""]),
        (pd.Series(["NA", None]), ["NA", ""]),
        (pd.Series([1, "a", None], dtype="category"), ["1", "a", ""]),
        (pd.cut(pd.Series([1]), [0, 2]), ["(0, 2]"]),
        (pd.Series(pd.to_datetime(["2024-01-02", None])), ["2024-01-02", ""]),
        (pd.Series([1, "007", True, np.float32(0.1), pd.NA, np.nan]), ["1", "007", "true", "0.1", "", ""]),
        ([Fraction(1, 3), Decimal("0.25"), 10**30, np.int8(3)], ["1/3", "0.25", str(10**30), "3"]),
    ],
)
def test_typed_cells(values, texts):
    assert rows_of(frame_sheet("data", {"x": values}, [])) == list(enumerate(texts, 2))


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame({"k": ["a", None], "x": [1, None]}),
        pl.LazyFrame({"k": ["a", None], "x": [1, None]}),
        pd.DataFrame({"k": ["a", None], "x": [1, None]}, index=[7, 7]),
        pd.DataFrame({"k": ["a", None], "x": [1, None]}).set_index("k"),
        pd.DataFrame({"k": ["a", None], "x": [1, None]}).set_index("k", drop=False),
        pd.DataFrame({"k": ["a", None], "x": [1, None]}).set_index("k")["x"],
        np.array([("a", 1), ("", np.nan)], dtype=[("k", "U1"), ("x", float)]),
        np.array([["a", "1"], ["", ""]]),
        [("a", 1), [None, None]],
        [{"k": "a", "x": 1}, {}],
    ],
)
def test_frames_keep_every_row(data):
    sheet = frame_sheet("data", data, ["k", "x"])
    assert (sheet.header, sheet.header_row) == (("k", "x"), 1)
    assert rows_of(sheet) == [(2, "a", "1"), (3, "", "")]


def test_single_columns_and_names_that_are_not_text():
    for data in [1, 2], np.array([1, 2]), pd.Series([1, 2]), pl.Series([1, 2]), range(1, 3):
        assert rows_of(frame_sheet("data", data, ["x"])) == [(2, "1"), (3, "2")]
    assert frame_sheet("data", pd.DataFrame([[1, 2, 3]], columns=[0, 0.5, 0]), []).header[1] == "0.5"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.zeros((2, 3)), "3 columns, not 2"),
        ([1, 2], "1 column, not 2"),
        ([[1, 2], [3]], "data:3:2: error: this row has 1 column, not 2"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ({"k": [1], "x": [1, 2]}, "`x` has 2 values, but `k` has 1"),
        ({"k": "ab"}, "not a list"),
        ({}, "no columns"),
        ("file.csv", "not a table"),
        (np.array(1), "not a table"),
    ],
)
def test_data_of_the_wrong_shape(data, words):
    assert words in str(fault(frame_sheet, "data", data, ["k", "x"]))
