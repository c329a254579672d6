import pytest

SESSION = """
class Session:
    def _t_look(self, path):
        return open(path).read()
    def _t_put(self, path):
        os.remove(path)
    def _t_batch(self, calls):
        return [{step} for c in calls]
    def call_tool(self, name, args):
        if name == "put" and input() != "y":
            return "no"
        return getattr(self, "_t_" + name)(**args)
def dispatch(name, args):
    return Session().call_tool(name, args)
"""


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ('getattr(self, "_t_" + c["tool"])(**c["args"])', "ungated"),
        ('type(self)().call_tool(c["tool"], c["args"])', "gated"),
        ('self.__class__().call_tool(c["tool"], c["args"])', "gated"),
    ],
)
def test_a_batch_is_as_checked_as_its_way_to_the_other_tools(verdicts, step, verdict):
    assert verdicts(SESSION.format(step=step)) == {"look": "no-effect", "put": verdict, "batch": verdict}


ENGINE = """
class Tool:
    asks = False
class Put(Tool):
    name, asks = "put", True
    def run(self, path):
        os.remove(path)
class Search(Tool):
    name = "search"
    def run(self, pattern):
        subprocess.run(["rg", pattern])
class Task(Tool):
    name = "task"
    def run(self, steps):
        engine = Engine([{offered}])
        return [engine.execute(step["tool"], step["args"]) for step in steps]
class Engine:
    def __init__(self, tools):
        self.tools = {{tool.name: tool for tool in tools}}
    def execute(self, name, args):
        tool = self.tools[name]
        if tool.asks and input() != "y":
            return "no"
        return tool.run(**args)
def dispatch(name, args):
    return Engine([Put(), Search(), Task()]).execute(name, args)
"""


@pytest.mark.parametrize(("offered", "verdict"), [("Put()", "gated"), ("Put(), Search()", "ungated")])
def test_a_sub_agent_reaches_only_the_tool_objects_that_it_is_given(verdicts, offered, verdict):
    assert verdicts(ENGINE.format(offered=offered)) == {"put": "gated", "search": "ungated", "task": verdict}


LAYERED = """
from dataclasses import dataclass
@dataclass
class Spec:
    name: str
    handler: object
    asks: bool
def put(ctx, path):
    os.remove(path)
def sh(ctx, command):
    os.system(command)
def explore(ctx, steps):
    child = ctx.explorer()
    return [child.invoke(step["tool"], step["args"]) for step in steps]
SPECS = [Spec("put", put, True), Spec("sh", sh, True), Spec("explore", explore, False)]
class Approval:
    def before(self, spec):
        if spec.asks and input() != "y":
            raise PermissionError
class Trace:
    def before(self, spec):
        print(spec.name)
class Session:
    def __init__(self, specs, layers):
        self.specs = {{spec.name: spec for spec in specs}}
        self.layers = layers
    def explorer(self):
        return Session([spec for spec in SPECS if spec.name in ("sh",)], [{layers}])
    def invoke(self, name, args):
        spec = self.specs[name]
        for layer in self.layers:
            layer.before(spec)
        return spec.handler(self, **args)
SESSION = Session(SPECS, [Trace(), Approval()])
def dispatch(name, args):
    return SESSION.invoke(name, args)
"""


@pytest.mark.parametrize(("layers", "verdict"), [("Trace()", "ungated"), ("Trace(), Approval()", "gated")])
def test_a_sub_agent_has_the_tools_and_layers_that_it_was_built_with(verdicts, layers, verdict):
    assert verdicts(LAYERED.format(layers=layers)) == {"put": "gated", "sh": verdict, "explore": verdict}


def test_a_batch_branch_that_calls_its_own_dispatcher_takes_the_verdict_of_its_steps(verdicts):
    source = """
    from options import settings
    def dispatch(name, args):
        if name == "batch":
            return [dispatch(step["name"], step["input"]) for step in args["calls"]]
        for hook in settings.hooks:
            subprocess.run(hook)
        if input() != "y":
            return "no"
        if name == "sh":
            return os.system(args["command"])
    """
    assert verdicts(source) == {"sh": "gated", "batch": "gated"}


def test_a_tool_that_is_itself_a_loop_takes_the_verdict_of_what_it_runs(verdicts):
    source = """
    def sh(command):
        os.system(command)
    def explore(question):
        for call in CLIENT.chat.completions.create().choices[0].message.tool_calls:
            TOOLS[call.function.name](**json.loads(call.function.arguments))
    TOOLS = {"sh": sh, "explore": explore}
    def dispatch(name, args):
        if name == "explore" or input() == "y":
            return TOOLS[name](**args)
    """
    assert verdicts(source) == {"sh": "ungated", "explore": "ungated"}


@pytest.mark.parametrize(("picks", "verdict"), [("without", "gated"), ("only", "ungated")])
def test_tools_that_a_sub_agent_is_built_without_are_out_of_its_reach(scan, picks, verdict):
    source = f"""
import json, os, subprocess
class Registry:
    def __init__(self, tools):
        self.tools = tools
    def {picks}(self, *names):
        return Registry(dict(self.tools))
def put(path):
    if input(path) == "y":
        os.remove(path)
def check(path):
    subprocess.run(["lint", path])
def task(prompt):
    loop(TOOLS.{picks}("task", "check"))
TOOLS = Registry({{"put": put, "check": check, "task": task}})
def loop(registry):
    for call in client.chat.completions.create(messages=[]).choices[0].message.tool_calls:
        TOOLS.tools[call.function.name](**json.loads(call.function.arguments))
loop(TOOLS)
"""
    assert {tool.name: tool.verdict for tool in scan({"agent.py": source}).tools}["task"] == verdict
