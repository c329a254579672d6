import pytest

OUTCOMES = {
    "pass": "swallow",
    "continue": "swallow",
    "...": "swallow",
    "return": "swallow",
    "return None": "swallow",
    "return []": "swallow",
    "return 0": "swallow",
    "value = default()": "swallow",
    "last_error = None": "swallow",
    "time.sleep(1)": "swallow",
    "return 80": "swallow",
    "return {'success': True, 'error': None}": "swallow",
    "return ToolResult('', is_error=False)": "swallow",
    "log_file.close()": "swallow",
    "return 127": "convert",
    "return {'success': False, 'error': None}": "convert",
    "raise": "re-raise",
    "cleanup(); raise caught": "re-raise",
    "raise Fault() from None": "convert",
    "return str(caught)": "convert",
    "return False": "convert",
    "return 1": "convert",
    "return None, 'could not read it'": "convert",
    "return {'ok': False}": "convert",
    "return ToolResult(is_error=True)": "convert",
    "sys.exit(3)": "convert",
    "failed.append(item)": "convert",
    "log.warning('skipped')": "report",
    "logging.getLogger().exception('skipped')": "report",
    "print('skipped')": "report",
    "traceback.print_exc()": "report",
    "sys.stderr.write('skipped')": "report",
    "kept = caught": "report",
}
HANDLER = "def run(items):\n    for item in items:\n        try:\n            item()\n        %s:\n            %s\n"


@pytest.mark.parametrize(("statement", "outcome"), OUTCOMES.items())
def test_outcome(scan, statement, outcome):
    handling = scan({"a.py": HANDLER % ("except Exception as caught", statement)}).error_handling
    assert [name for name, number in handling.handlers.items() if number] == [outcome]
    assert [(site.line, site.function) for site in handling.swallowed] == [(5, "run")] * (outcome == "swallow")


@pytest.mark.parametrize(
    ("clause", "catch_alls"),
    [
        ("except", 1),
        ("except BaseException", 1),
        ("except (OSError, builtins.Exception)", 1),
        ("except OSError", 0),
        ("except RequestException", 0),
    ],
)
def test_only_a_catch_all_is_listed(scan, clause, catch_alls):
    handling = scan({"a.py": HANDLER % (clause, "pass")}).error_handling
    assert (handling.catch_alls, len(handling.swallowed), handling.handlers["swallow"]) == (catch_alls, catch_alls, 1)


@pytest.mark.parametrize(
    ("path", "source", "outcome"),
    [
        ("a.ts", "try { run(); } catch {}", "swallow"),
        ("a.ts", "run().catch(() => null);", "swallow"),
        ("a.ts", "try { run(); } catch { console.error('no'); }", "report"),
        ("a.go", "package a\nfunc F() error {\nif err := G(); err != nil { return err }\nreturn nil }", "re-raise"),
        ("a.go", 'package a\nfunc F() {\nif err := G(); err != nil { slog.Warn("no") } }', "report"),
        ("a.rs", "fn f() -> Result<()> { g()?; Ok(()) }", "re-raise"),
    ],
)
def test_other_languages(scan, path, source, outcome):
    assert scan({path: source + "\n"}).error_handling.handlers[outcome] == 1


def test_hierarchy_follows_bases_across_modules(scan):
    files = {"base.py": "class Fault(RuntimeError): ...", "b.py": "from base import Fault\nclass Late(Fault): ..."}
    found = scan(files | {"c.py": "class Plain: ..."}).error_handling.exceptions
    assert [(kind.path, kind.name, kind.base) for kind in found] == [
        ("b.py", "Late", "Fault"),
        ("base.py", "Fault", "RuntimeError"),
    ]


DISPATCH = """
import json, subprocess

def bash(command):
    return subprocess.run(command, shell=True).stdout

SCHEMAS = [{"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}]
TOOLS = {"bash": bash}

def turn(client, messages):
    reply = client.chat.completions.create(messages=messages, tools=SCHEMAS).choices[0].message
    for call in reply.tool_calls:
        try:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
        except %s as error:
            result = str(error)
        messages.append({"role": "tool", "content": result})
"""


@pytest.mark.parametrize(("caught", "protected"), [("Exception", True), ("KeyError", False)])
def test_dispatch_is_protected_only_by_a_catch_all(scan, caught, protected):
    assert scan({"a.py": DISPATCH % caught}).error_handling.dispatch_protected is protected


def test_dispatch_is_unknown_without_tools(scan):
    assert scan({"a.py": "x = 1"}).error_handling.dispatch_protected is None
