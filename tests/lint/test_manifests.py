"""Builds that work get no error, whichever documented form their manifests take."""

import json

import pytest

USES = "import httpx, numpy\nimport rich <-"
DECLARING = {
    "setuptools files": {
        "pyproject.toml": '[tool.setuptools.dynamic]\ndependencies = {file = "deps.txt"}\n'
        'optional-dependencies.math = {file = ["more/math.in"]}',
        "deps.txt": "httpx",
        "more/math.in": "numpy",
    },
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires = httpx>=1; numpy\n[flake8]\nexclude =\n  rich"},
    "setup.cfg files": {
        "setup.cfg": "[options]\ninstall_requires = file: deps.txt\n[options.extras_require]\nmath =\n  numpy",
        "deps.txt": "httpx",
    },
    "setup.py": {
        "setup.py": "import setuptools\nsetuptools.setup(install_requires=('httpx',), tests_require=read('dev.txt'))",
        "dev.txt": "numpy",
    },
    "hatch": {
        "pyproject.toml": '[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["deps.txt"]',
        "hatch.toml": '[envs.default]\nextra-dependencies = ["numpy"]',
        "deps.txt": "httpx",
    },
    "Poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\nnumpy = [{version = "1", python = "<3.12"}, {version = "2"}]\n'
        '[tool.poetry.group.web.dependencies]\nhttpx = {version = "*"}\n'
        '[dependency-groups]\nrich = [{include-group = "web"}]'
    },
    "pixi": {"pixi.toml": '[dependencies]\nnumpy = "*"\n[feature.web.target.linux-64.pypi-dependencies]\nhttpx = "*"'},
    "conda": {"environment.yml": "dependencies:\n  - conda-forge::numpy=2\n  - pip:\n    - httpx"},
    "an installer's file": {"install.sh": "pip install -r deps.txt numpy", "deps.txt": "httpx"},
}


@pytest.mark.parametrize("files", DECLARING.values(), ids=list(DECLARING))
def test_each_way_to_declare_a_dependency(check, files):
    check("undeclared-dependency", files | {"a.py": USES})


@pytest.mark.parametrize("name", ["pixi.toml", "hatch.toml", "setup.cfg", "pnpm-workspace.yaml"])
def test_a_malformed_manifest_is_named(scan, name):
    found = scan({name: "```\n[a", "a.py": "", "a.ts": 'import "lib";'} | library("x"))
    assert [problem.path for problem in found.problems] == [name]


def test_dependencies_that_a_hook_computes_are_unknown(check):
    manifest = '[project]\ndynamic = ["dependencies"]\n[tool.hatch.metadata.hooks.custom]\nkind = "all"'
    check("undeclared-dependency", {"pyproject.toml": manifest, "a.py": "import rich"})


@pytest.mark.parametrize(
    ("source", "declared", "severities"),
    [
        ("import mem0, strands_tools", "mem0ai\nstrands-agents-tools", []),
        ("import profiling, compression, annotationlib", "rich", []),
        ("from google.cloud import speech_v1, secretmanager", "google-cloud-speech\ngoogle-cloud-secret-manager", []),
        ("from azure.ai.inference import Client", "azure-ai-inference", []),
        ("from opentelemetry import trace", "opentelemetry-sdk", []),
        ("from google.cloud import storage, bigquery", "google-cloud-storage", ["error"]),
        ("from google import genai", "google-generativeai", ["error"]),
        ("import google.auth", "google-genai", ["note"]),
        ("import zork", "some-toolkit", ["note"]),
        ("import zork, some_toolkit", "some-toolkit", ["error"]),
        ("import psutil", "some-toolkit", ["error"]),
        ("import httpx, some_toolkit", "some-toolkit", ["note"]),
    ],
)
def test_import_names_and_distributions(lint, source, declared, severities):
    report = lint({"a.py": source, "requirements.txt": declared}, select="undeclared-dependency")
    assert [finding.severity for finding in report.findings] == severities


RESOLVING = {
    "a bare folder yields to a dependency": {
        "requirements.txt": "mcp",
        "mcp/server.py": "",
        "tools/shell.py": "",
        "a.py": "from mcp.server import Server\nfrom mcp import Client\nimport tools.shell\nimport tools.gone <-",
    },
    "a project that lists itself keeps its folder": {
        "pyproject.toml": '[project]\nname = "app"\noptional-dependencies.all = ["app[web]"]',
        "app/loop.py": "",
        "a.py": "from app.loop import gone <-",
    },
    "a portion of a namespace": {
        "requirements.txt": "acme-core",
        "acme/tools/__init__.py": "",
        "google/mine.py": "",
        "a.py": "import acme.tools, acme.core, google.mine, google.protobuf\nfrom acme.tools import gone <-",
    },
    "a package beside a script of its name": {
        "agent.py": "from agent.loop import run\nfrom agent.gone import walk <-",
        "agent/__init__.py": "",
        "agent/loop.py": "run = 1",
    },
    "folders that go skips": {
        "go.mod": "module x.io/a\nignore (\n./web\nstatic\n)",
        **dict.fromkeys(["_old/a.go", "web/b/a.go", "ui/static/a.go"], 'package a\nimport _ "x.io/a/gone"'),
        "ui/web/a.go": 'package a\nimport _ "x.io/a/gone" <-',
    },
    "a framework's modules": {
        "web/package.json": '{"devDependencies": {"@react-router/dev": "7"}}',
        "web/a.ts": 'import type { R } from "./+types/a";\nimport type { P } from "./$types"; <-',
    },
    "types in comments": {"a.js": '/** @type {import("./gone.js").T} */\nlet a;'},
}


@pytest.mark.parametrize("files", RESOLVING.values(), ids=list(RESOLVING))
def test_only_imports_that_fail_are_unresolved(check, files):
    check("unresolved-import", files)


PLACING = {
    "pyproject.toml": '[tool.setuptools]\npackage-dir = {"acme.app" = "code/main"}',
    "setup.cfg": "[options]\npackage_dir =\n  acme.app = code/main",
    "setup.py": "setup(package_dir={'acme.app': 'code/main'})",
    "hatch.toml": '[build.targets.wheel.sources]\n"code/main" = "acme/app"',
}


@pytest.mark.parametrize(("name", "text"), PLACING.items(), ids=list(PLACING))
def test_a_build_can_rename_a_folder(check, name, text):
    source = "from acme.app.b import x\nfrom acme.app.b import y <-"
    check("unresolved-import", {name: text, "code/main/__init__.py": "", "code/main/b.py": "x = 1", "a.py": source})


ROOTS = {
    "hatch packages": {"pyproject.toml": '[tool.hatch.build.targets.wheel]\npackages = ["lib/app"]'},
    "hatch sources": {"pyproject.toml": '[tool.hatch.build]\nsources = ["lib"]'},
    "Poetry": {"pyproject.toml": '[tool.poetry]\npackages = [{include = "app", from = "lib"}]'},
    "setup.cfg": {"setup.cfg": "[options]\npackage_dir =\n  =lib"},
}


@pytest.mark.parametrize("files", ROOTS.values(), ids=list(ROOTS))
def test_a_build_can_name_the_folder_of_its_packages(analyse, files):
    assert [e.target for e in analyse(files | {"a.py": "import app.b", "lib/app/b.py": ""}).edges] == ["lib/app/b.py"]


def test_a_package_on_the_way_closes_a_cycle_without_an_edge(scan):
    files = {"till.py": "import stock.units", "stock/__init__.py": "import till", "stock/units.py": ""}
    found = scan(files | {"shop/__init__.py": "from . import a", "shop/a.py": "import shop.b", "shop/b.py": ""})
    assert found.cycles == (("stock/__init__.py", "till.py"),)
    assert [edge.target for edge in found.edges if edge.source == "till.py"] == ["stock/units.py"]
    (finding,) = (finding for finding in found.findings if finding.rule == "import-cycle")
    assert finding.message == "import cycle: stock/__init__.py -> till.py -> stock/__init__.py"


def library(folder, **manifest):
    return {f"{folder}/package.json": json.dumps({"name": "lib"} | manifest), f"{folder}/index.ts": "export {}"}


USE = {"a.ts": 'import "lib";'}
SCRIPTS = {
    "pnpm member": (USE | library("libs/x") | {"pnpm-workspace.yaml": "packages: ['libs/*']"}, ["libs/x/index.ts"]),
    "below a member": (USE | library("libs/x/demo") | {"pnpm-workspace.yaml": "packages: ['libs/*']"}, []),
    "pnpm exclusion": (USE | library("libs/x") | {"pnpm-workspace.yaml": "packages: ['libs/**', '!**/x']"}, []),
    "Deno member": (
        USE
        | {"deno.json": '{"workspace": ["./x"]}', "x/deno.json": '{"name": "lib", "exports": "./m.ts"}', "x/m.ts": ""},
        ["x/m.ts"],
    ),
    "an import map's file": (
        USE
        | {
            "deno.jsonc": '{"importMap": "m/map.json"} // c',
            "m/map.json": '{"imports": {"lib": "./b.ts"}}',
            "m/b.ts": "",
        },
        ["m/b.ts"],
    ),
    "a custom condition": (
        USE
        | library("x", exports={"dev": "./dev.ts", "default": "./index.ts"})
        | {"x/dev.ts": "", "package.json": '{"workspaces": ["x"]}'}
        | {"tsconfig.json": '{"compilerOptions": {"customConditions": ["dev"]}}'},
        ["x/dev.ts"],
    ),
    "a framework's alias": (
        {"package.json": '{"dependencies": {"@sveltejs/kit": "2"}}', "a.ts": 'import "$lib/b";', "src/lib/b.ts": ""},
        ["src/lib/b.ts"],
    ),
    "JSDoc types, but no examples": (
        {"a.js": '/** @import { B } from "./b.js"\n@param {import("./c.js").C} c\n@example import("./d.js") */'}
        | {"b.js": "", "c.js": "", "d.js": "", "e.ts": '/** @type {import("./d.js").D} */'},
        ["b.js", "c.js"],
    ),
}


@pytest.mark.parametrize(("files", "targets"), SCRIPTS.values(), ids=list(SCRIPTS))
def test_where_a_script_import_leads(analyse, files, targets):
    assert [edge.target for edge in analyse(files).edges] == targets


def test_an_import_map_declares_packages(check):
    source = 'import "openai/helpers";\nimport "npm:zod@4";\nimport "chalk"; <-'
    check("undeclared-dependency", {"deno.json": '{"imports": {"openai": "npm:openai@4"}}', "a.ts": source})


@pytest.mark.parametrize(
    ("suffix", "main", "module"),
    [
        ("py", "import importlib\nimportlib.import_module(f'plugins.{input()}')", "def run(): pass"),
        ("py", "import importlib\nimportlib.import_module('plugins.' + input())", "def run(): pass"),
        ("ts", "import 'fs';\nawait import(`./plugins/${name}.js`);", "export function run() {}"),
    ],
)
def test_a_computed_import_reaches_only_the_folder_that_it_names(check, suffix, main, module):
    files = {f"main.{suffix}": main, f"plugins/shell.{suffix}": module, f"stray.{suffix}": module + " <-"}
    check("unreachable-module", files)
