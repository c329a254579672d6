import re
from pathlib import Path

import pytest

import archscan.api
from archscan.model.errors import UsageError

TREE = {
    "meter.py": "def count(name):\n    if SAMPLE_RATE:\n        statsdClient.incr(name)\n",
    "loop.py": "from meter import count\ndef step():\n    count('steps')\n",
    "note.py": "def note():\n    return 'statsd client incr'  # statsdClient.incr(name)\n",
}


def declared(signal, name="usage", extra=""):
    return TREE | {"archscan.toml": f"[concerns.{name}]\n{extra}\n[[concerns.{name}.signals]]\n{signal}\n"}


def test_a_concern_of_ones_own(scan):
    result = scan(declared('why = "counts"\nneeds = [{ call = "statsd client.incr(", when = "sample*" }]'))
    usage = result.concerns["usage"]
    assert (usage.homes, usage.modules, usage.users) == (("meter.py",), ("meter.py",), ("loop.py",))
    assert [(site.line, site.function, site.why) for site in usage.sites] == [(3, "count", "counts")]
    assert result.metrics["usage_modules"] == 1


def test_the_manual_s_example_works(scan):
    manual = (Path(__file__).parents[2] / "docs" / "concerns.md").read_text(encoding="utf-8")
    settings = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    code = "def charge(self, usage):\n    self.cost += usage.input_tokens * PRICE\n"
    assert scan({"pyproject.toml": settings, "a.py": code}).concerns["cost"].modules == ("a.py",)


def test_a_changed_declaration_is_not_answered_from_the_cache(make_tree):
    for call, expected in (("incr(", ("meter.py",)), ("count(", ("loop.py",))):
        tree = make_tree(declared(f'why = "counts"\nneeds = [{{ call = "{call}" }}]'))
        assert archscan.api.scan(tree).concerns["usage"].modules == expected


def test_a_step_asks_where_its_value_comes_from_and_goes(scan):
    signal = 'why = "w"\nneeds = [{ call = "scrub(", from = "user & !setting", to = "request" }]'
    send = "def send(client, text):\n    client.messages.create(model='m', messages=[text])\n"
    files = {
        "send.py": send,
        "typed.py": "from send import send\ndef f(c):\n    send(c, scrub(input()))",
        "shown.py": "def f():\n    print(scrub(input()))",
        "set.py": "from send import send\ndef f(c):\n    send(c, scrub(os.environ['A']))",
    }
    assert scan(declared(signal) | files).concerns["usage"].modules == ("typed.py",)


def test_a_drop_is_any_way_of_shortening(scan):
    signal = 'why = "w"\nneeds = [{ drop = "jobs & $front", by = "setting" }]'
    ways = {
        "sliced": "return jobs[-config.n :]",
        "deleted": "del jobs[: -config.n]",
        "bounded": "return deque(jobs, maxlen=config.n)",
        "head": "return jobs[: config.n]",
        "tail_deleted": "del jobs[config.n :]",
        "fixed": "return jobs[-9:]",
    }
    files = {f"{name}.py": f"def f(jobs, config):\n    {line}" for name, line in ways.items()}
    assert scan(declared(signal) | files).concerns["usage"].modules == ("bounded.py", "deleted.py", "sliced.py")


GOOD = 'why = "w"\nneeds = [{ call = "x" }]'
FAULTS = {
    "no reason": (declared('needs = [{ call = "x" }]'), r"'concerns.usage.signals\[0\]'.*`why`"),
    "no needs": (declared('why = "w"\nneeds = []'), r"signals\[0\].needs'"),
    "wrong type": (declared(GOOD + '\nweight = "high"'), r"signals\[0\].weight'"),
    "misspelt kind": (declared('why = "w"\nneeds = [{ cal = "x" }]'), r"needs\[0\].cal'.*Did you mean 'call'"),
    "two kinds": (declared('why = "w"\nneeds = [{ call = "x", test = "y" }]'), "exactly one of"),
    "facet of no use": (declared('why = "w"\nneeds = [{ name = "x", when = "y" }]'), r"needs\[0\].when'"),
    "unknown origin": (declared('why = "w"\nneeds = [{ call = "x", from = "modle" }]'), r"needs\[0\].from'.*'modle'"),
    "bounds of a call": (declared('why = "w"\nneeds = [{ call = "x", by = "user" }]'), r"needs\[0\].by'.*`call`"),
    "unknown list": (declared('why = "w"\nneeds = [{ call = "@nope" }]'), r"needs\[0\].call'.*'@nope'"),
    "empty phrase": (declared('why = "w"\nneeds = [{ call = "x |" }]'), "no phrase"),
    "ring of lists": (declared('why = "w"\nneeds = [{ call = "@a" }]', extra='words.a = ["@a"]'), "includes itself"),
    "built-in name": (declared(GOOD, name="paths"), "'concerns.paths': is built in"),
    "taken metric": (declared(GOOD, name="halstead"), "would redefine the metric halstead_modules"),
    "odd name": (declared(GOOD, name='"a b"'), "no name for a concern"),
    "strategy": (declared(GOOD + '\nstrategy = "summarize"'), r"signals\[0\].strategy'"),
}


@pytest.mark.parametrize(("files", "message"), FAULTS.values(), ids=list(FAULTS))
def test_a_bad_declaration_is_named(scan, files, message):
    with pytest.raises(UsageError, match=message):
        scan(files)
