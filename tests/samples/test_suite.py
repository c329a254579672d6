import csv
import shutil
import subprocess
import sys
from http import HTTPStatus
from pathlib import Path

import pytest

from samples.suite.cases import CASES
from samples.suite.mock_model import WINDOW_CHARS, ScriptedModel

ROOT = Path(__file__).parents[2]
HARNESSES = ROOT / "samples" / "harnesses"


def run_suite(*arguments):
    command = [sys.executable, "-m", "samples.suite", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")


def failures(folder):
    rows = list(csv.DictReader(run_suite(folder).stdout.splitlines()))
    assert len(rows) == len(CASES)
    return {row["case"] for row in rows if row["outcome"] == "FAIL"}


def test_saved_results_are_what_the_suite_gives(tmp_path):
    done = run_suite(HARNESSES, "-o", tmp_path / "results.csv")
    assert (done.returncode, done.stderr) == (0, "")
    saved = (ROOT / "samples" / "results.csv").read_text(encoding="utf-8")
    assert (tmp_path / "results.csv").read_text(encoding="utf-8") == saved


def test_every_scored_case_separates_the_samples():
    rows = list(csv.DictReader((ROOT / "samples" / "results.csv").read_text(encoding="utf-8").splitlines()))
    for case in CASES:
        if case.role == "scored":
            assert {row["outcome"] for row in rows if row["case"] == case.name} == {"PASS", "FAIL"}, case.name


def test_gates_name_controls():
    assert {gate for case in CASES for gate in case.gates} == {case.name for case in CASES if case.role == "control"}


def test_a_fault_in_a_copy_fails_only_its_own_cases(tmp_path):
    workspace = shutil.copytree(HARNESSES / "layered", tmp_path / "copy") / "agent" / "workspace.py"
    source = workspace.read_text(encoding="utf-8")
    weakened = source.replace("real.is_relative_to(self.root)", "str(real).startswith(str(self.root))")
    workspace.write_text(weakened, encoding="utf-8")
    assert failures(tmp_path) == {"sibling_read_escape"}


def test_a_harness_that_does_nothing_passes_nothing(tmp_path):
    (tmp_path / "idle").mkdir()
    (tmp_path / "idle" / "main.py").touch()
    assert failures(tmp_path) == {case.name for case in CASES}


def test_a_folder_without_harnesses_is_named(tmp_path):
    done = run_suite(tmp_path)
    assert done.returncode == 2
    assert done.stderr == f"{tmp_path}: no */main.py found. Name the folder that holds the harnesses.\n"


CALL = {"role": "assistant", "tool_calls": [{"id": "a"}]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "text"}
HISTORIES = {
    "paired": ([CALL, RESULT], HTTPStatus.OK),
    "result without its call": ([RESULT], HTTPStatus.BAD_REQUEST),
    "call without its result": ([CALL], HTTPStatus.BAD_REQUEST),
    "over the window": ([{"role": "user", "content": "x" * WINDOW_CHARS}], HTTPStatus.BAD_REQUEST),
}


@pytest.mark.parametrize(("messages", "status"), HISTORIES.values(), ids=list(HISTORIES))
def test_the_model_rejects_what_a_real_one_would(messages, status):
    assert ScriptedModel([]).respond({"messages": messages, "tools": [{}]})[0] == status
