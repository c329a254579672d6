"""Files as people save them give the same rates; what is ambiguous names its row and its flag."""

import io
import json
import zipfile

import openpyxl
import pytest

from archscan.model.errors import UsageError
from archscan.pipeline.study import study

CLEAN = "candidate,pass_rate\na,0.5305\nb,0.25\nc,1\n"
RATES = {"a": 0.5305, "b": 0.25, "c": 1}
RECORDS = [{"candidate": name, "pass_rate": rate} for name, rate in RATES.items()]


def workbook(sheets, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(sheet)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


SHEET = [["candidate", "pass_rate"], *map(list, RATES.items())]
SAME = {
    "bom": ("s.csv", CLEAN.encode("utf-8-sig")),
    "control character": ("s.csv", ("Résultats\x07\n" + CLEAN).encode()),
    "utf-16": ("s.csv", CLEAN.encode("utf-16")),
    "utf-16 without a mark": ("s.txt", CLEAN.replace(",", "\t").encode("utf-16-le")),
    "gbk": ("s.csv", "测试结果\n名称,通过率\na,53.05％\nb,25％\nc,100％\n".encode("gbk")),
    "old mac line ends": ("s.csv", CLEAN.replace("\n", "\r")),
    "decimal commas": ("s.csv", "candidate;pass_rate\na;0,5305\nb;0,25\nc;1\n"),
    "sep line": ("s.csv", "sep=;\ncandidate;pass_rate\na;53,05 %\nb;25 %\nc;100 %\n"),
    "out of 100": ("s.csv", "candidate,pass_rate\na,53.05\nb,25\nc,100\n"),
    "one percent sign": ("s.csv", CLEAN.replace("0.5305", "53.05%")),
    "with a deviation": ("s.csv", "candidate,pass_rate\na,53.05 ± 0.25\nb,25 +/- 1\nc,100±0%\n"),
    "header words": ("s.csv", " Candidate , Pass Rate (%)\na,53.05\nb,25\nc,100\n"),
    "title, blanks, total": ("s.csv", "Results, May\n\n" + CLEAN.replace("\nb", "\n,\n\nb") + "Average,0.59\n"),
    "joined files": ("s.csv", CLEAN.replace("\nb", "\ncandidate,pass_rate\nb")),
    "pandas index": ("s.csv", ",candidate,pass_rate\n0,a,0.5305\n1,b,0.25\n2,c,1\n"),
    "markdown": ("s.md", "| candidate | pass_rate |\n|---|--:|\n| a | .5305 |\n| b | 2.5e-1 |\n| c | 1 |\n"),
    "counts": ("s.csv", "name,passed,total\na,5305,10000\nb,1,4\nc,3,3\n"),
    "passed and failed": ("s.csv", "name,passed,failed\na,5305,4695\nb,1,3\nc,3,0\n"),
    "counts by category": ("s.csv", "name,category,passed,total\na,x,5305,10000\nb,x,1,1\nb,y,0,3\nc,y,3,3\n"),
    "json": ("s.json", json.dumps(RECORDS)),
    "json wrapped": ("s.json", json.dumps({"name": "run 1", "results": RECORDS})),
    "json by name": ("s.json", json.dumps(RATES)),
    "json objects by name": ("s.json", json.dumps({name: {"passRate": rate} for name, rate in RATES.items()})),
    "json by column": ("s.json", json.dumps({"pass_rate": RATES})),
    "json split": ("s.json", json.dumps({"columns": SHEET[0], "data": SHEET[1:]})),
    "json lines": ("s.jsonl", "\n\n".join(map(json.dumps, RECORDS)).encode("utf-16")),
    "xlsx": ("s.xlsx", workbook({"Read me": [["Made in May"]], "Data": [["Title"], [], *SHEET]})),
    "xlsx percentages": (
        "s.xlsx",
        workbook({"Data": SHEET}, lambda sheet: [setattr(cell, "number_format", "0%") for cell in sheet["B"]]),
    ),
}


@pytest.mark.parametrize(("name", "content"), SAME.values(), ids=list(SAME))
def test_same_rates(scored, name, content):
    result = scored(content, name)
    assert {row["candidate"]: row["pass_rate"] for row in result.rows} == RATES
    assert [entry.metric for entry in result.associations] == ["loc"]
    assert result.unmatched.scores == ()


REFUSED = {
    "duplicate name": (CLEAN + "a,0.5305\n", r"row 5: 'a' appears again.*row 2.*--duplicates"),
    "above 100": (CLEAN.replace("0.25", "125"), r"row 3: 125 .*--rate-scale raw"),
    "negative": (CLEAN.replace("0.25", "-0.25"), r"row 3: -0.25 .*not a rate"),
    "mixed scales": (CLEAN.replace("c,1", "c,25"), r"row 4: .*mixed.*--rate-scale"),
    "two outcomes": ("name,score,accuracy\na,1,0\n", r"'score' and 'accuracy'.*--outcome"),
    "rate against counts": ("name,pass_rate,passed,total\na,0.5,1,2\nb,0.9,1,2\n", r"row 3: .*disagree.*--outcome"),
    "two verdicts": ("name,case,result,status\na,x,pass,fail\n", r"row 2: .*'result' and 'status'.*--outcome"),
    "no outcome": ("name,cost\na,3\n", r"no pass rate.*--outcome"),
    "more passes than cases": ("name,passed,total\na,5,4\n", r"row 2: 5 passed out of 4"),
    "thousands or decimals": ('name,pass_rate,cost\na,1,"1,234"\n', r"row 2: '1,234' .*1.234 or 1234.*--decimal"),
    "word for a number": (CLEAN.replace("0.25", "about 0.25"), r"row 3: 'about 0.25' in column 'pass_rate'"),
    "infinity": (CLEAN.replace("0.25", "1e999"), r"row 3: .*not a number"),
    "unquoted decimal comma": (CLEAN.replace("0.25", "0,25"), r"row 3: 3 cells under 2"),
    "open quote": (CLEAN.replace("b,", '"b,'), r"row 3: .*never closed"),
    "units row": (CLEAN.replace("\na", "\n,(share)\na"), r"row 2: .*names no candidate.*delete the row"),
    "rows as lists": (json.dumps(SHEET), r"entry 1: not an object"),
    "no name": (CLEAN + ",0.5\n", r"row 5: .*names no candidate"),
    "repeated column": ("name,pass_rate,Pass Rate\na,1,0\n", r"2 columns called 'pass_rate'"),
    "repeated key": ('{"a": 0.5, "a": 0.6}', r"'a' appears twice"),
    "unknown verdict": ("name,case,outcome\na,x,pass\na,y,maybe\n", r"row 3: 'maybe'"),
    "duplicate case": ("name,case,outcome\na,x,pass\na,x,fail\n", r"row 3: the case 'x' .*--duplicates last"),
    "two sheets": (workbook({"May": SHEET, "June": SHEET}), r"'May', 'June'.*--sheet"),
    "cut workbook": (workbook({"May": SHEET})[:900], r"not a readable xlsx"),
    "cut json": ('[{"candidate": "a"', r"not valid JSON"),
    "deep json": ("[" * 100_000, r"not valid JSON"),
    "xml entities": ('<!DOCTYPE x [<!ENTITY a "b">]><testsuite>&a;</testsuite>', r"entities"),
    "other xml": ("<project><name/></project>", r"not JUnit"),
    "empty": ("\n", r"empty"),
    "header only": ("candidate,pass_rate\n", r"no rows below the header"),
    "nobody matches": ("candidate,pass_rate\nA,1\n", r"no result matches.*'A' meant to be 'a'"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(scored, content, message):
    with pytest.raises(UsageError, match=message):
        scored(content)


SETTLED = {
    "duplicates last": (CLEAN + "a,0.1\n", {"duplicates": "last"}, 0.1),
    "duplicates mean": (CLEAN + "a,0.4695\n", {"duplicates": "mean"}, 0.5),
    "percent": ("name,pass_rate\na,0.5\nb,25\n", {"rate_scale": "percent"}, 0.005),
    "raw": ("name,pass_rate\na,125\n", {"rate_scale": "raw"}, 125),
    "decimal point": ('name,passed,total\na,500,"1,000"\n', {"decimal": "point"}, 0.5),
    "decimal comma": ("name;passed;total\na;500;1.000\n", {"decimal": "comma"}, 0.5),
    "verdict column": ("name,case,result,status\na,x,pass,fail\n", {"outcome": "status"}, 0),
    "name column": ("name,dir,pass_rate\nfirst,a,0.3\n", {"candidate": "dir"}, 0.3),
    "sheet": (workbook({"May": SHEET, "June": [SHEET[0], ["a", 0.7]]}), {"sheet": "June"}, 0.7),
}


@pytest.mark.parametrize(("content", "flags", "expected"), SETTLED.values(), ids=list(SETTLED))
def test_the_flag_settles_it(rates, content, flags, expected):
    assert rates(content, **flags)["a"] == expected


@pytest.mark.parametrize(
    "text",
    [
        'name,pass_rate,loc\na,0.5,"7,964"\n',
        "name;pass_rate;loc\na;0,5;7.964\n",
        "name,case,outcome,loc\na,x,pass,7964\na,y,pass,7 964\n",
        "name;case;outcome;loc;seconds\na;x;pass;7.964;0,5\na;y;pass;7.964;0,7\n",
        "name;pass_rate;loc\na;1;7\u202f964\n",
    ],
)
def test_the_rest_of_the_table_settles_a_thousands_mark(write, text):
    assert study(write("t.csv", text)).rows[0]["loc"] == 7964


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("模型甲", "gbk"),
        ("Müller", "cp1252"),
        ("通义千问", "gbk"),
        ("Модель", "cp1251"),
        ("モデルのテスト結果", "cp932"),
    ],
)
def test_names_survive_their_encoding(write, name, encoding):
    result = study(write("t.csv", f"candidate,pass_rate,loc\n{name},0.5,9\nb,1,3\n".encode(encoding)))
    assert name in [row["candidate"] for row in result.rows]


def test_a_guessed_encoding_is_named_and_can_be_overruled(write):
    path = write("t.csv", "candidate,pass_rate,loc\n通义千问,0.5,9\nb,1,3\n".encode("gbk"))
    assert "give --encoding" in study(path).notes[0]
    path = write("t.csv", "candidate,pass_rate,loc\n智譜清言,0.5,9\nb,1,3\n".encode("gbk"))
    assert study(path, encoding="gbk").rows[1]["candidate"] == "智譜清言"
    assert study(write("u.csv", "candidate,pass_rate,loc\né,1,3\n"), encoding="gbk").rows[0]["candidate"] == "é"


@pytest.mark.parametrize("others", [0, 12])
@pytest.mark.parametrize("name", "甲乙版啊聪促")
def test_one_chinese_character_does_not_show_its_encoding(write, name, others):
    rows = "".join(f"build-{number},0.4,3\n" for number in range(others))
    path = write("t.csv", f"candidate,pass_rate,loc\n{name},0.5,9\n{rows}".encode("gbk"))
    with pytest.raises(UsageError, match=r"not UTF-8, and its text could be \w+ or .*--encoding"):
        study(path)
    assert study(path, encoding="gbk").rows[-1]["candidate"] == name


@pytest.mark.parametrize(
    "text",
    [
        "name\tscore\tloc\na\t7.964\t1\nb\t812\t2\n",
        "name\tscore\tloc\tcost\tversion\na\t7.964\t1\t0,5\t1.2\n",
        'name,score,loc,cost,version\na,7.964,1,"0,5",1.2\n',
        "name;score;loc;version\na;7.964;1;1.2\n",
    ],
)
def test_a_point_is_no_decimal_mark_where_commas_may_be(write, text):
    with pytest.raises(UsageError, match=r"row 2: '7.964' in column 'score' can mean 7.964 or 7964.*--decimal"):
        study(write("t.csv", text), outcome="score")
    assert study(write("t.csv", text), outcome="score", decimal="comma").rows[0]["score"] == 7964


@pytest.mark.parametrize("text", ["name,score,loc\na,7.964,1\n", "name\tscore\tloc\na\t7.964\t1\nb\t0.5\t2\n"])
def test_a_point_is_the_decimal_mark_elsewhere(write, text):
    assert study(write("t.csv", text), outcome="score").rows[0]["score"] == 7.964


BAD_CONTROLS = {
    "the only cell": ("name,pass_rate,loc\na,1,about 3\n", "row 2: 'about 3' in column 'loc' is not a number"),
    "one of a candidate's cases": ("name,case,outcome,loc\na,x,pass,3\na,y,pass,3?\n", r"row 3: '3\?' in column 'loc'"),
    "cases that disagree": (
        "name,case,outcome,loc\na,x,pass,3\na,y,pass,4\n",
        "row 3: column 'loc' .*differs from row 2",
    ),
}


@pytest.mark.parametrize("control", [None, "loc"])
@pytest.mark.parametrize(("text", "message"), BAD_CONTROLS.values(), ids=list(BAD_CONTROLS))
def test_a_bad_cell_of_a_control_is_named(write, text, message, control):
    with pytest.raises(UsageError, match=message):
        study(write("t.csv", text), control=control)


def test_a_model_merged_over_its_builds(scored):
    rows = [["model", "candidate", "pass_rate"], ["m1", "a", 0.1], [None, "b", 0.2], ["m2", "c", 0.3]]
    result = scored(workbook({"Data": rows}, lambda sheet: sheet.merge_cells("A2:A3")), "s.xlsx")
    assert [row["group"] for row in result.rows] == ["m1", "m1", "m2"]


def test_no_row_is_dropped_silently(write):
    metrics = write("m.csv", "candidate,loc\nbuild-1,1\nbuild-2,2\nother,3\n")
    result = study(metrics, scores=write("s.csv", "name,pass_rate\nbuild-1,1\nBuild_2,1\nother,n/a\nzzz,0\nTotal,2\n"))
    assert result.unmatched.to_dict() == {"candidates": ["build-2"], "scores": ["Build_2", "zzz"]}
    assert result.near_misses == {"Build_2": "build-2"}
    assert [(each.candidate, "row 4" in each.reason) for each in result.missing] == [("other", True)]
    assert any("row 6: Total was skipped" in note for note in result.notes)


def test_the_outcomes_own_columns_are_no_metrics(scored):
    result = scored("name,pass_rate,pass_rate_sd,passed,total,cost,benchmark_version\na,.5,.1,1,2,3,1.2\n")
    assert {entry.metric for entry in result.associations} == {"loc", "cost"}
    assert result.provenance.about == {"benchmark_version": "1.2"}


def test_a_model_column_alone_names_builds_only_if_repeats_are_the_rule(write):
    builds = study(write("t.csv", "model,pass_rate,loc\nm,0.1,1\nm,0.2,2\nn,0.3,3\nn,0.4,5\n"))
    assert (builds.n, builds.groups) == (4, 2)
    slip = write("t.csv", "model,pass_rate,loc\nm,0.1,1\nn,0.2,2\no,0.3,3\nm,0.4,5\n")
    with pytest.raises(UsageError, match=r"row 5: 'm' appears again.*--group"):
        study(slip)
    assert study(slip, group="model").groups == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"outcome": "pass_rat"}, r"--outcome: .*Did you mean 'pass_rate'"),
        ({"control": "lok"}, r"--control: .*Did you mean 'loc'"),
        ({"group": "team"}, r"--group: there is no column 'team'"),
        ({"metrics": "x*"}, r"--metric: .*'x\*'"),
        ({"categories": "paths"}, r"--category: .*'paths'"),
        ({"outcome": "loc"}, r"both the outcome and a control"),
        ({"scoring": "best"}, r"'best'"),
    ],
)
def test_flags_that_name_nothing(scored, flags, message):
    with pytest.raises(UsageError, match=message):
        scored(CLEAN, **flags)


def test_the_size_limit_counts_what_a_workbook_unpacks_to(rates, write):
    config = write("limits.toml", "[limits]\nmax-score-file-mb = 1\n")
    padded = CLEAN + "\n" * 1_000_000
    packed = workbook({"Data": SHEET, "Log": [[f"{row}" + "x" * 30_000] for row in range(40)]})
    for content in (padded, packed):
        with pytest.raises(UsageError, match=r"limit of 1 MB.*max-score-file-mb"):
            rates(content, config=config)
    assert rates(packed) == rates(CLEAN, config=config) == RATES


def formulas(stored, *, recalculate):
    """Rates that are formulas, with these stored results."""
    rows = [["candidate", "pass_rate"], *([name, f"={index}/4"] for index, name in enumerate("abc"))]
    source, content = zipfile.ZipFile(io.BytesIO(workbook({"Data": rows}))), io.BytesIO()
    with zipfile.ZipFile(content, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode().replace("<v></v>", "<v/>").replace("<v />", "<v/>")
            for value in stored:
                text = text.replace("<v/>", f"<v>{value}</v>", 1)
            target.writestr(name, text if recalculate else text.replace('fullCalcOnLoad="1"', ""))
    return content.getvalue()


@pytest.mark.parametrize("stored", [[], [0, 0, 0]], ids=["openpyxl", "XlsxWriter"])
def test_a_formula_that_was_never_calculated_is_refused(rates, stored):
    with pytest.raises(UsageError, match=r"cell B2: the formula in column 'pass_rate' was never calculated"):
        rates(formulas(stored, recalculate=True))


def test_calculated_formulas_and_those_in_a_total_are_no_error(rates):
    assert rates(formulas([0, 0, 0], recalculate=False)) == {"a": 0, "b": 0, "c": 0}
    assert rates(formulas([0, 0.25, 0.5], recalculate=True)) == {"a": 0, "b": 0.25, "c": 0.5}
    assert rates(workbook({"Data": [*SHEET, ["Mean", "=AVERAGE(B2:B4)"]]})) == RATES


@pytest.mark.parametrize(("number_format", "rate"), [('0.0"%"', 0.008), ("0.0\\%", 0.008), ("0.0%", 0.8)])
def test_a_literal_percent_sign_scales_nothing(rates, number_format, rate):
    content = workbook(
        {"Data": [SHEET[0], ["a", 0.8]]}, lambda sheet: setattr(sheet["B2"], "number_format", number_format)
    )
    assert rates(content) == {"a": rate}
