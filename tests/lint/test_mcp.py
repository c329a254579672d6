import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from archscan.cli.mcp_server import server_for

REPOSITORY = Path(__file__).parents[2]


def listed(root):
    return {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))}


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("refused: " if result.is_error else "") + result.content[0].text


def ask(root, tool, **arguments):
    async def session():
        async with Client(server_for(root, cache=False)) as client:
            return await answer(client, tool, **arguments)

    return asyncio.run(session())


def test_an_agent_edits_and_lints_over_stdio(tmp_path):
    root = shutil.copytree(REPOSITORY / "samples/harnesses/per-tool-copies", tmp_path / "harness")
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY), "ARCHSCAN_CACHE_DIR": str(root / "cache")}
    server = StdioServerParameters(command=sys.executable, args=["-m", "archscan", "mcp", str(root)], env=environment)

    async def session():
        async with Client(server) as client:
            before = listed(root)
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["scan", "lint", "evidence", "explain"]
            assert all(tool.description and tool.annotations.read_only_hint for tool in tools)
            assert "1 ungated (model's choice: edit_file)" in await answer(client, "scan")
            assert "error ungated-tool\n  tools/edit.py:10" in await answer(client, "lint")
            assert "error contract-" in await answer(client, "lint", profile="doc2harness")
            trace = await answer(client, "evidence", name="edit_file")
            assert ("tools/edit.py:17" in trace, "run_command" in trace) == (True, False)
            assert "_resolve_path" in await answer(client, "evidence", name="paths")
            assert "Did you mean 'edit_file'?" in await answer(client, "evidence", name="edit_fil")
            assert "Why it matters" in await answer(client, "explain", name="ungated-tool")
            assert "no findings" in await answer(client, "lint", files=["llm.py"])
            assert listed(root) == before
            (root / "llm.py").write_text("def complete():\n    return reply\n", encoding="utf-8")
            assert "llm.py:2: `reply` is not defined" in await answer(client, "lint", files=["llm.py"])

    asyncio.run(session())


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("scan", {"folder": ".."}),
        ("evidence", {"name": "paths", "folder": "link"}),
        ("lint", {"files": ["../outer.py"]}),
        ("lint", {"files": ["link/outer.py"]}),
        ("lint", {"profile": "../profile.toml"}),
        ("lint", {"folder": "settings"}),
        ("lint", {"files": ["linked/a.py"]}),
    ],
)
def test_nothing_outside_the_folder_is_read(make_tree, tool, arguments):
    inner = {"in/a.py": "", "in/settings/a.py": "", "in/settings/archscan.toml": "lint.baseline = '../../b.json'"}
    root = make_tree({"outer.py": "", "profile.toml": "no = 1", "in/linked/a.py": ""} | inner) / "in"
    (root / "link").symlink_to(root.parent)
    (root / "linked/archscan.toml").symlink_to(root.parent / "profile.toml")
    said = ask(root, tool, **arguments)
    assert said.startswith("refused: ")
    assert "outside the served folder" in said


def test_a_files_project_ends_at_the_folder(make_tree):
    root = make_tree({"archscan.toml": "lint.ignore = ['all']", "in/a.py": "print(gone)"}) / "in"
    assert "  a.py:1: `gone` is not defined" in ask(root, "lint", files=["a.py"])


def test_a_long_answer_is_cut_and_keeps_its_sum(make_tree):
    root = make_tree({"a.py": "".join(f"{'long' * 60}{number}\n" for number in range(40))})
    said = ask(root, "lint", rules=["undefined-name"])
    assert len(said) <= 6000
    assert "lines left out" in said
    assert "40 errors in 1 module" in said
