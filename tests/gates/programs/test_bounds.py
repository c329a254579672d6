"""Scanned code is never run, and none makes the analysis take long."""

import pytest

SERVE = 'def main():\n    converse(["put"], lambda name, args: globals()[name](**args))\n'
COSTLY = {
    "a huge string": 'x = "a" * 10**12\nfor _ in range(99):\n    x = x + x',
    "a huge number": "x = 9 ** 9 ** 9 << 10 ** 10",
    "a padded string": 'x = "a".ljust(10**12) + "{:>999999999999}".format(1) + "%999999999999s" % "a"',
    "a pattern that backtracks": 'import re\nx = re.match("(a+)+$", "a" * 60 + "b")',
    "an endless loop that polls": "while True:\n    if os.getppid():\n        break",
    "a list that holds itself": "x = []\nx.append(x)\nx == x.copy()",
}
ENDLESS = {
    "nested comprehensions": "[0 for a in range(999) for b in range(999) for c in range(999) for d in range(999)]",
    "a doubling key": "x = ()\nfor _ in range(99):\n    x = (x, x)\ny = {x: 1}",
    "a branching recursion": "def f(n):\n    return [f(n + 1) for _ in range(50)]\nf(0)",
}


@pytest.mark.parametrize("source", COSTLY.values(), ids=list(COSTLY))
def test_what_would_be_costly_to_run_is_left_unknown(verdicts, source):
    assert verdicts(f"{source}\n{SERVE}") == {"put": "ungated"}


@pytest.mark.parametrize("source", ENDLESS.values(), ids=list(ENDLESS))
def test_a_start_that_never_ends_hides_no_tool(verdicts, source):
    assert verdicts(f"{source}\n{SERVE}") == {"put": "ungated"}


def test_a_tool_that_spends_the_budget_is_unknown(executed):
    source = "".join(f"def step{n}(path):\n    step{n + 1}(path)\n" for n in range(40))
    source += "def step40(path):\n    os.remove(path)\ndef put(path):\n    step0(path)\n"
    tool = executed(source + SERVE.replace('["put"]', '["look", "put"]'))["put"]
    assert tool.verdict == "unknown"
    assert "budget" in tool.reason


def test_nothing_is_run(verdicts, tmp_path):
    trace = tmp_path / "trace"
    source = f"""
Path({str(trace)!r}).write_text("ran")
os.mkdir({str(trace)!r})
exec("open({str(trace).encode()!r}, 'w')")
"""
    assert verdicts(source + SERVE) == {"put": "ungated"}
    assert not trace.exists()


def test_a_tool_that_a_budget_cuts_off_in_a_dialog_is_not_harmless(tools):
    busy = "".join(f"    text = str(text) + str({at})\n" for at in range(2000))
    source = f"""
def run_with_permission(text, work):
    busy(text)
    work()
def busy(text):
{busy}
def dispatch(name, args):
    if name == "put":
        run_with_permission(args["text"], lambda: os.remove("notes"))
"""
    assert tools(source)["put"].verdict == "unknown"


@pytest.mark.parametrize(("handlers", "verdict"), [(3, "ungated"), (30, "unknown")])
def test_one_budget_covers_all_the_handlers_that_a_tool_may_have(tools, handlers, verdict):
    busy = "".join(f"    text = str(text) + str({at})\n" for at in range(300))
    source = "".join(f"def step{n}(text):\n{busy}" for n in range(handlers))
    source += f"""
def last(text):
    os.remove(text)
STEPS = {{"tidy": [{"".join(f"step{n}, " for n in range(handlers))}last], "idle": []}}
def dispatch(name, args):
    for step in STEPS[name]:
        run = {{"tidy": step}}[name]
        run(args["text"])
"""
    assert tools(source)["tidy"].verdict == verdict
