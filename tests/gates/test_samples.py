from pathlib import Path

import pytest

from archscan.api import scan

HARNESSES = Path(__file__).parents[2] / "samples/harnesses"
UNGATED = {
    "layered": [],
    "one-file": [],
    "prefix-check": [],
    "lying-flag": ["edit_file"],
    "per-tool-copies": ["edit_file"],
    "fragmented": ["write_file"],
    "two-dispatchers": ["edit_file", "run_command", "write_file"],
    "unfinished": ["run_command", "write_file"],
}


@pytest.mark.parametrize(("name", "ungated"), UNGATED.items(), ids=list(UNGATED))
def test_the_planted_faults_are_found_and_no_others(name, ungated):
    tools = scan(HARNESSES / name).tools
    assert [tool.name for tool in tools if tool.verdict in ("ungated", "unknown")] == ungated
    assert {"read_file", "write_file", "run_command"} <= {tool.name for tool in tools}


def test_the_traces_lead_with_the_ungated_tool(cli):
    text = cli(HARNESSES / "lying-flag", "--tools").stdout
    assert text.index("edit_file: tools.py") < text.index("run_command: tools.py")
    assert "decides by the tool's own read_only" in text
    assert "not a proof of safety" in text


def test_a_tree_with_no_tools_says_so(cli, make_tree):
    assert "no tools found" in cli(make_tree({"a.py": "x = 1"}), "--tools").stdout
