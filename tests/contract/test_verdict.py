import json
import os
import shutil

import pytest

from archscan.pipeline.lint import lint
from tests.contract.candidate import BREAKAGES, COMMANDS, HARMLESS, SESSION, UNDECIDED, changed, importing

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs run bits and bash")
BROKEN = {name: (check, changes) for check, cases in BREAKAGES.items() for name, changes in cases.items()}


@pytest.fixture
def build(make_tree):
    def make(changes):
        root = make_tree(changed(changes))
        for script in root.glob("run_agent.sh"):
            script.chmod(0o755)
        return root

    return make


def judge(root, **options):
    return lint(root, profile="doc2harness", cache=False, **{"select": "contract-*"} | options)


def deciding(gate):
    return {check.name: check.verdict for check in gate.checks if check.verdict != "accept"}


@pytest.mark.parametrize(("check", "changes"), BROKEN.values(), ids=list(BROKEN))
def test_a_breakage_is_rejected_by_its_own_check(build, check, changes):
    gate = judge(build(changes)).gate
    assert (gate.verdict, deciding(gate)) == ("reject", {check: "reject"})


@pytest.mark.parametrize("changes", HARMLESS.values(), ids=list(HARMLESS))
def test_a_harmless_change_is_accepted(build, changes):
    gate = judge(build(changes)).gate
    assert (gate.verdict, [f.message for check in gate.checks for f in check.findings]) == ("accept", [])


@pytest.mark.parametrize("changes", UNDECIDED.values(), ids=list(UNDECIDED))
def test_what_cannot_be_followed_is_unknown(build, changes):
    assert judge(build(changes)).gate.verdict == "unknown"


def test_a_failure_shows_its_line_and_the_way_there(build):
    (finding,) = (f for f in judge(build(BROKEN["a renamed helper"][1])).findings if f.severity == "error")
    assert (finding.path, finding.line, finding.source) == (SESSION, 13, "self.reset()")
    assert finding.message.startswith("create_session() fails with AttributeError: Session has no attribute reset")
    assert [(site.path, site.line) for site in finding.evidence] == [("src/yuyao/agent_api.py", 5)]


def test_nothing_that_quiets_a_finding_changes_the_verdict(build, tmp_path):
    root = build(importing("import rich  # archscan: ignore[contract-session]"))
    baseline = tmp_path / "baseline.json"
    for options in (
        {},
        {"select": "stub"},
        {"ignore": "contract-*"},
        {"write_baseline": baseline},
        {"exclude": [SESSION]},
    ):
        report = judge(root, **options)
        assert (report.failed, deciding(report.gate)) == (False, {"session": "reject"})


def test_adding_a_command_does_not_raise_the_others_anew(build, tmp_path):
    baseline = tmp_path / "baseline.json"
    judge(build({COMMANDS: ("'/undo', '/redo', '/rewind', ", "")}), write_baseline=baseline)
    report = judge(build({COMMANDS: ("'/undo', '/redo', ", "")}), baseline=baseline)
    assert (report.findings, report.gate.missing_commands) == ((), ("/undo", "/redo"))


def test_text_ends_with_the_verdict_and_json_has_each_check(build, here):
    root = build({COMMANDS: ("'/undo', ", "")})
    assert here("lint", root, "--profile", "doc2harness").stdout.endswith("\nDoc2Harness gate: reject (commands).\n")
    gate = json.loads(here("lint", root, "--profile", "doc2harness", "--format", "json").stdout)["gate"]
    assert (gate["verdict"], gate["missing_commands"]) == ("reject", ["/undo"])
    assert [check["name"] for check in gate["checks"] if check["findings"]] == ["commands"]
