"""Runs far longer than real code has are cut short, and cost neither the scan nor their short neighbours."""

import pytest

from archscan.flow.callgraph import calls_of


def targets(analysis, path, index=0):
    return [repr(edge.target) for edge in calls_of(analysis).callees(analysis.symbols.routines[path][index])]


def test_re_exports(analyse):
    files = {f"m{n}.py": f"from m{n + 1} import work\n" for n in range(400)} | {"m400.py": "def work(): pass\n"}
    analysis = analyse(files | {"far.py": "from m0 import work\nwork()", "near.py": "from m380 import work\nwork()"})
    assert (targets(analysis, "far.py"), targets(analysis, "near.py")) == ([], ["m400.py:work"])


@pytest.mark.parametrize(("generation", "expected"), [(20, ["a.py:A0.get"]), (300, [])])
def test_ancestors(analyse, generation, expected):
    classes = "class A0:\n    def get(self): pass\n" + "".join(f"class A{n + 1}(A{n}): pass\n" for n in range(300))
    assert targets(analyse({"a.py": f"{classes}A{generation}().get()\n"}), "a.py") == expected


@pytest.mark.parametrize(
    ("path", "template"),
    [("a.py", "{}"), ("a.ts", "{}"), ("a.go", "package a\nvar v = {}\n"), ("a.rs", "static V: u8 = {};")],
)
def test_chained_calls(analyse, path, template):
    def top(links):
        analysis = analyse({path: template.format("x" + ".a()" * links)})
        routine = analysis.symbols.routines[path][0]
        return [chain for chain, _ in routine.outline.calls], analysis.body(routine)

    chains, body = top(100)
    assert (len(chains), body is not None) == (100, True)
    assert "x" + ".a()" * 20 + ".a" in chains
    chains, body = top(300)
    assert ("?" in chains, body) == (True, None)
    assert 100 < len(chains) < 150
    assert max(map(len, chains)) < 600


def test_a_run_that_is_cut_short_keeps_the_names_around_it(analyse):
    source = "before = one\nfar = " + "a = " * 300 + "near = work\nafter = two\n"
    bindings = analyse({"a.py": source}).facts["a.py"].functions[0].bindings
    assert {b.target: b.value for b in bindings if b.target != "a"} == {"before": "one", "far": "?", "after": "two"}
