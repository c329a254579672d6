from pathlib import Path

import pytest

from archscan.model.errors import UsageError
from archscan.pipeline.lint import lint as lint_tree

SAMPLES = Path(__file__).parents[2] / "samples" / "harnesses"
WORK = "def work():\n    return 1"
ORPHAN = "def work(): <-\n    return 1"
REACH = {
    "a chain that nothing starts": {
        "app/__init__.py": "",
        "app/__main__.py": "def go():\n    from .core import loop",
        "app/core/__init__.py": WORK,
        "app/core/loop.py": WORK,
        "app/memory.py": "from . import index <-\n" + WORK,
        "app/index.py": ORPHAN,
        "app/limits.py": "MOST = 1",
        "tests/test_memory.py": "import app.memory",
    },
    "named by a manifest, a script or a string": {
        "pyproject.toml": '[project.scripts]\napp = "app.shell:go"',
        "run.sh": "python -m app.batch",
        "app/__init__.py": "",
        "app/shell.py": "MODELS = ['app.remote.Model']\n" + WORK,
        "app/batch.py": WORK,
        "app/remote.py": WORK,
        "app/lost.py": ORPHAN,
    },
    "found by a loader": {
        "main.py": "import app.tools",
        "app/__init__.py": "",
        "app/tools/__init__.py": "import pkgutil\nFOUND = pkgutil.iter_modules(__path__)",
        "app/tools/shell.py": WORK,
        "app/lost.py": ORPHAN,
    },
    "declared": {
        "archscan.toml": '[lint]\nentry-points = ["plug"]',
        "main.py": WORK,
        "plug/a.py": WORK,
        "b.py": ORPHAN,
    },
    "scripts": {"main.py": WORK, "tidy.py": WORK + "\nwork()", "scripts/b.py": WORK},
    "no entry point": {"a.py": WORK, "b.py": WORK},
    "outside Rust's module tree": {
        "Cargo.toml": '[package]\nname = "m"',
        "src/main.rs": "mod gate;\nfn main() {}",
        "src/gate.rs": "pub fn ask() {}",
        "src/lost.rs": "pub fn ask() {} <-",
    },
    "TypeScript": {
        "src/index.ts": "import './gate';",
        "src/gate.ts": "export function ask() {}",
        "src/lost.ts": "export function ask() {} <-",
    },
}


@pytest.mark.parametrize("files", REACH.values(), ids=list(REACH))
def test_unreachable_module(check, files):
    check("unreachable-module", files)


def test_generated_code_may_load_any_module_of_its_own_project(lint):
    idle = "export function idle() {\n" + "  idle();\n" * 150 + "}"
    files = {"rpc/package.json": "{}", "rpc/main.ts": "import './generated/routes';", "rpc/idle.ts": idle}
    files |= {"ui/package.json": "{}", "ui/idle.ts": idle, "ui/small.ts": "export function small() { return 1; }"}
    found = lint(files, select="unreachable-module").findings
    assert {f.path: f.severity for f in found} == {
        "rpc/idle.ts": "note",
        "ui/idle.ts": "warning",
        "ui/small.ts": "note",
    }


def module(lines):
    return "def work():\n" + "    work()\n" * (lines - 1)


@pytest.mark.parametrize(
    ("sizes", "rules"),
    [
        ([990, 200, 81], ["unfinished"]),
        ([400, 400, 400], []),
        ([2400, 100], []),
        ([10], []),
        ([12] * 30, ["fragmented"]),
        ([12] * 6, []),
        ([60] * 30, []),
    ],
)
def test_size_and_division(lint, sizes, rules):
    report = lint({f"m{n}.py": module(size) for n, size in enumerate(sizes)}, select="unfinished,fragmented")
    assert ([finding.rule for finding in report.findings], report.failed) == (rules, False)


def test_identical_helpers_are_one_finding(check):
    body = "(base, name):{}\n    path = base / name\n    return path if path.exists() else None"
    files = {
        "a.py": "def locate" + body.format(" <-"),
        "b.py": "def find" + body.format("  # Finds it."),
        "c.py": "def find" + body.format(""),
        "d.py": "def find" + body.format("").replace("exists", "is_file"),
    }
    (finding,) = check("duplicate-helper", files)
    assert (finding.severity, [site.path for site in finding.evidence]) == ("note", ["b.py", "c.py"])


def test_a_cycle_shows_its_shortest_loop(check):
    files = {"a.py": "import b <-", "b.py": "import c\nimport a", "c.py": "import a", "d.py": "def f():\n    import d2"}
    (finding,) = check("import-cycle", files | {"d2.py": "import d"})
    assert finding.message == "import cycle: a.py -> b.py -> a.py, in a tangle of 3 modules"


@pytest.mark.parametrize(
    ("package", "severity"), [("LIMIT = 1\nfrom .a import run", "note"), ("from .a import run\nLIMIT = 1", "warning")]
)
def test_a_cycle_through_a_package_counts_if_a_name_comes_too_late(lint, package, severity):
    files = {"app/__init__.py": package, "app/a.py": "from . import LIMIT\ndef run(): return LIMIT"}
    assert [finding.severity for finding in lint(files, select="import-cycle").findings] == [severity]


@pytest.mark.parametrize(("first", "severity"), [("import b", "note"), ("from b import run", "warning")])
def test_a_cycle_counts_if_a_name_is_taken(lint, first, severity):
    files = {"a.py": first, "b.py": "import a\ndef run(): return a"}
    assert [finding.severity for finding in lint(files, select="import-cycle").findings] == [severity]


def test_a_copied_module_gets_one_warning(lint):
    source = "".join(f"def f{size}():\n" + "    work()\n" * size for size in (16, 20))
    source = {"a.py": source, "b.py": source, "c.py": module(9), "d.py": module(9)}
    found = lint(source, select="duplicate-helper").findings
    assert [(f.message.split("(")[0], f.severity) for f in found] == [
        ("f20", "warning"),
        ("f16", "note"),
        ("work", "note"),
    ]


@pytest.mark.parametrize("name", ["__new__", "__exit__"])
def test_special_methods_are_no_helpers(check, name):
    source = f"class One:\n    def {name}(cls):\n" + "        prepare(cls)\n" * 20
    check("duplicate-helper", {"a.py": source, "b.py": source})


def test_rust_may_have_cycles(check):
    files = {"src/lib.rs": "mod a; mod b;", "src/a.rs": "use crate::b::B; pub struct A;"}
    check("import-cycle", files | {"Cargo.toml": '[package]\nname = "m"', "src/b.rs": "use crate::a::A; pub struct B;"})


def test_layers_and_bans(check):
    settings = """
        [lint]
        layers = ["app.cli", ["src/app/tools", "app/memory.py"], "core"]
        forbid = [{ from = "app/core", to = "subprocess" }, { from = "app/cli.py", to = "app.memory" }]
    """
    files = {
        "archscan.toml": settings,
        "src/app/__init__.py": "",
        "src/app/cli.py": "from app.tools import shell\nfrom app import memory <-",
        "src/app/tools/shell.py": "import subprocess\nfrom app.core import types\nfrom app import memory <-",
        "src/app/memory.py": "def load():\n    from app import cli <-",
        "src/app/core/types.py": "from subprocess import run <-\nimport subprocess_tee\nimport app.free",
        "src/app/free.py": "import app.cli",
    }
    check("forbidden-import", files)


def test_a_layer_that_matches_nothing_is_refused(lint):
    with pytest.raises(UsageError, match=r"lint\.layers names 'tool'.*Did you mean 'tools'"):
        lint({"archscan.toml": '[lint]\nlayers = ["tool"]', "tools/a.py": ""})


KEYS = {
    "in code": """
        import os
        a = os.getenv("OPENAI_API_KEY", "your-api-key-here") <-
        b = os.environ.get("MODEL_TOKEN") or "sk-..." <-
        client = Client(api_key="YOUR_API_KEY") <-
        headers = {"Authorization": "Bearer <api-key>"} <-
        def connect(key="sk-xxxxxxxx"): ... <-
        local = Client(api_key="EMPTY")
        unset = os.getenv("OPENAI_API_KEY", "")
        hint = "your-api-key-here"
        print("export OPENAI_API_KEY=your-key")
    """,
    "in a template that the code reads": {
        ".env.example": "ARC_API_KEY=your_arc_api_key_here <-\nUNUSED_KEY=your_key_here\n# OLD_KEY=changeme\nB_KEY=",
        "a.py": "import os\nkeys = os.getenv('ARC_API_KEY', ''), os.getenv('OLD_KEY'), os.getenv('B_KEY')",
    },
    "tested for": {
        ".env.example": "ARC_API_KEY=your_arc_api_key_here",
        "a.py": "import os\nif os.environ['ARC_API_KEY'].startswith('your_'):\n    raise SystemExit('Set a key.')",
    },
    "TypeScript": {
        ".env.sample": 'export A_KEY="<your key>" # Paste it. <-',
        "a.ts": "const a = process.env.A_KEY;\nconst apiKey = process.env.B_KEY ?? 'your-api-key'; <-",
    },
}


@pytest.mark.parametrize("files", KEYS.values(), ids=list(KEYS))
def test_placeholder_key(check, files):
    check("placeholder-key", files)


def test_provider_lock_in(lint):
    source = """
        class Chat:
            def ask(self, text):
                reply = self.client.responses.create(input=text, previous_response_id=self.last)
                self.last = reply.id
    """
    assert [(f.line, f.severity) for f in lint({"a.py": source}, select="provider-lock-in").findings] == [
        (3, "warning")
    ]


def test_swallowed_error(check):
    source = """
        def run(tool):
            try:
                tool()
            except KeyError:
                pass
            except Exception: <-
                pass
    """
    check("swallowed-error", source)


PLANTED = {
    "layered": set(),
    "one-file": {"lossy-context", "unfinished"},
    "two-dispatchers": {"ungated-tool", "uncaught-tool-error"},
    "lying-flag": {"ungated-tool"},
    "prefix-check": {"weak-path-check", "lossy-context", "missing-timeout"},
    "per-tool-copies": {
        "ungated-tool",
        "scattered-concern",
        "duplicate-helper",
        "missing-encoding",
        "uncaught-tool-error",
        "unconfined-tool",
    },
    "fragmented": {"ungated-tool", "weak-path-check", "import-cycle", "fragmented", "uncaught-tool-error"},
    "unfinished": {
        "unresolved-import",
        "ungated-tool",
        "stub",
        "swallowed-error",
        "unfinished",
        "missing-encoding",
        "missing-timeout",
    },
}


@pytest.mark.parametrize(("name", "rules"), PLANTED.items(), ids=list(PLANTED))
def test_each_sample_shows_its_planted_flaws(name, rules):
    assert {finding.rule for finding in lint_tree(SAMPLES / name, cache=False).findings} == rules


@pytest.mark.parametrize(("marker", "severities"), [("SKILL.md", {"note"}), ("README.md", {"error", "warning"})])
def test_a_bundled_skill_is_no_part_of_the_program(lint, marker, severities):
    source = module(20) + "match work():\n    case 1: pass"
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in ((marker, ""), ("pack.py", source))}
    files["pyproject.toml"] = "[project]\nrequires-python = '>=3.9'"
    assert {f.severity for f in lint(files, select="duplicate-helper,syntax-error").findings} == severities


def test_a_skill_has_its_own_dependencies(lint):
    files = {"requirements.txt": "rich", "sheets/SKILL.md": "", "sheets/make.py": "import openpyxl"}
    assert [finding.severity for finding in lint(files, select="undeclared-dependency").findings] == ["note"]


def test_tools_that_disagree_on_paths_get_one_warning(lint):
    test = "if not target.is_relative_to(ROOT):\n        raise PermissionError(path)"
    tool = """from pathlib import Path
ROOT = Path.cwd()
def {}(path):
    target = (ROOT / path).expanduser().resolve()
    {}
    return target.{}()
"""
    works = {"read": "read_bytes", "drop": "unlink", "make": "touch"}
    files = {f"{name}.py": tool.format(name, test * (name == "drop"), work) for name, work in works.items()}
    files["main.py"] = """
        import json, read, drop, make
        TOOLS = {"read": read.read, "drop": drop.drop, "make": make.make}
        def main(client, messages):
            for call in client.chat.completions.create(messages=messages, tools=[]).choices[0].message.tool_calls:
                TOOLS[call.function.name](**json.loads(call.function.arguments))
    """
    found = lint(files, select="scattered-concern,unconfined-tool").findings
    assert [(f.rule, f.severity) for f in found] == [("unconfined-tool", "warning"), ("scattered-concern", "note")]


LONG_BODY = "def work(items):\n" + "".join(f"    items.append(step({n}))\n" for n in range(16))
LONG_CALL = "def work(items):\n    return step(\n" + "".join(f"        items.get({n}),\n" for n in range(16)) + "    )"


@pytest.mark.parametrize(
    ("folders", "source", "severities"),
    [
        (("chat", "tools"), LONG_BODY, ["warning"]),
        (("addon_chrome", "addon_firefox"), LONG_BODY, ["note"]),
        (("chat", "tools"), LONG_CALL, []),
    ],
)
def test_variants_and_long_delegations_are_no_warning(lint, folders, source, severities):
    found = lint({f"{folder}/a.py": source for folder in folders}, select="duplicate-helper").findings
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize(
    ("taken", "severity"), [("from one.base import LIMIT", "note"), ("from one import run", "warning")]
)
def test_packages_that_take_names_only_from_their_own_modules_load_in_any_order(lint, taken, severity):
    files = {
        "one/__init__.py": "from one.a import run",
        "one/a.py": "from two.base import LIMIT\ndef run(): return LIMIT",
        "two/__init__.py": "from two.b import work",
        "two/b.py": f"{taken}\ndef work(): return 1",
    }
    found = lint(files | dict.fromkeys(("one/base.py", "two/base.py"), "LIMIT = 1"), select="import-cycle").findings
    assert [finding.severity for finding in found] == [severity]


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("export function help() { return Client.title; }", "note"),
        ("export const help = () => Client.title;", "note"),
        ("export const help = memo(() => Client.title);", "note"),
        ("export class help { title = Client.title; }", "note"),
        ("export class help { static title = Client.title; }", "warning"),
        ("export const help = Client.title;", "warning"),
        ("export class help extends Client {}", "warning"),
    ],
)
def test_a_cycle_of_es_modules_counts_if_a_name_is_used_as_they_load(lint, use, severity):
    files = {
        "a.ts": "import { help } from './b';\nexport class Client { run() { return help(); } }",
        "b.ts": f"import {{ Client }} from './a';\n{use}",
    }
    assert [finding.severity for finding in lint(files, select="import-cycle").findings] == [severity]


@pytest.mark.parametrize(
    ("path", "severity"), [("config_template.py", "note"), ("examples/a.py", "note"), ("config.py", "warning")]
)
def test_an_example_key_belongs_in_an_example(lint, path, severity):
    findings = lint({path: "api_key = 'your_api_key_here'"}, select="placeholder-key").findings
    assert [finding.severity for finding in findings] == [severity]


@pytest.mark.parametrize(("head", "severity"), [("class Part: pass", "note"), ("from c import Part", "warning")])
def test_copies_that_work_on_their_own_types_cannot_be_merged(lint, head, severity):
    source = f"{head}\ndef parts(text):\n" + "".join(f"    text += Part({n})\n" for n in range(15))
    findings = lint({"a.py": source, "b.py": source, "c.py": "class Part: pass"}, select="duplicate-helper").findings
    assert [finding.severity for finding in findings] == [severity]


@pytest.mark.parametrize(("top", "ending"), [("", "; importing app/b.py first fails"), ("from . import a", "")])
def test_a_cycle_is_harmless_if_its_package_fixes_a_sound_order(lint, top, ending):
    files = {
        "app/__init__.py": top,
        "app/a.py": "LIMIT = 1\nfrom .b import run",
        "app/b.py": "from .a import LIMIT\nrun = 1",
    }
    (finding,) = lint(files, select="import-cycle").findings
    assert finding.message == f"import cycle: app/a.py -> app/b.py -> app/a.py{ending}"
    assert finding.severity == ("warning" if ending else "note")


def test_copied_methods_are_a_note(lint):
    source = "class Provider:\n" + "".join(f"    {line}\n" for line in LONG_BODY.splitlines())
    assert [f.severity for f in lint({"a.py": source, "b.py": source}, select="duplicate-helper").findings] == ["note"]


def test_a_table_of_example_keys_gets_one_finding(check):
    (finding,) = check("placeholder-key", "A = {'api_key': 'your-key'} <-\nB = {'api_key': 'sk-...'}")
    assert [site.line for site in finding.evidence] == [2]


@pytest.mark.parametrize(("imported", "severity"), [("guard", "error"), ("sys", "note")])
def test_a_fault_in_a_module_that_nothing_loads_is_a_note(lint, imported, severity):
    guard = (
        "import os\ndef check(path, root):\n    if not os.path.realpath(path).startswith(root):\n        raise OSError"
    )
    found = lint({"main.py": f"import {imported}", "guard.py": guard}, select="weak-path-check").findings
    assert [finding.severity for finding in found] == [severity]
