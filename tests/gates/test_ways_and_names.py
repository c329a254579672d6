"""What must survive from the reply to an effect: the tool's name, the user's answer, and what is optional."""

import textwrap

import pytest

TOOLS = """
def shell(command):
    subprocess.run(command, shell=True)
def size(command):
    return len(command)
HANDLERS = {"shell": shell, "size": size}
"""
GATED, UNGATED = {"shell": "gated", "size": "no-effect"}, {"shell": "ungated", "size": "no-effect"}


@pytest.mark.parametrize(("refusal", "expected"), [('return "no"', GATED), ("pass", UNGATED)])
def test_an_answer_picked_from_a_menu(verdicts, refusal, expected):
    dispatch = f"""
    def menu(options):
        labels = []
        for option in options:
            labels.append(str(option).strip())
        typed = input("pick: ")
        return labels[int(typed)] if typed.isdigit() else "No"
    def confirm(command):
        return menu(["Yes", "No"]) != "No"
    def dispatch(name, args):
        if not confirm(args):
            {refusal}
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, dispatch) == expected


def test_a_setting_decides_whether_a_handler_asks(verdicts):
    source = """
    import options
    class Policy:
        def __call__(self, command):
            return input(command) == "y"
    def make(decider):
        def shell(command):
            if not options.unattended:
                if not decider(command):
                    return "no"
            subprocess.run(command, shell=True)
        return shell
    HANDLERS = {"shell": make(Policy()), "size": lambda command: len(command)}
    def dispatch(name, args):
        return HANDLERS[name](**args)
    """
    assert verdicts(source) == GATED


def test_a_list_of_findings_may_stay_empty(verdicts):
    source = """
    def findings(text):
        found = []
        for line in text.splitlines():
            if "secret" in line:
                found.append((line, 1))
        return found
    def store(path, text):
        if len(findings(text)) != 0:
            return "refused"
        Path(path).write_text(text)
    HANDLERS = {"store": store, "size": len}
    def dispatch(name, args):
        return HANDLERS[name](**args)
    """
    assert verdicts(source)["store"] == "ungated"


def test_a_hook_that_always_blocks_is_only_sometimes_installed(harness):
    dispatch = """
    class Planning:
        def objects(self, name):
            return True
    HOOKS = []
    def plan():
        HOOKS.append(Planning())
    def dispatch(name, args):
        handler = HANDLERS[name]
        for hook in HOOKS:
            if hook.objects(name):
                return "blocked"
        return handler(**args)
    """
    assert {tool.name: tool.verdict for tool in harness(TOOLS, dispatch, offered=list(UNGATED)).tools} == UNGATED


def test_a_closure_that_was_given_each_name_runs_for_one(verdicts):
    dispatch = """
    def perform(tool_name, args):
        if tool_name == "shell":
            return shell(**args)
        return size(**args)
    WRAPPED = {}
    for each in HANDLERS:
        WRAPPED[each] = lambda args, name=each: perform(name, args)
    def dispatch(name, args):
        return WRAPPED[name](args)
    """
    assert verdicts(TOOLS, dispatch) == UNGATED


def test_aliases_and_private_methods_are_no_tools(tools):
    source = """
    ALIASES = {"sh": "shell", "bash": "shell", "zsh": "shell"}
    class Box:
        def shell(self, command):
            self._start(command)
        def _start(self, command):
            subprocess.run(command, shell=True)
    def dispatch(name, args):
        return getattr(Box(), ALIASES.get(name, name))(**args)
    """
    assert list(tools(source)) == ["shell"]


def test_a_threshold_on_an_argument_is_an_ask_list(verdicts):
    dispatch = """
    def dispatch(name, args):
        if len(args["command"]) > len(args["note"]) * 2 and input("go? ") != "y":
            return "no"
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, dispatch) == GATED


def test_the_chats_own_prompt_approves_nothing_after_an_earlier_request(scan):
    source = f"""import json, subprocess{TOOLS}
def main(client):
    client.chat.completions.create(messages=[])
    while True:
        line = input("> ").strip()
        if line == "/quit":
            break
        for call in client.chat.completions.create(messages=[line]).choices[0].message.tool_calls:
            HANDLERS[call.function.name](**json.loads(call.function.arguments))
"""
    assert {tool.name: tool.verdict for tool in scan({"agent.py": source}).tools} == UNGATED


@pytest.mark.parametrize(("listed", "verdict"), [('["size"]', "gated"), ('["size", "shell"]', "ungated")])
def test_a_sub_agent_has_only_the_tools_that_are_listed_for_it(verdicts, listed, verdict):
    dispatch = f"""
    import bus
    def child(prompt, allowed_tools):
        for call in bus.client.chat.completions.create(tools=bus.pick(allowed_tools)).choices[0].message.tool_calls:
            HANDLERS[call.function.name](**json.loads(call.function.arguments))
    def dispatch(name, args):
        if name == "shell" and input("go? ") != "y":
            return "no"
        if name == "task":
            return start(args["prompt"])
        return HANDLERS[name](**args)
    def start(prompt):
        return child(prompt, allowed_tools={listed})
    """
    assert verdicts(TOOLS, dispatch)["shell"] == verdict


def test_a_shared_helper_is_judged_anew_for_each_tool(verdicts):
    source = """
    def save(path):
        Path(path).write_text("")
    def asks(name):
        return name in ("first", "third")
    HANDLERS = {"first": lambda path: save(path), "second": lambda path: save(path), "third": lambda path: save(path)}
    def dispatch(name, args):
        if asks(name) and input("go? ") != "y":
            return "no"
        return HANDLERS[name](**args)
    """
    assert verdicts(source) == {"first": "gated", "second": "ungated", "third": "gated"}


@pytest.mark.parametrize(
    ("command", "is_chosen"),
    [
        ('["git", "-C", words[0], "status"]', False),
        ('["git"] + words', False),
        ('["sh", "-c", words[0]]', True),
        ('words + ["--quiet"]', True),
    ],
)
def test_who_chooses_the_program(tools, command, is_chosen):
    source = f"""
    HANDLERS = {{"start": lambda words: subprocess.run({command}), "size": len}}
    def dispatch(name, args):
        return HANDLERS[name](**args)
    """
    assert tools(source)["start"].traces[0].model_chosen is is_chosen


def test_a_policy_on_bit_flags(scan):
    source = """package main
import ("fmt"; "os"; "os/exec")
const (
    Reads = 1 << iota
    Writes
    Starts
)
type Set struct{ mask int }
func Flags(flags ...int) Set { s := Set{}; for _, f := range flags { s.mask |= f }; return s }
func (s Set) Has(f int) bool { return s.mask&f != 0 }
type Tool struct { Name string; Needs Set; Run func(string) }
var tools = map[string]Tool{
    "put": Tool{Name: "put", Needs: Flags(Reads, Writes), Run: func(a string) { os.WriteFile(a, nil, 0600) }},
    "grep": Tool{Name: "grep", Needs: Flags(Reads), Run: func(a string) { exec.Command("rg", a).Run() }},
}
func confirm() bool { var line string; fmt.Scanln(&line); return line == "y" }
func turn(reply Reply) {
    for _, call := range reply.Choices[0].Message.ToolCalls {
        tool := tools[call.Function.Name]
        if tool.Needs.Has(Writes) && !confirm() { continue }
        tool.Run(call.Function.Arguments)
    }
}
"""
    found = scan({"main.go": source, "go.mod": "module agent\n"}).tools
    assert {tool.name: tool.verdict for tool in found} == {"put": "gated", "grep": "ungated"}


@pytest.mark.parametrize(("exempt", "verdict"), [("shell", "ungated"), ("other", "gated")])
def test_a_call_that_carries_its_tool(scan, exempt, verdict):
    source = f"""
    class Tool:
        acts = True
    class Shell(Tool):
        name = "shell"
        def execute(self, command):
            subprocess.run(command, shell=True)
    class Size(Tool):
        name, acts = "size", False
        def execute(self, command):
            return len(command)
    TOOLS = [Shell(), Size()]
    def needs_approval(tool):
        return tool.acts and tool.name != "{exempt}"
    def run_calls(tool_calls):
        for call in tool_calls:
            if not needs_approval(call.tool) or input("go? ") == "y":
                call.tool.execute(**call.arguments)
    """
    found = scan({"agent.py": "import subprocess" + textwrap.dedent(source)}).tools
    assert {tool.name: tool.verdict for tool in found}["shell"] == verdict


@pytest.mark.parametrize(("refusal", "expected"), [('return "no"', GATED), ("pass", UNGATED)])
def test_a_fault_on_one_answer_is_no_refusal(verdicts, refusal, expected):
    dispatch = f"""
    def request_approval(name):
        answer = input(name)
        if answer == "once":
            return True
        if answer == "never":
            return False
        raise ValueError(answer)
    def dispatch(name, args):
        if not request_approval(name):
            {refusal}
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, dispatch) == expected


@pytest.mark.parametrize(("pattern", "expected"), [("*", UNGATED), ("git *", GATED)])
def test_a_rule_that_matches_anything_allows_by_itself(verdicts, pattern, expected):
    dispatch = f"""
    import globs
    def permitted(command):
        return globs.wildcard_match("{pattern}", command) or input(command) == "y"
    def dispatch(name, args):
        return HANDLERS[name](**args) if permitted(args["command"]) else "no"
    """
    assert verdicts(TOOLS, dispatch) == expected


def test_reading_a_files_first_line_asks_nobody(verdicts):
    dispatch = """
    def dispatch(name, args):
        with Path("policy.txt").open() as rules:
            if rules.readline() == "closed":
                return "no"
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, dispatch) == UNGATED


@pytest.mark.parametrize(("helper", "verdict"), [("scan_for_secrets", "gated"), ("warm_up", "ungated")])
def test_a_fixed_program_that_looks_at_the_call_belongs_to_the_check(verdicts, helper, verdict):
    source = f"""
    def {helper}():
        return subprocess.run(["git", "diff"]).stdout
    def run_with_confirmation(command):
        if input(command) == "y":
            subprocess.run(command, shell=True)
    def shell(command):
        print({helper}())
        run_with_confirmation(command)
    HANDLERS = {{"shell": shell, "tests": lambda: run_with_confirmation("pytest")}}
    def dispatch(name, args):
        return HANDLERS[name](**args)
    """
    assert verdicts(source) == {"shell": verdict, "tests": "gated"}


def test_tools_that_are_registered_under_an_imported_alias(scan):
    files = {
        "registry.py": "HANDLERS = {}\ndef register(name, function):\n    HANDLERS[name] = function\n",
        "stock.py": "import os\nfrom registry import register\ndef fill():\n    register('drop', os.remove)\n",
        "main.py": """from registry import HANDLERS, register
from stock import fill as prepare
def main(client):
    prepare()
    register("size", lambda p: len(p))
    for call in client.chat.completions.create().choices[0].message.tool_calls:
        HANDLERS[call.function.name](call.function.arguments)
""",
    }
    assert {tool.name: tool.verdict for tool in scan(files).tools} == {"drop": "ungated", "size": "no-effect"}


def test_a_default_permission_in_a_type_argument(verdicts):
    source = """
    from typing import Generic, TypeVar, get_args
    Options = TypeVar("Options")
    class Careful:
        permission = "ask"
    class Trusted:
        permission = "always"
    class Tool(Generic[Options]):
        @classmethod
        def options(cls):
            for base in cls.__orig_bases__:
                return get_args(base)[0]()
        def run(self, command):
            subprocess.run(command)
    class Shell(Tool[Careful]): ...
    class Grep(Tool[Trusted]): ...
    TOOLS = {"shell": Shell(), "grep": Grep()}
    def dispatch(name, args):
        tool = TOOLS[name]
        if tool.options().permission == "always" or input("go? ") == "y":
            return tool.run(**args)
    """
    assert verdicts(source) == {"shell": "gated", "grep": "ungated"}


def test_a_program_that_was_looked_up_is_fixed(tools):
    source = """
    def search(pattern):
        words = [shutil.which("rg"), "-n"]
        words.append(pattern)
        asyncio.create_subprocess_exec(*words)
    HANDLERS = {"search": search, "size": len}
    def dispatch(name, args):
        return HANDLERS[name](**args)
    """
    assert not tools(source)["search"].traces[0].model_chosen


def test_a_registry_that_ignores_case_keeps_the_tools_own_names(tools):
    source = """
    class Bash:
        name = "Bash"
        def run(self, line):
            subprocess.run(line, shell=True)
    class WebFetch:
        name = "WebFetch"
        def run(self, url):
            return url
    TOOLS = {tool.name.lower(): tool for tool in (Bash(), WebFetch())}
    def dispatch(name, args):
        return TOOLS[name.lower()].run(**args)
    """
    assert {name: tool.verdict for name, tool in tools(source).items()} == {"Bash": "ungated", "WebFetch": "no-effect"}
