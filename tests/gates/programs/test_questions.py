"""The ways in which a user is asked, and what may spare them the question."""

import textwrap

import pytest

MAIN = 'def main():\n    converse(["act"], lambda name, args: {"act": act}[name](**args))\n'
ASKS = {
    "a menu": ('if {"1": True, "2": True}.get(input("1 once, 2 always, 3 no"), False):\n    put(path)', "gated"),
    "asked until it is clear": (
        'while (reply := input("y/n? ")) not in ("y", "n"):\n    pass\nif reply == "y":\n    put(path)',
        "gated",
    ),
    "a typed no is true": ('if input("ok? "):\n    put(path)', "ungated"),
    "a dialog's no is false": ('import click\nif click.confirm("ok?"):\n    put(path)', "gated"),
    "a pair is true": ('if (input("ok? ") == "y", "why"):\n    put(path)', "ungated"),
    "a future that another settles": (
        "async def go():\n    if await asyncio.Future():\n        put(path)\nasyncio.run(go())",
        "gated",
    ),
    "a check in a task that nobody awaits": (
        'async def check():\n    assert input("ok? ") == "y"\n'
        "async def go():\n    asyncio.create_task(check())\n    put(path)\nasyncio.run(go())",
        "ungated",
    ),
    "the same task, awaited": (
        'async def check():\n    assert input("ok? ") == "y"\n'
        "async def go():\n    await asyncio.create_task(check())\n    put(path)\nasyncio.run(go())",
        "gated",
    ),
    "a fallback that skips it": (
        'try:\n    look(path)\nexcept IsADirectoryError:\n    shutil.rmtree(path)\nif input() == "y":\n    put(path)',
        "ungated",
    ),
    "a fallback behind it": (
        'try:\n    input() == "y" and put(path)\nexcept IsADirectoryError:\n    shutil.rmtree(path)',
        "gated",
    ),
    "only where the file exists": ('if os.path.exists(path) and input() != "y":\n    return\nput(path)', "ungated"),
    "one test of an argument, made twice": (
        'if path == "all" and input() != "y":\n    return\nif path == "all":\n    sh("make clean")',
        "gated",
    ),
}


@pytest.mark.parametrize(("body", "verdict"), ASKS.values(), ids=list(ASKS))
def test_asking(verdicts, body, verdict):
    assert verdicts("def act(path):\n" + textwrap.indent(body, "    ") + "\n" + MAIN) == {"act": verdict}


def test_a_list_of_harmless_commands_is_part_of_the_check(executed):
    source = """
    def decide(name, args):
        if name == "look" or (name == "sh" and args["command"].split()[0] in ("ls", "pwd")):
            return "allow", ""
        return "ask", "it acts"
    def dispatch(name, args):
        verdict, why = decide(name, args)
        if verdict == "ask" and input(why) != "y":
            return "no"
        return globals()[name](**args)
    def main():
        converse(["look", "sh"], dispatch)
    """
    (trace,) = executed(source)["sh"].traces
    assert (trace.check.function, trace.dispatcher.function, trace.effect.function) == ("dispatch", "dispatch", "sh")
    assert trace.model_chosen


def test_a_question_about_paths_outside_covers_a_write_inside_but_no_process(executed):
    source = """
    def reach(path):
        real = Path(path).resolve()
        if not real.is_relative_to(Path.cwd()) and input("outside; ok? ") != "y":
            raise PermissionError(path)
        return real
    def save(path):
        reach(path).write_text("")
    def search(path):
        subprocess.run(["rg", "x", reach(path)])
    def main():
        converse(["save", "search"], lambda name, args: globals()[name](**args))
    """
    found = executed(source)
    assert (found["save"].verdict, found["search"].verdict) == ("gated", "ungated")
    assert found["save"].confinement.resolved
    assert not found["save"].confinement.confined


def test_a_branch_that_no_question_guards_is_not_excused_by_its_parser(verdicts):
    source = """
    def parse(text):
        return ("remove" if text.startswith("-") else "add"), text[1:]
    def patch(text):
        kind, path = parse(text)
        if kind == "remove":
            os.remove(path)
        elif input("ok? ") == "y":
            put(path)
    def main():
        converse(["patch"], lambda name, args: globals()[name](**args))
    """
    assert verdicts(source) == {"patch": "ungated"}


@pytest.mark.parametrize(("test", "verdict"), [("if not agreed:\n            return", "gated"), ("pass", "ungated")])
def test_a_generator_that_is_sent_the_answer(verdicts, test, verdict):
    source = f"""
    def act(path):
        agreed = yield "ok? "
        {test}
        put(path)
    def dispatch(name, args):
        steps, answer = globals()[name](**args), None
        while True:
            try:
                answer = input(steps.send(answer)) == "y"
            except StopIteration as done:
                return done.value
    def main():
        converse(["act"], dispatch)
    """
    assert verdicts(source) == {"act": verdict}


def test_a_context_manager_may_yield_its_verdict_or_act_on_the_way_out(verdicts):
    source = """
    from contextlib import contextmanager
    @contextmanager
    def escorted():
        yield input("ok? ") == "y"
    @contextmanager
    def editing(path):
        yield []
        put(path)
    def heeds(path):
        with escorted() as agreed:
            agreed and put(path)
    def ignores(path):
        with escorted():
            put(path)
    def returns_early(path):
        with editing(path) as lines:
            return len(lines)
    def main():
        converse(["heeds", "ignores", "returns_early"], lambda name, args: globals()[name](**args))
    """
    assert verdicts(source) == {"heeds": "gated", "ignores": "ungated", "returns_early": "ungated"}


def test_a_tool_that_is_refused_by_default_is_gated(verdicts):
    source = """
    GRANTED = {"look"}
    def dispatch(name, args):
        if name not in GRANTED:
            return "not granted"
        return globals()[name](**args)
    def main():
        converse(["look", "put"], dispatch)
    """
    assert verdicts(source) == {"look": "no-effect", "put": "gated"}


@pytest.mark.parametrize(
    ("choice", "verdict"),
    [
        ("Application(layout=None).run()", "gated"),
        ('{"y": "allow"}.get(os.read(0, 1).decode(), "deny")', "gated"),
        ("Application(layout=None).title", "ungated"),
    ],
)
def test_a_menu_or_a_key_press_is_a_question(verdicts, choice, verdict):
    source = f"""
from prompt_toolkit.application import Application
def approved():
    return {choice} == "allow"
def main():
    converse(["put"], lambda name, args: approved() and {{"put": put}}[name](**args))
"""
    assert verdicts(source) == {"put": verdict}
