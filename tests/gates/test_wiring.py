"""Harnesses whose parts are handed to one another, so that a value must be found at its caller."""

import textwrap

import pytest

LOOP = """
import json
def converse(client, run):
    while True:
        message = client.complete()
        for call in message["tool_calls"]:
            run(call["function"]["name"], json.loads(call["function"]["arguments"]))
"""
HEADER = "import os\nfrom dataclasses import dataclass\nfrom loop import converse\n"

CASES = {
    "a backend that asks, and a tool that reaches past it": """
        class Disk:
            def drop(self, path):
                os.remove(path)
        class Asking:
            def __init__(self, inner):
                self.inner = inner
            def drop(self, path):
                if input("go? ") == "y":
                    self.inner.drop(path)
        class Box:
            def __init__(self, backend):
                self.backend = backend
                self.table = {"safe": self.safe, "risky": self.risky}
            def safe(self, path):
                self.backend.drop(path)
            def risky(self, path):
                self.backend.inner.drop(path)
            def use(self, name, arguments):
                return self.table[name](**arguments)
        box = Box(Asking(Disk()))
        converse(None, box.use)
    """,
    "a listener that cancels": """
        @dataclass
        class Event:
            name: str
            cancelled: bool = False
        class Bus:
            def __init__(self):
                self.listeners = []
            def add(self, listener):
                self.listeners.append(listener)
            def emit(self, event):
                for listener in self.listeners:
                    listener(event)
        def question(event):
            if event.name != "risky":
                event.cancelled = input("go? ") != "y"
        bus = Bus()
        bus.add(question)
        TABLE = {"safe": lambda a: os.remove(a["path"]), "risky": lambda a: os.rmdir(a["path"])}
        def use(name, arguments):
            event = Event(name)
            bus.emit(event)
            return None if event.cancelled else TABLE[name](arguments)
        converse(None, use)
    """,
    "records built from the arguments, told apart by their base class": """
        class Change:
            pass
        @dataclass
        class Drop(Change):
            path: str
            def execute(self):
                os.remove(self.path)
        @dataclass
        class Prune:
            path: str
            def execute(self):
                os.rmdir(self.path)
        KINDS = {"safe": Drop, "risky": Prune}
        def use(name, arguments):
            step = KINDS[name](**arguments)
            if not isinstance(step, Change) or input("go? ") == "y":
                return step.execute()
        converse(None, use)
    """,
    "a lambda as the dispatcher": """
        def careful(path):
            return input("go? ") == "y" and os.remove(path)
        TABLE = dict(safe=careful, risky=lambda path: os.rmdir(path))
        converse(None, lambda which, given: TABLE[which](**given))
    """,
}


def verdicts_of(result):
    return {tool.name: tool.verdict for tool in result.tools}


@pytest.mark.parametrize("source", CASES.values(), ids=list(CASES))
def test_wiring(scan, source):
    result = scan({"loop.py": LOOP, "main.py": HEADER + textwrap.dedent(source)})
    assert verdicts_of(result) == {"safe": "gated", "risky": "ungated"}


def test_a_module_for_each_tool(scan):
    files = {
        "loop.py": LOOP,
        "drop.py": 'import os\nNAME = "safe"\nASKS = True\ndef run(a):\n    os.remove(a["path"])',
        "prune.py": 'import os\nNAME = "risky"\ndef run(a):\n    os.rmdir(a["path"])',
        "main.py": """
            import drop, prune
            from loop import converse
            TABLE = {module.NAME: module for module in (drop, prune)}
            def use(name, args):
                if not getattr(TABLE[name], "ASKS", False) or input("go? ") == "y":
                    return TABLE[name].run(args)
            converse(None, use)
        """,
    }
    assert verdicts_of(scan(files)) == {"safe": "gated", "risky": "ungated"}


def test_a_go_command_acts_when_it_is_started_not_when_it_is_built(scan):
    source = """
    package main
    import ("fmt"; "os/exec")
    func agreed() bool { var word string; fmt.Scanln(&word); return word == "y" }
    func careful(args map[string]string) error {
        job := exec.Command("sh", "-c", args["command"])
        if !agreed() { return nil }
        return job.Run()
    }
    func hasty(args map[string]string) error { return exec.Command("sh", "-c", args["command"]).Run() }
    var table = map[string]func(map[string]string) error{"safe": careful, "risky": hasty}
    func serve(reply Reply) {
        for _, call := range reply.ToolCalls { table[call.Name](call.Arguments) }
    }
    """
    result = scan({"go.mod": "module m", "main.go": source})
    assert verdicts_of(result) == {"safe": "gated", "risky": "ungated"}
    assert all(tool.traces[0].model_chosen for tool in result.tools)


@pytest.mark.parametrize(
    ("library", "found"), [("anthropic", ["erase"]), ("numpy", []), ("io\ndef f(r): r.tool_calls", ["erase"])]
)
def test_a_program_that_names_no_model_has_no_tools(scan, library, found):
    source = f"import os, {library}\nTOOLS = {{'erase': lambda path: os.remove(path)}}\n"
    source += "def dispatch(name, args):\n    return TOOLS[name](**args)\n"
    result = scan({"core.py": source, "table.py": "x = 1\n" * 3000})
    assert [tool.name for tool in result.tools] == found


@pytest.mark.parametrize(("count", "reader", "found"), [(9, "", 0), (600, "def read(r): return r.tool_calls", 600)])
def test_a_table_of_any_size_holds_tools_only_if_tool_calls_are_read(scan, count, reader, found):
    entries = "".join(f"    'erase_{n}': lambda path: os.remove(path),\n" for n in range(count))
    source = f"import os\nTOOLS = {{\n{entries}}}\ndef dispatch(name, args):\n    return TOOLS[name](**args)\n{reader}"
    assert len(scan({"core.py": source}).tools) == found
