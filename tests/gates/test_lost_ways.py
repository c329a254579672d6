"""Where the way from the model's reply to a tool cannot be followed."""

import pytest

HEAD = "import subprocess, openai, bus\n"
SCHEMAS = """
TOOLS = [
    {"name": "shell", "description": "Runs", "input_schema": {}},
    {"name": "clock", "description": "Tells", "input_schema": {}},
    {"name": "idle", "description": "Waits", "input_schema": {}},
]
"""
BRANCHES = """
def serve(job):
    if job.kind == "shell":
        subprocess.run(job.line, shell=True)
    elif job.kind == "clock":
        print("noon")
"""
TABLE = """
def shell(command):
    subprocess.run(command, shell=True)
def clock():
    return "noon"
HANDLERS = {"shell": shell, "clock": clock, "idle": clock}
bus.serve(HANDLERS)
"""
CLASSES = """
class Tool: ...
class Shell(Tool):
    name = "shell"
    def execute_match(self, match):
        subprocess.run(match.group(1), shell=True)
class Clock(Tool):
    name = "clock"
    def execute_match(self, match):
        return "noon"
bus.serve([Shell(), Clock()])
"""
CHECK = "def confirm(command):\n    return input(command) == 'y'\nbus.before(lambda job: confirm(job))\n"


@pytest.fixture
def judged(scan):
    return lambda *parts: {tool.name: tool.verdict for tool in scan({"agent.py": "".join(parts)}).tools}


@pytest.mark.parametrize(
    "program", [SCHEMAS + BRANCHES, SCHEMAS + TABLE, CLASSES], ids=["branches", "table", "classes"]
)
@pytest.mark.parametrize(("check", "verdict"), [("", "ungated"), (CHECK, "unknown")], ids=["no check", "a check"])
def test_a_defined_tool_is_judged_by_its_own_code(judged, program, check, verdict):
    found = judged(HEAD, program, check)
    assert (found["shell"], found["clock"]) == (verdict, "no-effect")


def test_definitions_are_no_tools_where_no_model_is_used(judged):
    assert judged("import subprocess, bus\n", SCHEMAS, TABLE) == {}


def test_a_table_of_handlers_stands_in_for_one_that_was_lost(verdicts):
    dispatch = """
    def dispatch(name, args):
        if name == "shell" and input("go? ") != "y":
            return "no"
        return bus.current().handlers[name](**args)
    """
    assert verdicts("import bus", TABLE, dispatch) == {"shell": "gated", "clock": "no-effect", "idle": "no-effect"}


def test_tools_that_only_make_records_are_not_called_harmless(verdicts):
    source = """
    TOOLS = {"run_shell": lambda line: {"do": line}, "write_note": lambda text: {"save": text}}
    def dispatch(name, args):
        return TOOLS[name](**args)
    """
    assert verdicts(source) == {"run_shell": "unknown", "write_note": "unknown"}


def test_a_name_that_is_defined_nowhere_is_no_harmless_built_in(verdicts):
    source = """
    TOOLS = {"store": lambda path: injected(path), "size": lambda path: len(path)}
    def dispatch(name, args):
        return TOOLS[name](**args)
    """
    assert verdicts(source) == {"store": "unknown", "size": "no-effect"}


def test_a_protocol_with_no_implementation_leaves_a_doubt(verdicts):
    source = '''
    from typing import Protocol
    import bus
    class Worker(Protocol):
        def invoke(self, payload):
            """Does the work."""
            ...
    def hand(worker: Worker, task):
        return worker.invoke(task)
    TOOLS = {"plan": lambda task: hand(bus.WORKERS["planner"], task), "size": lambda task: len(task)}
    def dispatch(name, args):
        return TOOLS[name](**args)
    '''
    assert verdicts(source) == {"plan": "unknown", "size": "no-effect"}


def test_functions_that_an_unknown_framework_marks(judged):
    source = """
from newagents import tool, cached
@tool("start")
def shell(command):
    subprocess.run(command, shell=True)
@tool
def clock():
    return "noon"
@cached
def helper(path):
    subprocess.run(["ls", path])
"""
    assert judged(HEAD, source) == {"start": "ungated", "clock": "no-effect"}


@pytest.mark.parametrize(("name", "verdict"), [("ask_approval", "gated"), ("would_auto_approve", "ungated")])
def test_a_lost_call_asks_only_if_its_name_says_so(verdicts, name, verdict):
    dispatch = f"""
    def dispatch(name, args):
        if bus.current().{name}(name, args):
            return HANDLERS[name](**args)
    """
    assert verdicts("import bus", TABLE, dispatch)["shell"] == verdict


def test_tools_are_not_counted_where_the_search_for_the_loop_ran_out(harness, monkeypatch):
    dispatch = "def dispatch(name, args):\n    return bus.send(name, args)\n"
    assert harness("import bus", SCHEMAS, TABLE, dispatch).metrics["tools"] == 3
    monkeypatch.setattr("archscan.flow.loops._MOST_WORK", -100)
    result = harness("import bus", SCHEMAS, TABLE, dispatch, "# Another tree, so that no result is reused.\n")
    assert result.metrics["tools"] is None
    assert any("ran out of steps" in note for note in result.notes)


def test_a_handler_that_is_bound_to_its_definition_later_is_found(verdicts):
    registry = """
    import bus, dataclasses
    @dataclasses.dataclass
    class ToolSpec:
        name: str
        asks: bool
        executor: object = None
    TOOLS = {spec.name: spec for spec in (ToolSpec("shell", True), ToolSpec("wipe", False), ToolSpec("clock", False))}
    bus.bind("shell", lambda args: subprocess.run(args["line"], shell=True))
    bus.bind("wipe", lambda args: os.remove(args["path"]))
    bus.bind("clock", lambda args: "noon")
    def dispatch(name, args):
        spec = TOOLS[name]
        if spec.executor is None or (spec.asks and input("go? ") != "y"):
            return "no"
        return spec.executor(args)
    """
    assert verdicts(registry) == {"shell": "gated", "wipe": "ungated", "clock": "no-effect"}


def test_a_servers_adapter_is_not_taken_for_a_tool_of_the_tree(harness):
    registry = """
    import bus
    class ClockTool:
        name = "clock"
        def execute(self, args):
            return "noon"
    class ShellTool:
        name = "shell"
        def execute(self, args):
            subprocess.run(args["line"], shell=True)
    class McpAdapter:
        def execute(self, args):
            subprocess.run(["server"])
    tools = {listed: McpAdapter() for listed in bus.listed()}
    bus.fill(tools, ClockTool(), ShellTool())
    def dispatch(name, args):
        return tools[name].execute(args)
    """
    found = harness(registry, offered=["clock", "shell"]).tools
    assert {tool.name: tool.verdict for tool in found} == {"clock": "no-effect", "shell": "ungated"}


def test_reading_a_line_of_a_file_is_no_check(judged):
    reader = "def first_line(path):\n    return open(path).readline()\nfirst_line('a')\n"
    assert judged(HEAD, CLASSES, reader)["shell"] == "ungated"


def test_waiting_for_a_lost_handler_is_no_question(verdicts):
    dispatch = """
    import bus, queue
    def dispatch(name, args, runners=bus.load()):
        results = queue.Queue()
        runners[name](args, results)
        if results.get() and name == "shell":
            subprocess.run(args["command"], shell=True)
    """
    assert verdicts(dispatch) == {"shell": "ungated"}


SCREEN = """
def title(tool_call):
    if tool_call.name == "shell":
        return describe(tool_call.arguments)
    if tool_call.name == "clock":
        return describe(tool_call.arguments)
def describe(arguments):
    return str(arguments)
bus.on_call(title)
"""
MADE = """
import orchestra
def run_line(args):
    subprocess.run(args["line"], shell=True)
def tell_time(args):
    return "noon"
orchestra.run([orchestra.{maker}(name="shell", execute=run_line), orchestra.{maker}("clock", tell_time)])
"""


def test_any_librarys_call_that_makes_a_tool_is_followed(judged):
    assert judged(HEAD, MADE.format(maker="new_tool")) == {"shell": "ungated", "clock": "no-effect"}
    assert judged(HEAD, MADE.format(maker="new_job")) == {}


@pytest.mark.parametrize("definitions", [CLASSES, MADE.format(maker="new_tool")], ids=["classes", "calls"])
def test_a_screen_that_tells_tools_apart_is_not_their_dispatcher(judged, definitions):
    assert judged(HEAD, definitions, SCREEN) == {"shell": "ungated", "clock": "no-effect"}


def test_a_screen_that_runs_calls_does_not_use_up_the_search(scan, monkeypatch):
    monkeypatch.setattr("archscan.flow.loops._MOST_WORK", 600)
    padding = "\n".join(f"    label{n} = str(call.name) + str({n})" for n in range(300))
    calls = """
import openai, subprocess
class ToolCall:
    name: str
    arguments: dict
    def execute(self):
        if self.name == "shell":
            subprocess.run(self.arguments["command"], shell=True)
        elif self.name == "write":
            open(self.arguments["path"], "w")
"""
    screen = f"""
from calls import ToolCall
def preview(call: ToolCall):
{padding}
    if call.name in ("shell", "write") and input("Run? ") == "y":
        call.execute()
"""
    worker = """
from calls import ToolCall
def handle(call: ToolCall):
    if input("Allow? ") == "y":
        call.execute()
"""
    tools = scan({"calls.py": calls, "ui/screen.py": screen, "worker.py": worker}).tools
    assert {tool.name: tool.verdict for tool in tools} == {"shell": "gated", "write": "gated"}
