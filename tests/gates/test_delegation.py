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
