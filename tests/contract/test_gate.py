import os
import shutil

import pytest

from archscan.rules.contract.catalogue import CONTRACT_RULES
from archscan.rules.contract.schema import load_profile

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs run bits and bash")

API, SESSION, UNDO, EXTRA = (f"src/yuyao/{name}.py" for name in ("agent_api", "session", "undo", "extra"))
NO_CHAT = ("def chat", "def talk")


def check(found, expected):
    """Each expectation is `severity rule path:line`, then words of the message after a bar."""
    heads = [f"{item.severity} {item.rule.removeprefix('contract-')} {item.path}:{item.line}" for item in found]
    assert heads == [entry.partition(" | ")[0] for entry in expected]
    for item, entry in zip(found, expected, strict=True):
        assert entry.partition(" | ")[2] in item.message
        assert item.rule in CONTRACT_RULES
        assert item.remedy


def table(cases):
    return pytest.mark.parametrize(("changes", "expected"), cases.values(), ids=list(cases))


FILES = {
    "accepted": ({}, []),
    "no start script": ({"run_agent.sh": None}, ["error file run_agent.sh:1"]),
    "no installer": ({"install.sh": None}, ["error console-script install.sh:1", "error file install.sh:1"]),
    "no entry file": ({"entry.py": None, "install.sh": ("entry.py", "VERSION")}, ["warning file entry.py:1"]),
    "empty version": ({"VERSION": ""}, ["warning file VERSION:1"]),
    "wheel too deep": ({"wheels/rich.whl": None, "wheels/x/rich.whl": ""}, ["warning file wheels:1"]),
    "bad shell": ({"run_agent.sh": "echo\nfi\n"}, ["error shell-syntax run_agent.sh:2"]),
    "UTF-16 shell": ({"run_agent.sh": "echo\n".encode("utf-16")}, ["error shell-syntax run_agent.sh:1"]),
    "CRLF that parses": ({"run_agent.sh": b"echo\r\n"}, ["warning shell-syntax run_agent.sh:1 | CRLF"]),
    "broken test under src": ({"src/tests/test_a.py": "a = 1\ndef (:\n"}, ["error compile src/tests/test_a.py:2"]),
    "broken file outside src": ({"notes/a.py": "def (:\n"}, []),
    "broken file in a skipped path": ({"src/.github/a.py": "def (:\n"}, []),
    "broken entry file": ({"entry.py": "def (:\n"}, ["warning compile entry.py:1"]),
    "found only by the compiler": ({EXTRA: "return 1\n"}, [f"error compile {EXTRA}:1"]),
    "3.12 syntax": ({EXTRA: 'type A[T] = list[T]\nb = f"{A["x"]}"\n'}, []),
    "3.13 syntax": ({EXTRA: "class A[T = int]: pass\n"}, [f"error compile {EXTRA}:1"]),
}
REMEDIES = {
    "installs nothing": ({"install.sh": "echo done"}, ["error console-script install.sh:1 | makes no file"]),
    "needs an index": ({"install.sh": "echo\npip install ."}, ["error console-script install.sh:2 | needs setuptools"]),
    "no run bit": (
        {"install.sh": "echo\necho > /usr/bin/yuyao"},
        ["error console-script install.sh:2 | not executable"],
    ),
    "missing target": ({"pyproject.toml": ("cli:", "gone:")}, ["warning console-script pyproject.toml:4"]),
    "no module": ({API: None}, [f"error session {API}:1 | yuyao.agent_api does not exist"]),
    "fallback module": (
        {API: "", "agent_api.py": "from yuyao.session import Session\ncreate_session = Session\n"},
        [f"warning spec {SESSION}:2 | deny, mode, role, cwd"],
    ),
    "required argument": ({API: ("cwd=None", "cwd")}, [f"error session {API}:2 | needs cwd"]),
    "async": ({API: ("def ", "async def ")}, [f"error session {API}:2 | coroutine"]),
    "missing name": ({API: ("import Session", "import Session, Gone")}, [f"error session {API}:1 | Gone"]),
    "missing method": ({SESSION: NO_CHAT}, [f"error session {SESSION}:1 | lacks chat"]),
    "tuple": ({SESSION: ("messages = []", "messages = ()")}, [f"error session {SESSION}:4 | a tuple, not a list"]),
    "spec member": ({SESSION: ("def close", "def end")}, [f"warning spec {SESSION}:1 | close"]),
}
COMMANDS = {
    "missing": ({UNDO: None}, ["error command src/yuyao/commands.py:1 | 1 of its 54 slash commands: /undo"]),
    "private handler": ({UNDO: "def _cmd_undo(): pass\n"}, []),
    "longer handler": ({UNDO: "def cmd_undo_all(): pass\n"}, ["error command src/yuyao/commands.py:1"]),
    "longer command": ({UNDO: "x = '/undo-all'\n"}, ["error command src/yuyao/commands.py:1"]),
    "alias": ({"src/yuyao/commands.py": ("'/exit'", "'/quit'")}, []),
    "quoted prefix": ({"src/yuyao/commands.py": ("'/flow:'", "'flow:'")}, []),
    "other handler name": ({UNDO: "def do_undo(): pass\n"}, [f"error command {UNDO}:1 | false alarm"]),
    "bare key": (
        {"src/yuyao/commands.py": ("'/redo'", "'redo'")},
        ["error command src/yuyao/commands.py:1 | false alarm"],
    ),
    "key of a record": (
        {"src/yuyao/commands.py": ("'/role'", "{'role': 'user'}, m['role'], m.get('role')")},
        ["error command src/yuyao/commands.py:1 | 1 of its 54 slash commands: /role"],
    ),
    "data file": ({UNDO: None, "c.json": '["/undo"]'}, ["error command c.json:1 | false alarm"]),
    "comment": ({UNDO: "x = 1  # /undo\n"}, [f"error command {UNDO}:1 | comments"]),
    "docstring in 3.12 syntax": ({UNDO: 'def f[T]():\n    "/undo"\n'}, [f"error command {UNDO}:2 | docstrings"]),
    "docstring hides its line": ({UNDO: 'def cmd_undo(): "doc"\n'}, [f"error command {UNDO}:1"]),
    "hash in a long string": ({UNDO: 'x = """\n# /undo\n"""\n'}, [f"error command {UNDO}:2"]),
    "hash in a short string": ({UNDO: 'print("#", "/undo")\n'}, []),
    "byte order mark": ({UNDO: b"\xef\xbb\xbf# /undo\n"}, [f"note command {UNDO}:1"]),
    "path": ({UNDO: "open('.yuyao/undo')\n"}, [f"note command {UNDO}:1 | /undo"]),
    "test": ({UNDO: None, "tests/test_a.py": "x = '/undo'\n"}, ["note command tests/test_a.py:1"]),
    "unused string": ({UNDO: "NAMES = ['/undo']\n"}, [f"warning command {UNDO}:1 | nothing uses"]),
    "used string": ({UNDO: "NAMES = ['/undo']\n", EXTRA: "from .undo import NAMES\n"}, []),
    "skipped folder": ({UNDO: None, ".d2a_spec/a.py": "x = '/undo'\n"}, ["error command src/yuyao/commands.py:1"]),
}
HIT = f"error stub-phrase {EXTRA}"
STUBS = {
    "real stub": ({EXTRA: "def f():\n    raise NotImplementedError\n"}, [f"{HIT}:2"]),
    "empty bodies": ({EXTRA: "def f(): pass\ndef g(): ...\n"}, []),
    "whole-line comment": ({EXTRA: "  # not implemented\n"}, []),
    "split over lines": ({EXTRA: "x = '''not\nimplemented'''\n"}, []),
    "case and spacing": ({EXTRA: "x = 'Not  Yet\tFully implemented'\n"}, [f"{HIT}:1"]),
    "trailing comment": ({EXTRA: "é = 1  # coming soon\n"}, [f"{HIT}:1 | comment: a false alarm"]),
    "docstring": ({EXTRA: '"""No mock data."""\n'}, [f"{HIT}:1 | docstring: a false alarm"]),
    "prompt": ({EXTRA: 'PROMPT = "Never send fake data"\n'}, [f"{HIT}:1 | prompt text: a false alarm"]),
    "handler": ({EXTRA: "try: f()\nexcept NotImplementedError: g()\n"}, [f"{HIT}:2 | clause: a false alarm"]),
    "suppressed": ({EXTRA: "with suppress(NotImplementedError): f()\n"}, [f"{HIT}:1 | exception: a false alarm"]),
    "status": ({EXTRA: "x = HTTPStatus.NOT_IMPLEMENTED\n"}, [f"{HIT}:1 | constant: a false alarm"]),
    "review": ({EXTRA: "x = 'No security issues found'\n"}, [f"{HIT}:1 | false alarm if"]),
    "abstract": (
        {EXTRA: "class A:\n @abstractmethod\n def f(s): raise NotImplementedError\n"},
        [f"{HIT}:3 | abstract"],
    ),
    "overridden": (
        {EXTRA: "class A:\n def f(s): raise NotImplementedError\nclass B(A):\n def f(s): return 1\n"},
        [f"{HIT}:2 | abstract"],
    ),
    "skipped folders": (
        {f"{name}/a.py": "x = 'mock data'" for name in ("tests", "src/test", ".venv", "minisweagent")},
        [],
    ),
    "stray test": ({"test_a.py": "x = 'mock data'"}, ["error stub-phrase test_a.py:1 | test file"]),
    "build copy": ({"build/a.py": "NotImplementedError"}, ["error stub-phrase build/a.py:1 | in build/"]),
    "git-ignored": ({".gitignore": "old.py", "old.py": "x = 'mock data'"}, ["error stub-phrase old.py:1"]),
    "environment": (
        {"venv/pyvenv.cfg": "", "venv/a.py": "NotImplementedError\n" * 3},
        ["error stub-phrase venv/a.py:1 | 2 more lines in venv/"],
    ),
}
SPEC = {
    "flag": ({"src/yuyao/cli.py": ("--out-dir", "--out")}, ["warning spec run_agent.sh:1 | --out-dir"]),
    "variable": ({"src/yuyao/cli.py": ("D2A_MODEL_COST", "X")}, ["warning spec run_agent.sh:1 | D2A_MODEL_COST"]),
    "built variable": ({"src/yuyao/cli.py": ("D2A_MODEL_COST", "COST"), EXTRA: "x = f'D2A_MODEL_{y}'"}, []),
    "tool": ({"src/yuyao/cli.py": ("multi-edit", "x")}, ["warning spec src/yuyao/cli.py:1 | tools that no code"]),
    "tool in another style": ({"src/yuyao/cli.py": ("multi-edit", "MultiEdit")}, []),
    "budget key": ({"src/yuyao/cli.py": ("max_wall_", "x")}, ["warning spec src/yuyao/cli.py:1 | max_wall_seconds"]),
    "subcommand": ({"src/yuyao/cli.py": ("agents attach", "x")}, ["warning spec src/yuyao/cli.py:1 | agents attach"]),
    "endpoint": ({EXTRA: "url = 'https://api.openai.com/v1'\n"}, [f"warning spec {EXTRA}:1 | endpoint"]),
    "model": ({EXTRA: "model = 'gpt-4o'\nPRICES = {'gpt-4o': 1}\n"}, [f"warning spec {EXTRA}:1 | model name"]),
    "needs installing": ({"entry.py": "from yuyao.cli import main\n"}, ["warning spec entry.py:1 | search path"]),
}


@table(FILES | REMEDIES)
def test_files_installer_and_session(gate, changes, expected):
    check(gate(changes), expected)


@table(COMMANDS)
def test_command_scan(gate, changes, expected):
    check(gate(changes), expected)


@table(STUBS)
def test_stub_scan(gate, changes, expected):
    check(gate(changes), expected)


@table(SPEC)
def test_spec(gate, changes, expected):
    check(gate(changes), expected)


def test_a_real_stub_is_not_called_a_false_alarm(gate):
    [found] = gate(STUBS["real stub"][0])
    assert "false alarm" not in found.message + found.remedy


def test_run_bit(gate):
    check(gate({}, lambda root: (root / "run_agent.sh").chmod(0o644)), ["error executable run_agent.sh:1"])


def test_links_abort_scoring_except_in_skipped_folders(gate):
    def link(root):
        (root / "latest").symlink_to("VERSION")
        (root / "node_modules/x").symlink_to("a")
        os.mkfifo(root / "pipe.py")

    check(gate({"node_modules/a": ""}, link), ["warning packaging latest:1", "warning packaging pipe.py:1"])


def test_shell_scripts_are_parsed_and_never_run(gate, tmp_path):
    script = f"touch {tmp_path}/ran\necho $(touch {tmp_path}/ran)\n"
    gate({"run_agent.sh": script, "install.sh": script})
    assert not (tmp_path / "ran").exists()


def test_without_bash_the_syntax_is_unknown(gate, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    found = [item for item in gate({"run_agent.sh": "fi\n"}, unknown=True) if item.path == "run_agent.sh"]
    check(found, ["note unknown run_agent.sh:1 | bash could not be run"])


def test_an_accepted_candidate_is_told_what_is_unknown(gate):
    assert {item.path for item in gate({}, unknown=True)} == {"src/yuyao/cli.py"}


def test_the_gate_has_54_commands():
    assert len(load_profile("doc2harness").commands.required) == 54
