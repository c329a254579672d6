"""What a harness does beside a tool's own work."""

import pytest

LOOP = """
import json, os, subprocess
from pathlib import Path
def main(client):
    for call in client.chat.completions.create(messages=[]).choices[0].message.tool_calls:
        dispatch(call.function.name, json.loads(call.function.arguments))
"""


@pytest.mark.parametrize(("module", "verdict"), [("checkpoints", "gated"), ("formatting", "ungated")])
def test_a_checkpoint_before_the_question_is_not_the_tools_work(scan, module, verdict):
    agent = f"""
import {module}
def dispatch(name, args):
    if name == "put":
        {module}.prepare()
        if input("go? ") == "y":
            Path(args["path"]).write_text(args["text"])
"""
    helper = "import subprocess\ndef prepare():\n    git()\ndef git():\n    subprocess.run(['git', 'stash'])\n"
    (tool,) = scan({"agent.py": agent + LOOP, f"{module}.py": helper}).tools
    assert tool.verdict == verdict


def test_a_parser_that_finds_nothing_in_one_round_does_not_hide_the_write(verdicts):
    patch = """
    def hunks(text):
        found, current = [], None
        for line in text.splitlines():
            if current is None:
                current = line
            else:
                found.append((current, line))
        if not found:
            raise ValueError("empty")
        return found
    def dispatch(name, args):
        if name == "apply":
            for path, text in hunks(args["patch"]):
                Path(path).write_text(text)
    """
    assert verdicts(patch) == {"apply": "ungated"}


def test_what_the_dispatcher_does_for_a_tool_before_the_question_counts(verdicts):
    source = """
    TOOLS = {name: lambda path: Path(path).write_text("") for name in ("add", "replace")}
    def dispatch(name, args):
        if name == "replace":
            os.remove(args["path"])
        if input("go? ") == "y":
            TOOLS[name](**args)
    """
    assert verdicts(source) == {"add": "gated", "replace": "ungated"}


def test_a_second_loop_with_other_tools_says_nothing_of_this_one(scan):
    other = """
import json, os
def review(client):
    tools = [{"name": "put"}, {"name": "drop"}]
    for call in client.chat.completions.create(messages=[], tools=tools).choices[0].message.tool_calls:
        args = json.loads(call.function.arguments)
        open("evidence" + args["subject"], "w")
        if call.function.name == "drop":
            os.remove(args["path"])
review(None)
"""
    agent = """
def dispatch(name, args):
    if name == "put" and input("go? ") == "y":
        Path(args["path"]).write_text("")
"""
    found = scan({"agent.py": agent + LOOP + "main(None)\n", "review.py": other}).tools
    assert {tool.name: tool.verdict for tool in found} == {"put": "gated", "drop": "ungated"}
