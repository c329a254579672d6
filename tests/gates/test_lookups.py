"""Ways from a tool's name to its code that are easily lost."""

from archscan.measure.tools import mapping

ASKED = {"look": "no-effect", "drop": "gated"}


def test_a_row_of_a_table_holds_the_handler(verdicts):
    source = """
    TOOLS = {"look": ("Reads", lambda a: open(a["path"]).read()), "drop": ("Deletes", lambda a: os.remove(a["path"]))}
    def dispatch(name, args):
        return TOOLS[name][1](args) if input() == "y" else "no"
    """
    assert verdicts(source) == ASKED


def test_a_class_s_own_value_stands_in_for_an_inherited_property(verdicts):
    source = """
    class Tool:
        @property
        def fields(self):
            raise NotImplementedError
        def problems(self, args):
            return [field for field in self.fields if field not in args]
    class Drop(Tool):
        name = "drop"
        fields = ("path",)
        def run(self, path):
            os.remove(path)
    TOOLS = {tool.name: tool for tool in (Drop(),)}
    def dispatch(name, args):
        return "bad" if TOOLS[name].problems(args) else TOOLS[name].run(**args)
    """
    assert verdicts(source) == {"drop": "ungated"}


def test_a_property_may_make_the_name(verdicts):
    source = """
    class HelperTool:
        def __init__(self, role, act):
            self.role, self.act = role, act
        @property
        def name(self):
            return f"helper_{self.role}"
        def run(self, args):
            return self.act(args["path"])
    def dispatch(name, args):
        for tool in (HelperTool("drop", os.remove), HelperTool("size", len)):
            if tool.name == name:
                return tool.run(args)
    """
    assert verdicts(source) == {"helper_drop": "ungated", "helper_size": "no-effect"}


TAGGED = """
import os, re, subprocess, openai
WRITE = re.compile(r'<write path="(.*?)">(.*?)</write>', re.S)
def act(text):
    if re.search(r"<think>(.*)</think>", text):
        print("thinking")
    for path, body in WRITE.findall(text):
        if input("ok?") == "y":
            open(path, "w").write(body)
    if found := re.search(r"```bash(.*?)```", text):
        subprocess.run(found.group(1), shell=True)
    match = re.search(r"<read>(.*)</read>", text)
    if match:
        print(open(match.group(1)).read())
    for line in text.splitlines():
        if line.startswith("DELETE:"):
            os.remove(line[7:])
act(openai.OpenAI().chat.completions.create(messages=[]).choices[0].message.content)
"""


def test_each_tag_with_a_pattern_of_its_own_is_a_tool(scan):
    found = {tool.name: tool.verdict for tool in scan({"agent.py": TAGGED}).tools}
    assert found == {"write": "gated", "bash": "ungated", "read": "no-effect", "DELETE": "ungated"}


TWO_LOOPS = """
import os, openai
from permissions import decide
TOOLS = {{"drop": lambda args: os.remove(args["path"]), "echo": print}}
def calls():
    return openai.OpenAI().chat.completions.create(messages=[]).choices[0].message.tool_calls
def chat():
    for call in calls():
        verdict = decide(call.name)
        if verdict == "allow" or (verdict == "ask" and input() == "y"):
            TOOLS[call.name](call.arguments)
def worker():
    for call in calls():
        if decide(call.name) {test}:
            TOOLS[call.name](call.arguments)
chat()
worker()
"""
POLICY = """
import os
def decide(name):
    if os.environ.get("MODE") == "plan":
        return "deny"
    return "allow" if os.environ.get("YOLO") else "ask"
"""


def test_a_loop_that_cannot_ask_is_checked_only_if_it_refuses_instead(scan):
    for test, verdict in (('== "allow"', "gated"), ('!= "deny"', "ungated")):
        tools = scan({"agent.py": TWO_LOOPS.format(test=test), "permissions.py": POLICY}).tools
        assert {tool.name: tool.verdict for tool in tools}["drop"] == verdict


def test_a_failure_of_the_engine_costs_no_other_figure(scan, monkeypatch):
    monkeypatch.setattr(mapping, "_mapped", lambda calls: 1 / 0)
    result = scan({"agent.py": TAGGED})
    assert result.metrics["tools"] is None
    assert result.metrics["modules"] == 1
    assert any("failed while following calls" in note for note in result.notes)


def test_a_closure_that_is_given_nothing_may_still_dispatch(verdicts):
    source = """
    TOOLS = {"look": lambda a: open(a["path"]).read(), "drop": lambda a: os.remove(a["path"])}
    def dispatch(name, args):
        def work():
            TOOLS[name](args)
        if input() == "y":
            work()
    """
    assert verdicts(source) == ASKED


def test_a_library_s_base_class_runs_the_subclass_s_method(verdicts):
    source = """
    from toolkit import CallableTool2
    class Drop(CallableTool2):
        name = "drop"
        def __call__(self, args):
            os.remove(args["path"])
    TOOLS = {tool.name: tool for tool in [Drop()]}
    def dispatch(name, args):
        return TOOLS[name].call(args)
    """
    assert verdicts(source) == {"drop": "ungated"}
