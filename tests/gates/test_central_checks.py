import textwrap

import pytest

TOOLS = """
class Tool:
    kind = "read"
class Put(Tool):
    name, kind = "put", "edit"
    def run(self, path):
        Path(path).write_text("")
class Lint(Tool):
    name = "lint"
    def run(self, path):
        subprocess.run(["flake8", path])
REGISTRY = {tool.name: tool for tool in (Put(), Lint())}
"""
RULES = """
from options import settings
def decide(tool, args):
    if any(rule.matches(tool.name) for rule in settings.deny):
        return "deny"
    if settings.mode == "bypass" or tool.name in settings.approved:
        return "allow"
    if any(rule.matches(tool.name) for rule in settings.ask):
        return "ask"
    if tool.kind == "read":
        return "allow"
    if tool.kind == "edit" and settings.mode == "acceptEdits":
        return "allow"
    return "ask"
def dispatch(name, args):
    tool = REGISTRY[name]
    decision = decide(tool, args)
    if decision == "deny":
        return "denied"
    if decision == "ask" and input("go? ") != "y":
        return "declined"
    try:
        return tool.run(**args)
    except Exception as error:
        return str(error)
"""


def test_an_optional_ask_rule_does_not_cover_a_tool_that_calls_itself_a_reader(tools):
    found = tools(TOOLS, RULES)
    assert (found["put"].verdict, found["lint"].verdict) == ("gated", "ungated")


def test_a_trace_has_the_lines_of_dispatcher_check_and_effect(harness, tmp_path):
    result = harness(TOOLS, RULES)
    lines = (tmp_path / "candidate/agent.py").read_text(encoding="utf-8").splitlines()
    (trace,) = next(tool for tool in result.tools if tool.name == "put").traces
    assert "tool.run(**args)" in lines[trace.dispatcher.line - 1]
    assert "input(" in lines[trace.check.line - 1]
    assert "write_text" in lines[trace.effect.line - 1]
    assert [result.metrics[name] for name in ("tools", "gated_share", "gates", "dispatchers")] == [2, 0.5, 1, 1]


def test_a_second_dispatcher_is_named(tools):
    dispatch = """
    def checked(name, args):
        if input("go? ") == "y":
            return REGISTRY[name].run(**args)
    def dispatch(name, args):
        return REGISTRY[name].run(**args) if len(args) > 1 else checked(name, args)
    """
    put = tools(TOOLS, dispatch)["put"]
    assert put.verdict == "ungated"
    assert "skips the check" in put.reason


@pytest.mark.parametrize(
    ("test", "verdict"), [("name not in settings.allowed", "gated"), ("name in settings.blocked", "ungated")]
)
def test_where_nobody_is_asked_an_allow_list_gates_and_a_deny_list_does_not(verdicts, test, verdict):
    dispatch = f"""
    from options import settings
    def dispatch(name, args):
        if {test}:
            return "denied"
        return REGISTRY[name].run(**args)
    """
    assert verdicts(TOOLS, dispatch)["put"] == verdict


@pytest.mark.parametrize(
    ("call", "verdict"), [("await ASKER.confirm_call", "gated"), ("ASKER.confirm_call", "ungated")]
)
def test_a_callback_declared_async_must_be_awaited(verdicts, call, verdict):
    dispatch = f"""
    class Asker:
        confirm_call: Callable[[str], Awaitable[bool]]
    ASKER = Asker()
    async def dispatch(name, args):
        if {call}(name):
            return REGISTRY[name].run(**args)
    """
    assert verdicts(TOOLS, dispatch)["put"] == verdict


@pytest.mark.parametrize(("withheld", "verdict"), [('"task", "lint"', "gated"), ('"task",', "ungated")])
def test_a_sub_agent_takes_the_worst_verdict_that_it_reaches(verdicts, withheld, verdict):
    task = f"""
    class Task(Tool):
        name = "task"
        def run(self, prompt):
            offered = [name for name in REGISTRY if name not in ({withheld})]
            schemas = [{{"function": {{"name": name}}}} for name in offered]
            for call in CLIENT.chat.completions.create(tools=schemas).choices[0].message.tool_calls:
                dispatch(call.function.name, json.loads(call.function.arguments))
    """
    tools = TOOLS.replace("REGISTRY = {tool.name: tool for tool in (Put(), Lint())}", "")
    registry = "REGISTRY = {tool.name: tool for tool in (Put(), Lint(), Task())}"
    assert verdicts(tools, task, registry, RULES)["task"] == verdict


def test_a_tool_that_another_lets_the_model_pick_is_ungated_too(verdicts):
    source = """
    def emit(path):
        Path(path).write_text("")
    def drop(path):
        os.remove(path)
    STEPS = {"emit": emit}
    def macro(steps):
        return [STEPS[step["verb"]](**step["with"]) for step in steps]
    def dispatch(name, args):
        if name == "macro" or input("go? ") == "y":
            return {**STEPS, "drop": drop, "macro": macro}[name](**args)
    """
    assert verdicts(source) == {"emit": "ungated", "macro": "ungated", "drop": "gated"}


def test_the_harness_own_records_belong_to_no_tool(verdicts):
    source = """
    def write_audit_log(line):
        open("audit.txt", "a").write(line)
    def look(path):
        write_audit_log("look")
        return Path(path).read_text()
    def dispatch(name, args):
        result = {"look": look, "echo": lambda text: text}[name](**args)
        Path("transcript.json").write_text(result)
        return result
    """
    assert verdicts(source) == {"look": "no-effect", "echo": "no-effect"}


def test_values_that_double_at_every_step_do_not_stall_the_analysis(verdicts):
    doubling = "".join(f"    x = [x, x] if path == '{n}' else {{'a': x, 'b': x}}\n" for n in range(60))
    source = f"def act(path):\n    x = path\n{doubling}    os.remove(path)\n"
    assert verdicts(source, 'def dispatch(name, args):\n    return {"act": act}[name](**args)') == {"act": "ungated"}


FUNCTIONS = """
import re
from options import ui
def put(path):
    os.remove(path)
TABLE = {"put": put, "look": lambda path: open(path).read()}
def dispatch(name, args):
"""
SPELLINGS = {
    "an alias": ('name = {"Put": "put"}.get(name, name)\nif name == "put" and input() != "y":', "gated"),
    "a tidied name": ('name = name.strip().lower().replace("-", "_")\nif name == "put" and input() != "y":', "gated"),
    "a pattern": ('if re.match("put|sh", name) and input() != "y":', "gated"),
    "a set less the readers": ('if name in set(TABLE) - {"look"} and input() != "y":', "gated"),
    "a set less the tool": ('if name in set(TABLE) - {"put"} and input() != "y":', "ungated"),
    "yes by default": ('if (input() or "y")[0] != "y":', "gated"),
    "no at the end of input": (
        'try:\n    a = input()\nexcept EOFError:\n    a = ""\nif not a.startswith("y"):',
        "gated",
    ),
    "yes at the end of input": ('try:\n    a = input()\nexcept EOFError:\n    a = "y"\nif a != "y":', "ungated"),
    "kept on an object": ('ui.last = input() == "y"\nif not ui.last:', "gated"),
    "an unknown dialog": ('if args.ui.choose(f"Allow {name}?") != "yes":', "gated"),
    "an unknown call that asks nothing": ('if args.ui.choose(f"Running {name}") != "yes":', "ungated"),
}


@pytest.mark.parametrize(("check", "verdict"), SPELLINGS.values(), ids=list(SPELLINGS))
def test_spellings_of_a_central_check(verdicts, check, verdict):
    body = textwrap.indent(check + "\n    return\nreturn TABLE[name](**args)", "    ")
    assert verdicts(FUNCTIONS + body) == {"put": verdict, "look": "no-effect"}


def test_a_table_of_modes_gates_only_the_kinds_for_which_some_mode_asks(verdicts):
    source = """
    from options import settings
    MODES = {"default": {"read": "allow", "edit": "ask"}, "bypass": {"read": "allow", "edit": "allow"}}
    def decide(tool):
        for verdict, rule in settings.rules:
            if rule == tool.name:
                return verdict, "a rule"
        if tool.kind == "shell":
            return "ask", "a command"
        return MODES[settings.mode].get(tool.kind, "ask"), "the mode"
    def dispatch(name, args):
        tool = REGISTRY[name]
        verdict, why = decide(tool)
        if verdict == "deny" or (verdict == "ask" and input(why) != "y"):
            return "no"
        return tool.run(**args)
    """
    assert verdicts(TOOLS, source) == {"put": "gated", "lint": "ungated"}


def test_an_optional_list_of_calls_to_ask_about_does_not_gate_a_tool_that_calls_itself_harmless(verdicts):
    source = """
    from options import settings
    def is_permitted(tool):
        automatic = tool.kind == "read" or settings.mode == "bypass"
        if automatic and not settings.rules.matches("ask", tool.name):
            return True
        return input() == "y"
    def dispatch(name, args):
        tool = REGISTRY[name]
        return tool.run(**args) if is_permitted(tool) else "no"
    """
    assert verdicts(TOOLS, source) == {"put": "gated", "lint": "ungated"}


OWN_ALLOWS = {
    "a ceiling for each mode": 'if {"read": 0, "edit": 1}[tool.kind] <= {"default": 0, "auto": 1}[settings.mode]:',
    "a mode or a kind": 'if settings.mode == "bypass" or tool.kind == "read":',
}


@pytest.mark.parametrize("test", OWN_ALLOWS.values(), ids=list(OWN_ALLOWS))
def test_a_rule_that_may_ask_does_not_cover_an_allow_by_kind(verdicts, test):
    source = f"""
    from options import settings
    def decide(tool):
        if settings.rules.matches("ask", tool.name):
            return "ask"
        {test}
            return "allow"
        return "ask"
    def dispatch(name, args):
        tool = REGISTRY[name]
        if decide(tool) == "ask" and input() != "y":
            return "no"
        return tool.run(**args)
    """
    assert verdicts(TOOLS, source) == {"put": "gated", "lint": "ungated"}


@pytest.mark.parametrize(("withheld", "verdict"), [('"task", "lint"', "gated"), ('"task",', "ungated")])
def test_a_sub_agent_is_given_some_of_many_tools(verdicts, withheld, verdict):
    idle = "".join(f"class Idle{n}(Tool):\n    name = 'idle{n}'\n    def run(self): return {n}\n" for n in range(13))
    task = f"""
    class Task(Tool):
        name = "task"
        def run(self, prompt):
            return child({{tool.name: tool for tool in REGISTRY.values() if tool.name not in ({withheld})}})
    def child(own):
        for call in CLIENT.chat.completions.create().choices[0].message.tool_calls:
            if call.function.name in own:
                dispatch(call.function.name, json.loads(call.function.arguments))
    """
    tools = TOOLS.replace("REGISTRY = {tool.name: tool for tool in (Put(), Lint())}", idle)
    made = "".join(f"Idle{n}(), " for n in range(13))
    registry = f"REGISTRY = {{tool.name: tool for tool in ({made}Put(), Lint(), Task())}}"
    assert verdicts(tools, task, registry, RULES)["task"] == verdict
