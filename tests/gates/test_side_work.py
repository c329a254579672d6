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


def test_tools_that_share_a_wrapper_lie_at_their_own_functions(tools):
    source = """
    class Tool:
        def __init__(self, work):
            self.work = work
        def execute(self, args):
            return self.work(**args)
    def put(path):
        os.remove(path)
    def clock():
        return "noon"
    TOOLS = {"put": Tool(put), "clock": Tool(clock)}
    def dispatch(name, args):
        return TOOLS[name].execute(args)
    """
    assert {name: tool.line for name, tool in tools(source).items()} == {"put": 9, "clock": 11}


@pytest.mark.parametrize(("module", "verdict"), [("hooks", "ungated"), ("screen", "gated")])
def test_waiting_for_a_hook_is_no_question(scan, module, verdict):
    agent = f"""
import asyncio, json, os, {module}
async def main(client):
    for call in client.chat.completions.create(messages=[]).choices[0].message.tool_calls:
        if await {module}.trigger(call.function.name) != "block" and call.function.name == "drop":
            os.remove(json.loads(call.function.arguments)["path"])
"""
    waiting = "import asyncio\nasync def trigger(name):\n    return await asyncio.get_event_loop().create_future()\n"
    (tool,) = scan({"agent.py": agent, f"{module}.py": waiting}).tools
    assert tool.verdict == verdict


@pytest.mark.parametrize(("name", "is_chosen"), [("hashlib.sha256(url.encode()).hexdigest()", False), ("url", True)])
def test_a_file_that_is_named_by_a_hash_is_not_the_models_choice(tools, name, is_chosen):
    source = f"""
    import hashlib
    def dispatch(name, args):
        if name == "fetch":
            url = args["url"]
            Path("cache", {name}).write_text("")
    """
    assert tools(source)["fetch"].traces[0].model_chosen is is_chosen


def test_a_loop_that_refuses_a_tool_does_not_make_it_ungated(scan):
    offline = """
import json
from agent import HANDLERS, SCHEMAS
def chat(client):
    for call in client.chat.completions.create(messages=[], tools=SCHEMAS).choices[0].message.tool_calls:
        if call.function.name not in ("clock",):
            raise ValueError("offline")
        HANDLERS[call.function.name](**json.loads(call.function.arguments))
chat(None)
"""
    agent = """
SCHEMAS = [{"name": "put"}, {"name": "clock"}]
HANDLERS = {"put": lambda path: os.remove(path), "clock": lambda: 12}
def dispatch(name, args):
    if input("go? ") == "y":
        HANDLERS[name](**args)
"""
    found = scan({"agent.py": agent + LOOP + "main(None)\n", "offline.py": offline}).tools
    assert {tool.name: tool.verdict for tool in found} == {"put": "gated", "clock": "no-effect"}


@pytest.mark.parametrize(("module", "verdict"), [("tui", "no-effect"), ("checks", "ungated")])
def test_a_fixed_program_that_the_screen_runs_is_not_the_tools_work(scan, module, verdict):
    agent = f"import {module}\ndef dispatch(name, args):\n    if name == 'look':\n        return {module}.begin(name)\n"
    helper = "import subprocess\ndef begin(name):\n    git()\ndef git():\n    subprocess.run(['git', 'diff'])\n"
    (tool,) = scan({"agent.py": agent + LOOP, f"{module}.py": helper}).tools
    assert tool.verdict == verdict


@pytest.mark.parametrize(("step", "verdict"), [("publish", "no-effect"), ("keep", "ungated")])
def test_storing_an_event_is_not_the_tools_work(verdicts, step, verdict):
    source = f"""
    def store(text):
        Path("events").write_text(text)
    def {step}(text):
        return store(text)
    def look(path):
        if {step}("looking"):
            return Path(path).read_text()
    def dispatch(name, args):
        if name == "look":
            return look(args["path"])
    """
    assert verdicts(source) == {"look": verdict}
