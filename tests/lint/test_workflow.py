import json
import runpy
import shutil
from pathlib import Path

import pytest

from archscan.model.errors import UsageError
from archscan.report.lint.reference import explanation, metric_entries, rule_entries
from archscan.report.lint.sarif import sarif

REPOSITORY = Path(__file__).parents[2]
SOURCE = "def undo(session):\n    pass  # TODO\n\n\ndef load(path):\n    undo(path)\n    return open(path).read()\n"
TREE = {"a.py": SOURCE}


def rules_of(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize(
    ("settings", "options", "rules"),
    [
        ("", {}, ["stub", "missing-encoding"]),
        ("", {"select": ["missing-*"]}, ["missing-encoding"]),
        ("", {"ignore": "stub, import-cycle"}, ["missing-encoding"]),
        ('ignore = ["stub"]', {}, ["missing-encoding"]),
        ('ignore = ["stub"]', {"select": "stub"}, ["stub"]),
        ('select = ["stub"]', {"ignore": "stub"}, []),
    ],
)
def test_choosing_rules(lint, settings, options, rules):
    assert rules_of(lint(TREE | {"archscan.toml": f"[lint]\n{settings}"}, **options).findings) == rules


def test_a_plain_scan_obeys_settings_and_comments(scan):
    files = {"a.py": SOURCE + "def redo(): pass  # archscan: ignore", "archscan.toml": '[lint]\nignore = ["missing-*"]'}
    assert [(finding.rule, finding.line) for finding in scan(files).findings] == [("stub", 1)]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ((), 1, ""),
        (("--ignore", "stub"), 0, ""),
        (("--ignore", "stub", "--fail-on", "warning"), 1, ""),
        (("--ignore", "stub", "--fail-on", "note"), 1, ""),
        (("--fail-on", "never"), 0, ""),
        (("--select", "stubs"), 2, "--select names an unknown rule, 'stubs'. Did you mean 'stub'?"),
        (("--select", "contract-*"), 2, "Add --profile"),
        (("--fail-on", "warnings"), 2, "Did you mean 'warning'?"),
    ],
)
def test_exit_codes(cli, make_tree, arguments, code, said):
    done = cli("lint", make_tree(TREE), *arguments)
    assert done.returncode == code
    assert said in done.stderr


def test_inline_suppression(check):
    source = """
        open("a")  # archscan: ignore[missing-encoding]
        open("a")  # noqa  # archscan: ignore[stub, missing-encoding] the locale is meant
        open("a") <-
        # archscan: ignore
        open("a")
        open("a")  # archscan: ignore[stub] <-
        open("# archscan: ignore") <-
    """
    check("missing-encoding", {"a.py": source, "b.py": "open('a')\n# archscan: ignore-file[missing-encoding]"})


def test_a_comment_above_reaches_through_decorators(check):
    python = "# archscan: ignore[stub]\n@command\ndef undo(): pass\ndef redo(): pass <-"
    check("stub", {"a.py": python, "b.ts": "// archscan: ignore[stub]\nfunction undo() {}\nfunction redo() {} <-"})


def test_a_misspelt_suppression_is_reported(check):
    (finding,) = check("bad-suppression", "x = 1  # archscan: ignore[stubb] <-\ny = 1  # archscan: ignore[stub]")
    assert finding.remedy == "Did you mean 'stub'?"


def test_a_baseline_survives_moved_lines_and_shows_what_is_new(lint, tmp_path):
    saved = tmp_path / "baseline.json"
    assert not lint(TREE, write_baseline=saved).failed
    moved = "import os\n\n\ndef other(path):\n    return open(path).read()\n\n\n" + SOURCE.replace("path)", " path )")
    report = lint({"a.py": moved}, baseline=saved)
    assert [(finding.rule, finding.line) for finding in report.findings] == [("missing-encoding", 5)]
    assert (rules_of(report.baselined), report.failed) == (["stub", "missing-encoding"], False)


def test_an_entry_excuses_one_finding(lint, tmp_path):
    lint({"a.py": "open('a')"}, write_baseline=tmp_path / "b.json")
    assert len(lint({"a.py": "open('a')\nopen('a')"}, baseline=tmp_path / "b.json").findings) == 1


def test_writing_for_some_rules_keeps_the_others(lint, tmp_path):
    saved = tmp_path / "baseline.json"
    lint(TREE, write_baseline=saved)
    lint(TREE, write_baseline=saved, select="stub")
    assert lint(TREE, baseline=saved).findings == ()


def test_a_baseline_in_the_first_format_still_matches(lint, make_tree):
    root = make_tree({"archscan.toml": '[lint]\nbaseline = "accepted.json"'})
    shutil.copy(REPOSITORY / "tests/fixtures/baseline-1.json", root / "accepted.json")
    assert rules_of(lint(TREE).baselined) == ["stub", "missing-encoding"]
    assert lint({"a.py": "x = 1"}).notes == (
        "2 findings in the baseline no longer found; --write-baseline drops them.",
    )


def test_a_saved_report_serves_as_a_baseline(lint, tmp_path):
    (tmp_path / "report.json").write_text(lint(TREE).to_json(), encoding="utf-16")
    assert lint(TREE, baseline=tmp_path / "report.json").findings == ()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "no such baseline"),
        ('{"schema": "archscan.baseline/1", "findi', "not valid JSON.*--write-baseline"),
        ('{"schema": "archscan.baseline/1", "findings": [{"rule": 1}]}', "damaged.*--write-baseline"),
        ('{"schema": "archscan.baseline/2"}', "Upgrade archscan"),
        ("[]", "not a saved baseline"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(lint, tmp_path, content, said):
    saved = tmp_path / "baseline.json"
    if content is not None:
        saved.write_text(content, encoding="utf-8")
        with pytest.raises(UsageError, match="not replaced"):
            lint(TREE, write_baseline=saved)
        assert saved.read_text(encoding="utf-8") == content
    with pytest.raises(UsageError, match=said):
        lint(TREE, baseline=saved)


def test_text_ranks_and_folds_while_json_holds_everything(cli, make_tree):
    root = make_tree({"a.py": "open('a', 'w').write(input().reply)\n" * 30 + "def cmd_undo(): pass"})
    text = cli("lint", root).stdout
    assert text.index("error stub") < text.index("warning missing-encoding (30)")
    assert (text.count("a.py:"), "and 28 more in 1 file" in text) == (3, True)
    assert cli("lint", root, "--all").stdout.count("a.py:") == 31
    report = json.loads(cli("lint", root, "--format", "json").stdout)
    assert (report["schema"], len(report["findings"])) == ("archscan.lint/1", 31)


def test_sarif_locates_each_finding_from_the_current_folder(cli, make_tree):
    root = make_tree({"a b.py": SOURCE + "def redo(): pass  # archscan: ignore[stub]"})
    cli("lint", root.name, "-o", "out.sarif", cwd=root.parent)
    log = json.loads((root.parent / "out.sarif").read_text(encoding="utf-8"))
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0"
    assert [(rules[r["ruleIndex"]]["id"], r["ruleId"], r["level"]) for r in run["results"]] == [
        ("stub", "stub", "error"),
        ("missing-encoding", "missing-encoding", "warning"),
    ]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "candidate/a%20b.py"},
        "region": {"startLine": 7},
    }


def test_a_file_name_cannot_forge_an_annotation_or_steer_the_terminal(cli, make_tree):
    root = make_tree({"a,b%\n::error::\x1b.py": "def cmd_undo(): pass"})
    assert cli("lint", root, "-f", "github").stdout == (
        "::error file=a%2Cb%25%0A%3A%3Aerror%3A%3A\\x1b.py,line=1,title=stub::"
        "cmd_undo() has an empty body%0AWrite it, or remove it with whatever offers it.\n"
    )
    assert "\x1b" not in cli("lint", root).stdout


def test_sarif_holds_what_github_reads(lint, tmp_path):
    def results(files, **options):
        return json.loads(sarif(lint(files, **options), "src/"))["runs"][0]["results"]

    cycle = {"a.py": "import b", "b.py": "import a"}
    (first,) = results(cycle, select="import-cycle")
    (moved,) = results(cycle | {"a.py": "\n# Moved.\nimport b"}, select="import-cycle")
    assert first["message"]["text"].endswith("\n[src/b.py:1](1): imports a.py")
    assert [place["id"] for place in first["relatedLocations"]] == [1]
    hashes = {result["partialFingerprints"]["primaryLocationLineHash"] for result in (first, moved)}
    assert len(hashes) == 1
    lint(cycle, write_baseline=tmp_path / "baseline.json")
    assert results(cycle, baseline=tmp_path / "baseline.json") == []


def test_explain(cli):
    listing = cli("explain").stdout
    assert all(f"  {entry.name} " in listing for entry in (*rule_entries(), *metric_entries()))
    assert "At most 2000 lines" in explanation("unfinished", 200)
    assert explanation("Propagation-Cost", 80).startswith("propagation_cost (metric: ")
    done = cli("explain", "weak-path")
    assert (done.returncode, "Did you mean 'weak-path-check'?" in done.stderr) == (2, True)


def test_the_reference_pages_are_current():
    for name, text in runpy.run_path(str(REPOSITORY / "tools/reference.py"))["pages"]().items():
        assert (REPOSITORY / "docs" / name).read_text(encoding="utf-8") == text, "Run python tools/reference.py"
