"""Files as people send them give what a clean file gives, or an error that names the cause."""

import json
import random
from fractions import Fraction as F
from itertools import count, pairwise

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import decidsl
from decidsl.base.diagnostics import SpecError
from tests.data.test_readers import workbook
from tests.data.test_tables import table_of
from tests.language.compiling import compiled, task_of

CLEAN = "k,x\nwell,950.5\nwell,1350.25\nill,1200\nill,12400.5\n"
TABLE = "x,well,ill\n1,7,1\n2,2,3\n3,1,6\n"


@pytest.fixture
def load(tmp_path):
    def load(content, x=": bins distinct", line='samples p(x | k) from "c"', k=": well, ill", **others):
        for name, own in {"c": content, **others}.items():
            (tmp_path / name).write_bytes(own.encode() if isinstance(own, str) else own)
        return compiled(f"states{k}\nobservations{x}\n{line}\nminimize max over k of error", tmp_path)

    return load


def seen(spec):
    return tuple(spec.task.observations[0].labels), table_of(spec.task)


def column(well, ill):
    return "k;x\n" + "".join(
        f"{k};{x}\n" for k, own in (("well", well), ("ill", ill)) for x in own.split("|")
    )


@pytest.mark.parametrize(
    ("content", "clause", "warning"),
    [
        ('k,x\nwell,950.5\nwell,"1,350.25"\nill,"1,200"\nill,"12,400.5"\n', "", None),
        (column("950,5|1.350,25", "1.200|12.400,5"), "", None),
        (column("950.5|1,350.25", "1,200|12,400.5"), "", None),
        (column("950,5|1 350,25", "1\u202f200|12\u00a0400,5"), "", None),
        ('"k" "x"\n"1" "well" 950.5\n"2" "well" 1350.25\n"3" "ill" 1200\n"a b" "ill" 12400.5\n', "", None),
        ("k\tx\n1\twell\t950.5\n2\twell\t1350.25\n3\till\t1200\n4\till\t12400.5\n", "", None),
        ("  k       x \r\n well   950.5\r\n well 1350.25 \r\n\r\n  ill    1200\r\n  ill 12400.5", "", None),
        (
            "x,k,X\n950.5,well,950.5\n1350.25,well,1350.25\n1200,ill,1200\n12400.5,ill,12400.5\n".lower(),
            "",
            None,
        ),
        (CLEAN[4:], "columns k, x", None),
        (CLEAN[4:].replace(",", "  7 "), 'columns k, "a b", x', None),
        (CLEAN, "columns k, x", None),
        (
            workbook(a=[["well", 950.5], ["well", 1350.25], ["ill", 1200], ["ill", 12400.5]]),
            "columns k, x",
            None,
        ),
        (CLEAN + "well,N/A\n", 'missing "n/a" where x != missing', None),
        (CLEAN.replace("x\n", "x\n,mg/L\n"), "", (2, "units")),
        (CLEAN.replace("x\n", "x\nstatus,10^9/L\n"), "where x > 0", (2, "units")),
        (CLEAN.replace("x\n", "x\n-,-\n"), "", (2, "units")),
        (CLEAN.replace("x\n", "x\n,[-]\n"), "", (2, "units")),
        (CLEAN.replace("x\n", "x\n-,-\n") + "ill,-\n", 'missing "-" where x != missing', None),
        (CLEAN.replace("\n", ",no\0te\r\n").replace("no\0te", "note", 1), "", None),
        (CLEAN + "Total,15901.25\n", "", (6, "totals")),
        (CLEAN + ",15901.25\n", "", (6, "totals")),
    ],
    ids=range(21),
)
def test_cases_read_as_the_clean_ones(load, content, clause, warning):
    spec = load(content, line=f'samples p(x | k) from "c" {clause}')
    half = F(1, 2)
    labels = "<1200", "1200..1350.25", "1350.25..12400.5", ">=12400.5"
    assert seen(spec) == (labels, [[half, 0, half, 0], [0, half, 0, half]])
    assert [(w.line, w.message.split()[3].rstrip(",")) for w in spec.warnings] == [warning] * bool(warning)


@pytest.mark.parametrize(
    ("content", "warnings"),
    [
        (TABLE + "Total,10,10\n", 1),
        (TABLE.replace("ill\n", "ill\n-,-,-\n"), 1),
        ("x,well,ill,Sum\n,n,n,n\n1,7,1,8\n2,2,3,5\n3,1,6,7\nSum,10,10,20\n", 3),
        ('"x" "well" "ill"\n"1" 1 7 1\n"2" 2 2 3\n"3" 3 1 6\n', 0),
        ("x,well,ill,ill\n1,7,1,1\n2,2,3,3\n3,1,6,6\n", 0),
        ("x;well;ill\n1;7 000;1\n2;2 000;3\n3;1 000;6\n", 0),
    ],
)
def test_tables_read_as_the_clean_one(load, content, warnings):
    spec = load(content, ": 1..3", 'counts p(x | k) from "c"')
    assert table_of(spec.task) == [[F(n, 10) for n in row] for row in ((7, 2, 1), (1, 3, 6))]
    assert len(spec.warnings) == warnings


@pytest.mark.parametrize(
    ("content", "x", "line", "words"),
    [
        (CLEAN + "Total,15901\n", ": bins 5", "samples", "c:6:1: error: `Total` is not a label"),
        (CLEAN.replace("950.5", "n.d."), ": bins 5", "samples", "c:2:2: error: `n.d.` is not a number"),
        (CLEAN.replace("950.5", "high"), ": bins 5", "samples", "c:2:2: error: `high` is not a number"),
        (CLEAN.replace("950.5", "<=5"), ": bins 5", "samples", "`<=5` could lie on either side of 5"),
        (CLEAN.replace("950.5", "> 4"), ": bins 5", "samples", "`> 4` could lie on either side of 5"),
        ('k,x\nwell,"<1,250"\nill,3\n', ": bins 5", "samples", "it could be 1250 or 1.250"),
        (column("1,350.25|2,5", "1,250"), ": bins 5", "samples", "it could be 1250 or 1.250"),
        ("k,x,x\nwell,1,1\nill,2,3\n", ": bins 5", "samples", "both named `x`"),
        (
            "well,1,2\nill,2,3\n",
            ": bins 5",
            "samples columns k, x",
            "`columns` has 2 names, but this row has 3",
        ),
        ("well,1\nill,2,3\nill,1\n", ": bins 5", "samples columns k, x", "c:2:3: error: this row has 3"),
        ("well,1\nill,2\n", ": bins 5", "samples columns k, y", "`columns` does not name `x`"),
        ("well,1\nill,2\n", ": bins 5", "samples", "`columns age, sex, ...`"),
        (column("1|<3", "4"), ": bins 5", "samples where x > 2", "on which side of 2 `<3` lies"),
        ("x,well,ill\n1,70,5\n2,90,20\n3,100,100\n", "", "table", "holds running totals"),
        ("x,well,ill\n3,0.7,0.5\n2,0.9,0.5\n1,1,1\n", "", "table", "holds running totals"),
        ("x,well,ill\n1,70,5\n2,90,20\n3,100,100\n", "", "counts", "error: these counts look like running"),
        (TABLE + "Total,10,11\n", ": 1..3", "counts", "`Total` is not a label"),
    ],
)
def test_what_stays_an_error_names_its_cause(load, content, x, line, words):
    kind, _, clause = line.partition(" ")
    with pytest.raises(SpecError) as caught:
        load(content, x, f'{kind} p(x | k) from "c" {clause}')
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("content", "line", "label", "labels"),
    [
        (TABLE + "total,10,10\n", 'counts p(x | k) from "c"', "`total`", "1, 2, 3, total"),
        (TABLE + ",10,10\n", 'counts p(x | k) from "c"', "this empty cell", "1, 2, 3, missing"),
        (column("0.5|<0.1", "2"), 'samples p(x | k) from "c"', "`<0.1`", '"<0.1", 0.5, 2'),
        (column("a|N/A", "b"), 'samples p(x | k) from "c" missing "n/a"', "`N/A`", 'a, b, "N/A"'),
    ],
)
def test_what_could_be_a_label_or_not_is_an_error_until_it_is_listed(load, content, line, label, labels):
    with pytest.raises(
        SpecError, match=f"{label} could be a label of `x`, or .*\\n(.*\\n)*.*list the labels"
    ):
        load(content, "", line)
    spec = load(content, f": {labels}", line)
    assert len(seen(spec)[0]) == labels.count(",") + 1 and not spec.warnings


def test_a_label_from_a_second_file_is_traced_to_it(load):
    lines = 'counts p(x | well) from "c"\nsamples p(x | ill) from "second"'
    for cell, words in ("c", "the label `c` comes from `.*second`"), ("A", "second`.* have `A` and `a`"):
        with pytest.raises(SpecError, match=words):
            load("a,b\n1,2\n", "", lines, second=f"x\nb\n{cell}\n")


@pytest.mark.parametrize(
    ("well", "ill", "bins", "edges", "counts"),
    [
        ("<0,600|0,3|0,6", "<0,5|0,7|> 50|60", "distinct", "0.6 0.7 50", [[2, 1, 0, 0], [1, 0, 1, 2]]),
        ("<=0.6|0.6|0.8", ">=50|INF", "between", "0.7 30", [[2, 1, 0], [0, 0, 2]]),
        ("-Inf|1|2.5", "+infinity", "distinct", "1 2.5 3", [[1, 1, 1, 0], [0, 0, 0, 1]]),
        ("<1|1", "3", "between", "1 2", [[1, 1, 0], [0, 0, 1]]),
        ("<5|1", ">3", "distinct", "", [[2], [1]]),
        ("<1|≤0.5|3", ">5|inf", "1, 5", "1 5", [[2, 1, 0], [0, 0, 2]]),
    ],
)
def test_no_edge_lies_inside_a_censored_cell(load, well, ill, bins, edges, counts):
    task = load(column(well, ill), f": bins {bins}").task
    assert task.observations[0].edges.fractions() == list(map(F, edges.split()))
    assert table_of(task) == [[F(n, sum(row)) for n in row] for row in counts]
    censored = sum(not cell[0].isdigit() for cell in f"{well}|{ill}".split("|"))
    assert task.provenance.notes[0].startswith(f"In {censored} of the")


def test_where_compares_a_censored_cell(load):
    spec = load(
        "k,x,age\nwell,1,>89\nwell,2,<1\nill,2,30\n", ": 1, 2", 'samples p(x | k) from "c" where age >= 18'
    )
    assert table_of(spec.task) == [[1, 0], [0, 1]]


def test_a_rule_of_any_version_reads_cells_alike(tmp_path):
    text = 'states: a, b\nobservations: bins 10, missing\nsamples p(x | k) from "c" missing "n/a"\n'
    data = {"c": {"k": list("abb"), "x": [1, 20, None]}}
    decidsl.loads(text + "minimize sum over k of error", data=data).solve().rule.save(path := tmp_path / "r")
    rows = {"x": ["<5", "<= 5", "> 10", "> 9", "-inf", "1,350.25", "N/A"]}
    for version in (1, 2, 3):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": version}))
        with pytest.warns(UserWarning, match="1 of 7 rows got no decision; in the first, `> 9` could lie"):
            assert decidsl.load_rule(path).predict(rows) == ["a", "a", "b", None, "a", "b", "b"]


@pytest.mark.parametrize("library", [pd, pl])
def test_an_ordered_column_orders_words_only_where_an_order_is_needed(library):
    def ordered(cells, order):
        return (
            pd.Categorical(cells, order, ordered=True)
            if library is pd
            else pl.Series(cells, dtype=pl.Enum(order))
        )

    columns = {
        "k": ordered(["well", "well", "ill", "ill"], ["well", "ill"]),
        "x": ordered(["mid", "low", "high", None], ["low", "unused", "mid", "high"]),
    }
    text = 'states\nobservations\nsamples p(x | k) from "c"\nminimize sum over k of error\n'
    data = {"c": library.DataFrame(columns)}
    task = task_of(text + "subject to d increasing in x", data=data)
    assert (task.observations[0].labels, task.decisions.labels) == (
        ("low", "mid", "high", "missing"),
        ("well", "ill"),
    )
    assert task_of(text, data=data).observations[0].labels == ("high", "low", "mid", "missing")


@pytest.mark.parametrize("seed", range(12))
def test_an_edge_between_is_the_shortest_decimal_in_the_middle_half(seed):
    def shortest(low, high):
        middle = (low + high) / 2
        for step in (F(10) ** power for power in count(40, -1)):
            near = [(middle // step + more) * step for more in (0, 1)]
            if inside := [edge for edge in near if abs(edge - middle) <= (high - low) / 4]:
                return min(inside, key=lambda edge: (abs(edge - middle), edge))

    lot = random.Random(seed)
    unit = [1, 1000, 3, 10**17][seed % 4]
    values = sorted(
        {F(lot.randint(-(10**n), 10**n), unit) for n in lot.choices(range(1, 3 + 2 * seed), k=30)}
    )
    data = {"c": {"k": (["a", "b"] * 30)[: len(values)], "x": list(map(str, values))}}
    task = task_of('states\nobservations: bins between\nsamples p(x, k) from "c"\nminimize error', data=data)
    assert task.observations[0].edges.fractions() == [shortest(*pair) for pair in pairwise(values)]


def test_evaluate_sees_the_values_between_the_edges_and_warns_of_its_files(tmp_path):
    from decidsl.apps.cli.commands.evaluate import evaluate

    text = 'states: well, ill\nobservations: bins between\nsamples p(x | k) from "c"\nminimize error(well)'
    rule = workbook(notes=[["About"]], rule=[["x", "decision"], ["<1351", "well"], [">=1351", "ill"]])
    for name, content in {"s": text, "c": CLEAN, "new": CLEAN + "Total,15901.25\n", "rule": rule}.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    spec = decidsl.load(tmp_path / "s")
    assert [spec.evaluate(f"if x > {x} then ill else well").objective for x in (1350, 1350.25)] == [
        F(1, 2),
        0,
    ]
    run = CliRunner().invoke(
        evaluate, [*(str(tmp_path / n) for n in ("s", "rule")), "--data", f"{tmp_path}/new"]
    )
    assert run.stderr.count("holds totals") == 1
