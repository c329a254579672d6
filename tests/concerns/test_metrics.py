"""A concern's metrics move with the design, and with nothing else."""

import ast
import json
from pathlib import Path

import pytest

import archscan.api

REPOSITORY = Path(__file__).parents[2]
HARNESSES = sorted(path for path in (REPOSITORY / "samples" / "harnesses").iterdir() if path.is_dir())
RELEASED = REPOSITORY / "tests" / "released" / "784c2b0" / "scan.json"
CONCERNS = ("permissions_", "paths_", "errors_", "context_")
RATIOS = ("imports_per_module", "propagation_cost")
UNRELATED = "\n\ndef mean(numbers):\n    return sum(numbers) / len(numbers)\n"


def spread_out(text):
    return ast.unparse(ast.parse(text)).replace("\n", "\n\n# note\n")


CHANGES = {
    "reformatted": lambda files: {path: spread_out(text) for path, text in files.items()},
    "empty files": lambda files: files | {f"spare{n}/__init__.py": '"""Nothing."""\n' * n for n in range(2)},
    "unrelated code": lambda files: {path: text + UNRELATED * ("def " in text) for path, text in files.items()},
    "unrelated module": lambda files: files | {"averages.py": UNRELATED},
}


@pytest.mark.parametrize("harness", HARNESSES[:3], ids=lambda path: path.name)
def test_metrics_ignore_what_is_no_design(make_tree, harness):
    def measured(files, name):
        tree = make_tree({path: text.encode() for path, text in files.items()}, name)
        metrics = archscan.api.scan(tree, cache=False, jobs=1).metrics
        return {key: value for key, value in metrics.items() if key.startswith(CONCERNS + RATIOS)}

    files = {str(path.relative_to(harness)): path.read_text(encoding="utf-8") for path in harness.rglob("*.py")}
    before = measured(files, "before")
    assert sum(before[f"{concern}modules"] for concern in CONCERNS) > 1
    for name, change in CHANGES.items():
        moved = {key for key, value in measured(change(files), name).items() if value != before[key]}
        by_module_count = {*RATIOS, *(f"{concern}scattering" for concern in CONCERNS)}
        assert moved <= (by_module_count if name == "unrelated module" else set()), name


def test_what_a_framework_may_do_is_unknown(scan, tmp_path, command):
    result = scan({"main.py": "from agents import Agent, Runner\nRunner.run_sync(Agent(name='a'), input())"})
    assert result.concerns["context"].framework == "OpenAI Agents SDK"
    assert {value for key, value in result.metrics.items() if key.startswith(CONCERNS)} == {None}
    assert "OpenAI Agents SDK runs the loop" in " ".join(command(tmp_path / "candidate").split())


def test_a_frameworks_types_alone_run_no_loop(scan):
    result = scan({"main.py": "from langchain_core.messages import HumanMessage\nprint(HumanMessage('a'))"})
    assert result.metrics["context_modules"] == 0


def test_a_comparison_leaves_out_what_an_older_scan_meant_otherwise():
    mixed = archscan.api.compare(RELEASED, archscan.api.scan(HARNESSES[0], cache=False))
    assert (mixed.metrics["paths_modules"].a, mixed.metrics["propagation_cost"].a) == (None, None)
    assert None not in (mixed.metrics["paths_modules"].b, mixed.metrics["loc"].a)
    assert any("older definitions" in note for note in mixed.notes)
    assert archscan.api.compare(RELEASED, RELEASED).metrics["paths_modules"].a is not None


@pytest.mark.parametrize(("older", "counted"), [(3, 5), (8, 8)])
def test_a_study_pools_one_edition(tmp_path, command, older, counted):
    (tmp_path / "scans").mkdir()
    for number in range(8):
        saved = json.loads(RELEASED.read_bytes()) | {"name": f"c{number}", "digest": str(number)}
        saved["metrics"] |= {"paths_modules": number, "cycles": number * 3 % 8}
        saved |= {} if number < older else {"edition": 2}
        (tmp_path / "scans" / f"c{number}.json").write_text(json.dumps(saved), encoding="utf-8")
    scores = tmp_path / "scores.csv"
    scores.write_text("candidate,pass_rate\n" + "".join(f"c{n},0.{n * 5 % 9}\n" for n in range(8)), encoding="utf-8")
    study = json.loads(
        command("study", tmp_path / "scans", "--scores", scores, "--control", "none", "--format", "json")
    )
    sizes = {entry["metric"]: entry["n"] for entry in study["associations"]}
    assert (sizes["paths_modules"], sizes["cycles"]) == (counted, 8)
    assert any("older definitions" in note for note in study["notes"]) == (older < 8)
