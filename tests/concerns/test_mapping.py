from pathlib import Path

import pytest

import archscan.api
from archscan.measure.concerns.sieve import Sieve, Source

RESOLVER = """
def %s(cwd, raw):
    path = Path(raw).expanduser()
    if not path.is_absolute():
        path = cwd / path
    return path
"""
REWORDED = """
def where(base, name):
    return name if os.path.isabs(name) else os.path.join(base, name)
"""
USER = "from shared import resolve\ndef run(cwd, args):\n    return resolve(cwd, args['p']).read_text()\n"
OWN = RESOLVER % "_resolve" + "def run(cwd, args):\n    return _resolve(cwd, args['p']).read_text()\n"


def paths_metrics(result):
    return {name.removeprefix("paths_"): value for name, value in result.metrics.items() if name.startswith("paths_")}


def test_a_shared_helper_is_the_home(scan):
    result = scan({"shared.py": RESOLVER % "resolve", "read.py": USER, "write.py": USER, "odd.py": REWORDED})
    paths = result.concerns["paths"]
    assert (paths.homes, paths.modules) == (("shared.py",), ("odd.py", "shared.py"))
    assert (paths.users, paths.bypassers) == (("read.py", "write.py"), ("odd.py",))
    assert paths.duplicates == (("odd.py:where", "shared.py:resolve"),)
    first = paths.sites[0]
    assert (first.path, first.line, first.function) == ("shared.py", 3, "resolve")
    concentration = (2 / 3) ** 2 + (1 / 3) ** 2
    assert paths_metrics(result) == pytest.approx(
        {
            "modules": 2,
            "functions": 2,
            "home_share": 2 / 3,
            "effective_modules": 1 / concentration,
            "scattering": 4 / 3 * (1 - concentration),
            "bypassers": 1,
        },
        abs=1e-4,
    )


def test_no_home_where_each_has_a_copy(scan):
    result = scan({"a.py": OWN, "b.py": OWN, "c.py": OWN})
    assert result.concerns["paths"].homes == ()
    assert result.concerns["paths"].duplicates == (("a.py:_resolve", "b.py:_resolve", "c.py:_resolve"),)
    metrics = paths_metrics(result)
    assert (metrics["home_share"], metrics["bypassers"], metrics["scattering"]) == (0, 3, 1)


def test_an_absent_concern_has_no_spread(scan):
    result = scan({"a.py": "x = 1"})
    assert list(result.concerns) == ["permissions", "paths", "errors", "context"]
    assert list(paths_metrics(result).values()) == [0] * 6


def test_one_module_is_home_to_all_that_it_holds(scan):
    result = scan({"a.py": OWN + "def is_retryable(error):\n    return error.status == 429\n"})
    assert result.concerns["paths"].homes == result.concerns["errors"].homes == ("a.py",)
    assert result.modules[0].concerns == ("paths", "errors")
    assert result.metrics["paths_scattering"] == 0


def test_a_dialog_is_no_home_for_checks_that_each_tool_makes(scan):
    check = """
        from ui.dialog import show
        def _fine(state, path):
            if state.approval_mode == "yolo":
                return True
            return show(path) in ("y", "a")
    """
    dialog = "def show(title):\n    return input(f'{title}: (y) allow (n) deny')"
    permissions = scan({"a.py": check, "b.py": check, "ui/dialog.py": dialog}).concerns["permissions"]
    assert (permissions.homes, permissions.modules) == ((), ("a.py", "b.py"))
    assert permissions.duplicates == (("a.py:_fine", "b.py:_fine"),)


def test_a_huge_number_is_read(scan):
    result = scan({"a.py": "def locate(root, path):\n    return (root / path).resolve(strict=0x" + "f" * 5000 + ")"})
    assert (result.problems, result.concerns["paths"].modules) == ((), ("a.py",))


def test_the_sieve_holds_back_nothing_that_matches(monkeypatch):
    samples = Path(__file__).parents[2] / "samples" / "harnesses"
    sieved = archscan.api.scan(samples, cache=False, jobs=1).concerns
    monkeypatch.setattr(
        Sieve,
        "passing",
        lambda self, bundles, *_, **__: sorted(
            (one for _, alike in bundles for one in alike), key=lambda one: one.number
        ),
    )
    monkeypatch.setattr(Source, "holds", lambda *_: True)
    assert all(concern.sites for concern in sieved.values())
    assert archscan.api.scan(samples, cache=False, jobs=1).concerns == sieved


def test_detail_lists_every_site_and_copy(make_tree, cli):
    tree = make_tree({"shared.py": RESOLVER % "resolve", "read.py": USER, "write.py": USER, "odd.py": REWORDED})
    text = " ".join(cli(tree, "--concern", "paths").stdout.split())
    assert "home shared.py, 67% of its sites" in text
    assert "bypass it odd.py only use it read.py:" in text
    assert text.count("calls resolve() in shared.py") == 2
    assert "line 2 resolve: expands ~ in a path that it is given" in text
    assert "2 versions odd.py:2 where shared.py:3 resolve" in text


DISPATCH = """
%s
TOOLS = {"read": lambda path: open(path).read()}
def turn(client, messages):
    for call in client.chat.completions.create(model="m", messages=messages).choices[0].message.tool_calls:
        messages.append({"role": "tool", "tool_call_id": call.id, "content": run_tool(call)})
    messages[:] = messages[-40:]
def run_tool(call):
    tool = TOOLS[call.function.name]
%s
"""
ERRORS = "class Error(Exception): ...\nclass OtherError(Error): ...\n"


def test_the_loops_errors_rank_above_a_side_packages(scan):
    files = {
        "agent/loop.py": DISPATCH % ("from agent.errors import Error", "    return tool(call.function.arguments)"),
        "agent/errors.py": ERRORS,
        "index/errors.py": ERRORS,
        **{f"index/{name}.py": "from index.errors import Error" for name in "abc"},
    }
    assert scan(files).concerns["errors"].homes == ("agent/errors.py", "index/errors.py")


def test_dispatch_is_protected_by_a_handler_that_converts(scan):
    guarded = """
    try:
        return tool(call.function.arguments)
    except Exception as error:
        message = f"The tool failed: {error}"
        raise ToolError(message) from error
    """
    assert scan({"loop.py": DISPATCH % ("", guarded)}).error_handling.dispatch_protected
