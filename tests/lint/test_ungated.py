import pytest

import archscan
from archscan.pipeline.lint import lint as lint_tree

HARNESS = """
import json, shlex, subprocess
from pathlib import Path

def approve(name):
    return input(f"Run {{name}}? ") == "y"

def note_path(name):
    return Path(".notes") / f"{{name}}.json"

def start(command):
    subprocess.run(command, shell=True)

def approved_start(command):
    if approve(command):
        start(command)

def shell(command):
    if approve(command):
        subprocess.run(command, shell=True)

def act(argument):
    {body}

TOOLS = {{"shell": shell, "act": act}}

def loop(client, messages):
    reply = client.chat.completions.create(messages=messages, tools=[])
    for call in reply.choices[0].message.tool_calls:
        TOOLS[call.function.name](**json.loads(call.function.arguments))
"""


@pytest.mark.parametrize(
    ("body", "severities"),
    [
        ("subprocess.run(argument, shell=True)", ["error"]),
        ("Path(argument).write_bytes(b'')", ["error"]),
        ("Path(argument).mkdir()", ["note"]),
        ("subprocess.run(['git', 'status'])", ["note"]),
        ("subprocess.run(['git', '-C', argument, 'log'])", ["note"]),
        ("subprocess.run(['node', '--check', argument])", ["note"]),
        ("subprocess.run(['node', argument])", ["error"]),
        ("subprocess.run(['sh', '-c', 'git log ' + argument])", ["error"]),
        ("subprocess.run('git log ' + shlex.quote(argument), shell=True)", ["note"]),
        ("subprocess.run('git log ' + argument, shell=True)", ["error"]),
        ("note_path(argument).write_bytes(b'')", ["error"]),
        ("subprocess.run(['git', 'push', '--force'])", ["error"]),
        ("return approved_start(argument) if argument.startswith('run') else start(argument)", []),
        ("approved_start(argument)", []),
        ("return Path(argument).read_bytes()", []),
    ],
)
def test_severity_follows_what_the_model_controls(lint, body, severities):
    found = lint({"a.py": HARNESS.format(body=body)}, select="ungated-tool").findings
    assert [(finding.subject, finding.severity) for finding in found] == [("tool act", each) for each in severities]


def test_a_harness_that_checks_no_tool_gets_one_finding(lint):
    source = HARNESS.format(body="Path(argument).unlink()").replace("if approve(command):", "if command:")
    (finding,) = lint({"a.py": source}, select="ungated-tool").findings
    assert (finding.severity, len(finding.evidence)) == ("error", 3)
    assert finding.evidence[-1].function == "loop"
    assert finding.message.endswith("2 act: shell, act")


def test_a_question_that_stops_nothing_is_named(lint):
    source = HARNESS.format(body="Path(argument).unlink()").replace("if approve(command):", "if approve(command) or 1:")
    (finding,) = lint({"a.py": source}, select="ungated-tool").findings
    assert finding.message == "2 tools can act without a yes to the question at a.py:5: shell, act"


CHAT = "print(client.chat.completions.create(messages=[]).choices[0].message.tool_calls)"


@pytest.mark.parametrize("beside", ["", CHAT])
def test_a_server_leaves_the_asking_to_its_client(lint, beside):
    source = """
        import subprocess
        from mcp.server.fastmcp import FastMCP
        server = FastMCP("shell")
        @server.tool()
        def shell(command):
            return subprocess.run(command, shell=True)
    """
    found = lint({"a.py": source, "b.py": beside}, select="ungated-tool").findings
    assert [finding.severity for finding in found] == ["note"]


def with_second_dispatcher(names):
    loop = """
def {}(client, messages):
    for call in client.chat.completions.create(messages=messages, tools=[]).choices[0].message.tool_calls:
        if {}:
            TOOLS[call.function.name](**json.loads(call.function.arguments))
"""
    tools = "".join(f"def {name}(path):\n    os.remove(path)\n" for name in names)
    source = f"import json, os\n{tools}TOOLS = dict({', '.join(f'{name}={name}' for name in names)})"
    return {"a.py": source + loop.format("chat", "input('Allow? ') == 'y'") + loop.format("retry", "call.id")}


def test_a_dispatcher_that_skips_the_check_gets_one_finding(lint):
    (finding,) = lint(with_second_dispatcher("abc"), select="ungated-tool").findings
    assert (finding.severity, finding.line, finding.subject) == ("error", 17, "tools a b c")
    assert "on one of their ways" in finding.message


@pytest.mark.parametrize(("names", "new"), [("abcd", 0), ("abc", 0), ("ab", 0), ("abce", 1)])
def test_a_baseline_accepts_it_tool_by_tool(lint, tmp_path, names, new):
    lint(with_second_dispatcher("abcd"), select="ungated-tool", write_baseline=tmp_path / "b.json")
    report = lint(with_second_dispatcher(names), select="ungated-tool", baseline=tmp_path / "b.json")
    assert len(report.findings) == new


def test_a_comment_silences_one_of_its_tools(lint):
    source = with_second_dispatcher("abcd")["a.py"].replace("def b(path):", "def b(path):  # archscan: ignore")
    report = lint({"a.py": source}, select="ungated-tool")
    assert [f.subject for f in (*report.findings, *report.suppressed)] == ["tools a c d", "tool b"]


def test_mending_one_of_its_tools_is_no_regression(make_tree):
    three, two = (archscan.scan(make_tree(with_second_dispatcher(names)), cache=False) for names in ("abc", "ab"))
    found = (archscan.compare(*pair, versions=True).changes.regressions for pair in ((three, two), (two, three)))
    assert [sum("[ungated-tool]" in worse.message for worse in each) for each in found] == [0, 1]


def test_a_finding_on_several_tools_is_reported_for_each_ones_file(make_tree):
    source = HARNESS.format(body="store.drop(argument)").replace("if approve(command):", "if command:")
    files = {"main.py": f"import store{source}", "store.py": "import os\ndef drop(path):\n    os.remove(path)"}
    root = make_tree(files | {"other.py": "import main"})
    reports = [lint_tree(root, files=[root / name], select="ungated-tool") for name in ("store.py", "other.py")]
    assert [[finding.subject for finding in report.findings] for report in reports] == [["all tools"], []]


CONFINED = """
def locate(name):
    target = (Path.cwd() / name).resolve()
    if not target.is_relative_to(Path.cwd()):
        raise PermissionError(name)
    return target
def edit(path):
    if {test}:
        locate(path).write_bytes(b"")
TOOLS["edit"] = edit
"""


@pytest.mark.parametrize(
    ("target", "test", "severities"),
    [
        ("locate(argument)", "path", ["note", "note"]),
        ("locate(argument)", "approve(path)", ["error"]),
        ("Path(argument)", "path", ["error", "note"]),
    ],
)
def test_confined_edits_that_are_never_asked_about_are_a_policy(lint, target, test, severities):
    source = HARNESS.format(body=f"{target}.unlink()") + CONFINED.format(test=test)
    assert [finding.severity for finding in lint({"a.py": source}, select="ungated-tool").findings] == severities


POLICY = """
def check_permission(name, mode):
    if mode == "bypass" or name in ALLOWED:
        return True
    return input(f"Allow {name}? ") == "y"
"""


@pytest.mark.parametrize(("policy", "severity"), [(POLICY, "note"), ("", "error")])
def test_a_framework_may_consult_permission_code_unseen(lint, policy, severity):
    source = """
        import os, subprocess, permissions
        from pydantic_ai import Agent
        def shell(command):
            subprocess.run(command, shell=True)
        def drop(path):
            os.remove(path)
        for node in Agent("model", tools=[shell, drop]).iter("task"):
            permissions.check_permission(node.name, MODE)
    """
    found = lint({"main.py": source, "permissions.py": policy}, select="ungated-tool").findings
    assert [finding.severity for finding in found] == [severity]


@pytest.mark.parametrize(
    ("readme", "severity"), [("It has no permission prompts.", "note"), ("It asks first.", "error")]
)
def test_a_harness_may_say_that_it_never_asks(lint, readme, severity):
    source = with_second_dispatcher("ab")["a.py"].replace("input('Allow? ') == 'y'", "call.id")
    found = lint({"a.py": source, "README.md": readme}, select="ungated-tool").findings
    assert [finding.severity for finding in found] == [severity]
