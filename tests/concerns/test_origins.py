import textwrap

import pytest

from archscan.flow.destinations import destinations
from archscan.flow.origins import origins
from archscan.flow.program import Program
from archscan.flow.sketch import Sketch
from archscan.model import body as b

ORIGINS = {
    "a tool's parameter": ("@tool\ndef read(path):\n    inner(path)\ndef inner(p):\n    probe(p)", {"argument"}),
    "a call's arguments": ("def f(call):\n    probe(json.loads(call.function.arguments)['path'])", {"argument"}),
    "a reply": ("def f(c):\n    probe(c.messages.create(model='m').content)", {"reply"}),
    "typed": ("def ask():\n    return input().strip()\ndef f():\n    probe(ask())", {"user"}),
    "a setting kept in a field": (
        "class A:\n    def __init__(self):\n        self.at = getenv('X')\n    def f(self):\n        probe(self.at)",
        {"setting"},
    ),
    "a list of messages": ("def f():\n    log = []\n    log.append({'role': 'user'})\n    probe(log)", {"history"}),
    "a process": ("def f():\n    probe(subprocess.run('ls').stdout)", {"output"}),
    "fixed": ("def f():\n    probe(Path(__file__).parent / 'data')", set()),
    "overwritten": ("def f():\n    x = input()\n    x = 'a'\n    probe(x)", set()),
    "only counted": ("def f():\n    probe(len(input()))", set()),
    "another call of one helper": (
        "def same(x):\n    return x\ndef f():\n    same(input())\n    probe(same(1))",
        set(),
    ),
    "no caller": ("def f(x):\n    probe(x)", {"unseen"}),
}
DESTINATIONS = {
    "sent": ("def f(c):\n    x = probe()\n    c.messages.create(model='m', messages=x)", {"request"}),
    "a tool's result": ("def cut():\n    return probe()\n@tool\ndef read():\n    return cut()", {"result"}),
    "shown by a helper": ("def say(x):\n    print(x)\ndef f():\n    say(probe())", {"screen"}),
    "saved": ("def f(p):\n    p.write_text(json.dumps(probe()))", {"disk"}),
    "kept": ("def f(s):\n    s.messages.append({'role': 'user', 'content': probe()})", {"message", "history"}),
    "tested before acting": ("def f(c):\n    if probe():\n        os.system(c)", {"test", "gate"}),
    "tested after acting": ("def run():\n    return probe()\ndef main():\n    if run():\n        stop()", {"test"}),
    "overwritten": ("def f():\n    x = probe()\n    x = 1\n    print(x)", set()),
}


def probed(analyse, source):
    analysis = analyse({"a.py": textwrap.dedent(source)})
    for routine in analysis.symbols.all_routines():
        for node in b.walk(analysis.body(routine)):
            if type(node) is b.Call and b.chain(node.callee) == "probe":
                return Sketch(Program(analysis)), routine, node
    raise AssertionError("no probe")


@pytest.mark.parametrize(("source", "expected"), ORIGINS.values(), ids=list(ORIGINS))
def test_origin(analyse, source, expected):
    sketch, routine, call = probed(analyse, source)
    assert {origin for origin, _ in origins(sketch, routine, *call.arguments)} == expected


@pytest.mark.parametrize(("source", "expected"), DESTINATIONS.values(), ids=list(DESTINATIONS))
def test_destination(analyse, source, expected):
    assert {place for place, _ in destinations(*probed(analyse, source))} == expected
