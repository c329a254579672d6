import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from archscan.model.errors import UsageError
from archscan.pipeline.study import study
from archscan.report.study import render_study
from archscan.report.study.plots import write_plots

FORMATS = ["text", "json", "csv", "markdown", "latex", "html"]
SAVED = Path(__file__).parents[1] / "fixtures" / "study-1.json"
TABLE4 = Path(__file__).parents[2] / "samples" / "doc2harness-table4.csv"
FLAGS = ("--outcome", "pass_rate_pct", "--control", "code_lines")


def test_the_command_leads_with_conclusions(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    done = cli("study", TABLE4, *FLAGS)
    assert (done.returncode, done.stderr, done.stdout.split("\n\n")[1][:11]) == (0, "", "Conclusions")
    assert re.search(r"modules +\+0.1927 +-0.4724 .* 0.0477 +0.0955 +-0.5503 to -0.3404", done.stdout)


def test_bad_use_is_one_line_and_loses_nothing(here, write):
    done = here("study", TABLE4, "--outcome", "pass_rate_pct")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "archscan: no column 'loc' to control for. Give --control code_lines, or --control none.\n"
    table = write("table.csv", TABLE4.read_bytes())
    assert "would be overwritten" in here("study", table, *FLAGS, "-o", table).stderr
    assert table.read_bytes() == TABLE4.read_bytes()


def test_what_a_csv_cannot_say_goes_to_stderr(here, write):
    table = write("t.csv", "candidate,loc,pass_rate\na,1,0.5\nb,2,\n")
    done = here("study", table, "--format", "csv")
    assert done.stdout == "candidate,group,pass_rate,loc\na,,0.5,1\n"
    assert "b is missing" in done.stderr
    assert "--category" not in done.stderr
    table = write("t.csv", "candidate,loc,pass_rate,paths\na,1,0.5,0.2\nb,2,0.6,0.9\n")
    assert "--category" in here("study", table, "--category", "paths", "--format", "csv").stderr


def test_every_flag_reaches_the_study(here, write):
    table = write("t.csv", "dir;m;x;loc;paths;pass_rate\na;1;1.000;1;5;0,5\nb;2;2;2;9;60\n")
    flags = ["--candidate", "dir", "--group", "m", "--metric", "x", "--category", "paths", "--control", "none"]
    flags += ["--rate-scale", "percent", "--decimal", "point", "--where", "m=1", "--about", "k=v", "-f", "json"]
    options = {"candidate": "dir", "group": "m", "metrics": "x", "categories": "paths", "control": "none"}
    expected = study(table, **options, rate_scale="percent", decimal="point", where="m=1", about={"k": "v"})
    assert here("study", table, *flags).stdout == expected.to_json()
    assert "--scoring cannot be 'gate'. Did you mean 'gated'?" in here("study", table, "--scoring", "gate").stderr


@pytest.mark.parametrize("width", [60, 80, 100])
def test_text_fits_the_terminal(table4, width):
    text = render_study(table4, "text", width=width)
    assert max(map(len, text.splitlines())) <= width
    assert "partial r" in text


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_saved_study_renders_as_the_fresh_one(leaderboard, write, output_format):
    saved = study(write("study.json", leaderboard.to_json().encode("utf-16")))
    assert render_study(saved, output_format) == render_study(leaderboard, output_format)


@pytest.mark.parametrize("output_format", FORMATS)
def test_the_first_saved_format_still_opens(output_format):
    saved = study(SAVED)
    assert (saved.n, saved.groups, saved.cases.rule) == (12, 6, "gated")
    assert "model-5" in render_study(saved, output_format)


def test_a_saved_study_is_not_analysed_again(write):
    document = json.loads(SAVED.read_text(encoding="utf-8"))
    assert study(write("s.json", json.dumps(document | {"summary": ["As saved."]}))).summary == ("As saved.",)
    with pytest.raises(UsageError, match="only shown again"):
        study(SAVED, control="modules")
    with pytest.raises(UsageError, match=r"archscan\.study/2.*Upgrade"):
        study(write("s.json", json.dumps(document | {"schema": "archscan.study/2"})))
    with pytest.raises(UsageError, match="not valid JSON"):
        study(write("s.json", json.dumps(document)[:-1] + ",}"))
    with pytest.raises(UsageError, match="not test results"):
        study(TABLE4, scores=SAVED)
    with pytest.raises(UsageError, match="damaged"):
        study(write("s.json", json.dumps(document | {"rows": [{}]})))


def test_the_exported_table_gives_the_same_analysis(table4, hostile, write):
    again = study(write("t.csv", render_study(table4, "csv")), outcome="pass_rate_pct", control="code_lines")
    assert again.associations == table4.associations
    names = [row["candidate"] for row in study(write("t.csv", render_study(hostile, "csv"))).rows]
    assert "=1+1" in names


def test_names_stay_text(hostile):
    cells = [cell for row in csv.reader(io.StringIO(render_study(hostile, "csv"))) for cell in row]
    assert "'=1+1" in cells
    assert "=1+1" not in cells
    page = MarkdownIt("commonmark").enable("table").render(render_study(hostile, "markdown"))
    assert set(re.findall(r"<(\w+)", page)) <= {
        "h1",
        "h2",
        "p",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "<td>&lt;u&gt;$a$|m</td>" in page
    latex = render_study(hostile, "latex")
    assert r"\textless{}u\textgreater{}\$a\$\textbar{}m & " in latex
    assert not any("\x07" in render_study(hostile, each) for each in FORMATS)


def test_plots_come_in_three_formats_with_names_as_text(hostile, tmp_path):
    assert write_plots(hostile, tmp_path / "plots") == []
    files = {path.name: path.read_bytes() for path in (tmp_path / "plots").iterdir()}
    stems = ("forest", "categories", "scatter-loc", "scatter-u-a-m")
    assert set(files) == {f"{stem}.{suffix}" for stem in stems for suffix in ("svg", "pdf", "png")}
    assert (files["forest.pdf"][:4], files["forest.png"][1:4]) == (b"%PDF", b"PNG")
    texts = set(ElementTree.fromstring(files["scatter-u-a-m.svg"]).itertext())
    assert {"<u>$a$|m", "</script><b>", "_a\\x07&~#"} <= texts


def test_the_partial_plot_shows_the_partial_correlation(table4):
    from scipy.stats import linregress

    from archscan.report.study.points import panels

    modules = next(entry for entry in table4.associations if entry.metric == "modules")
    for panel, r in zip(panels(table4, modules), (modules.r, modules.partial_r), strict=True):
        fit = linregress(panel.x, panel.y)
        assert (fit.rvalue, fit.intercept, fit.slope) == pytest.approx((r, *panel.line), abs=1e-4)


def test_no_report_shows_a_local_folder(builds, write, tmp_path):
    (builds[0] / "b3/m0.py").unlink()
    write("builds/notes.json", "{}")
    groups = write("more/results.csv", "Groups\nname,model\nb1,m\nb2,m\n")
    result = study(builds[0], scores=[builds[1], groups])
    assert list(result.provenance.files) == ["more/results.csv", "results.csv"]
    assert (len(result.notes), len(result.missing)) == (3, 1)
    assert not any(tmp_path.name in render_study(result, each) for each in FORMATS)
