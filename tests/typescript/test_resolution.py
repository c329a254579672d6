import json

import pytest

CODE = "export const x = 1;"


def manifest(**fields):
    return json.dumps(fields)


def options(**fields):
    return manifest(compilerOptions=fields)


WORKSPACE = {"package.json": manifest(workspaces=["libs/*", "!libs/old"])}
HARMONY = {
    "build-profile.json5": "{modules: [{name: 'entry', srcPath: './entry'}, {name: 'util', srcPath: './util'},]}",
    "entry/oh-package.json5": """{
        name: 'entry', // JSON5
        dependencies: {util: 'file:../util', '@ohos/chart': '../chart', zip: 'file:../zip.har', net: '^1.0.0'},
    }""",
    "util/oh-package.json5": manifest(name="util", main="Main.ets"),
    "chart/oh-package.json5": manifest(name="@ohos/chart"),
}
PAGE = "entry/src/main/ets/Page.ets"

# The importer, what it imports, the other files, and the edge's target. A list holds files of plain code.
CASES = {
    "file before folder": ("a.ts", "./b", ["b.ts", "b/index.ts"], "b.ts"),
    "trailing slash": ("a.ts", "./b/", ["b.ts", "b/index.ts"], "b/index.ts"),
    "parent folder": ("b/a.ts", "..", ["index.tsx"], "index.tsx"),
    "dot in the name": ("a.ts", "./b.view", ["b.view.ts", "b.ts"], "b.view.ts"),
    "js names ts": ("a.ts", "./b.js", ["b.ts", "b.js"], "b.ts"),
    "js names js from js": ("a.js", "./b.js", ["b.ts", "b.js"], "b.js"),
    "mjs is not ts": ("a.ts", "./b.mjs", ["b.ts"], None),
    "cjs names cts": ("a.ts", "./b.cjs", ["b.cts"], "b.cts"),
    "ts extension": ("a.ts", "./b.ts", ["b.ts"], "b.ts"),
    "bundler query": ("a.ts", "./b?worker", ["b.ts"], "b.ts"),
    "left-out file hides the folder": ("a.ts", "./b", ["b.d.ts", "b/index.ts"], None),
    "declarations are not output": (
        "a.ts",
        "./types/b",
        {"package.json": "{}", "types/b.d.ts": CODE, "src/b.ts": CODE},
        None,
    ),
    "bare name is no neighbour": ("a.ts", "b", ["b.ts"], None),
    "folder with a main": ("a.js", "./b", {"b/package.json": manifest(main="go.js"), "b/go.js": CODE}, "b/go.js"),
    "base url": ("a.ts", "b", {"tsconfig.json": options(baseUrl="src"), "src/b.ts": CODE}, "src/b.ts"),
    "jsconfig": ("a.js", "~/b", {"jsconfig.json": options(paths={"~/*": ["./s/*"]}), "s/b.js": CODE}, "s/b.js"),
    "longest alias": (
        "a.ts",
        "@/ui/b",
        {"tsconfig.json": options(paths={"@/*": ["s/*"], "@/ui/*": ["u/*"]}), "s/ui/b.ts": CODE, "u/b.ts": CODE},
        "u/b.ts",
    ),
    "paths follow the file that sets them": (
        "app/a.ts",
        "@b",
        {
            "app/tsconfig.json": manifest(extends=["../one", "../conf/two.json"]),
            "one.json": options(paths={"@b": ["b.ts"]}),
            "conf/two.json": options(paths={"@b": ["b.ts"]}),
            **dict.fromkeys(["b.ts", "app/b.ts", "conf/b.ts"], CODE),
        },
        "conf/b.ts",
    ),
    "own paths replace inherited ones": (
        "app/a.ts",
        "@b",
        {
            "app/tsconfig.json": manifest(extends="../tsconfig.json", compilerOptions={"paths": {"@c": ["c"]}}),
            "tsconfig.json": options(paths={"@b": ["b.ts"]}),
            "b.ts": CODE,
        },
        None,
    ),
    "extends a workspace package": (
        "app/a.ts",
        "@/b",
        {
            **WORKSPACE,
            "app/tsconfig.json": manifest(extends="presets/base.json"),
            "libs/presets/package.json": manifest(name="presets"),
            "libs/presets/base.json": options(paths={"@/*": ["${configDir}/src/*"]}),
            "app/src/b.ts": CODE,
        },
        "app/src/b.ts",
    ),
    "referenced project that includes the file": (
        "src/a.ts",
        "@/b",
        {
            "tsconfig.json": manifest(files=[], references=[{"path": "./tools.json"}, {"path": "./web.json"}]),
            "tools.json": manifest(include=["tools"], compilerOptions={"paths": {"@/*": ["tools/*"]}}),
            "web.json": manifest(include=["src/**/*"], compilerOptions={"paths": {"@/*": ["src/*"]}}),
            **dict.fromkeys(["tools/b.ts", "src/b.ts"], CODE),
        },
        "src/b.ts",
    ),
    "root dirs": ("s/v/a.ts", "./b", {"tsconfig.json": options(rootDirs=["s", "t"]), "t/v/b.ts": CODE}, "t/v/b.ts"),
    "module suffixes": (
        "a.ts",
        "./b",
        {"tsconfig.json": options(moduleSuffixes=[".ios", ""]), "b.ts": CODE, "b.ios.ts": CODE},
        "b.ios.ts",
    ),
    "built main maps to its source": (
        "a.ts",
        "core",
        {
            **WORKSPACE,
            "libs/core/package.json": manifest(name="core", main="dist/index.js"),
            "libs/core/tsconfig.json": manifest(include=["index.ts", "src/**/*"], compilerOptions={"outDir": "dist"}),
            **dict.fromkeys(["libs/core/index.ts", "libs/core/src/index.ts", "libs/core/dist/index.js"], CODE),
        },
        "libs/core/index.ts",
    ),
    "export pattern without a tsconfig": (
        "a.ts",
        "@x/core/tools/run",
        {
            **WORKSPACE,
            "libs/core/package.json": manifest(name="@x/core", exports={"./tools/*": {"import": "./dist/esm/t/*.mjs"}}),
            "libs/core/src/t/run.ts": CODE,
        },
        "libs/core/src/t/run.ts",
    ),
    "conditions": (
        "a.ts",
        "core",
        {
            **WORKSPACE,
            "libs/core/package.json": manifest(
                name="core", exports={"types": "./t.d.ts", "browser": "./b.js", "require": "./r.js", "import": "./i.js"}
            ),
            **{f"libs/core/{name}": CODE for name in ("t.d.ts", "b.js", "r.js", "i.js")},
        },
        "libs/core/i.js",
    ),
    "outside the workspace": (
        "a.ts",
        "old",
        {**WORKSPACE, "libs/old/package.json": manifest(name="old"), "libs/old/index.ts": CODE},
        None,
    ),
    "pnpm workspace": (
        "a.ts",
        "b",
        {"pnpm-workspace.yaml": "packages: [p/*]", "p/b/package.json": manifest(name="b"), "p/b/index.ts": CODE},
        "p/b/index.ts",
    ),
    "linked folder": (
        "app/a.ts",
        "b",
        {"app/package.json": manifest(dependencies={"b": "file:../lib"}), "lib/index.js": CODE},
        "lib/index.js",
    ),
    "own name": (
        "a.ts",
        "me/b",
        {"package.json": manifest(name="me", exports={"./b": "./c.ts"}), "c.ts": CODE},
        "c.ts",
    ),
    "private import": (
        "a.ts",
        "#lib/b",
        {"package.json": manifest(imports={"#lib/*": "./dist/lib/*.js"}), "src/lib/b.ts": CODE},
        "src/lib/b.ts",
    ),
    "ets before ts": (PAGE, "./B", ["entry/src/main/ets/B.ts", "entry/src/main/ets/B.ets"], "entry/src/main/ets/B.ets"),
    "module main": (PAGE, "util", {**HARMONY, "util/Main.ets": CODE, "util/Index.ets": CODE}, "util/Main.ets"),
    "below a module": (
        PAGE,
        "util/src/main/ets/B",
        {**HARMONY, "util/src/main/ets/B.ets": CODE},
        "util/src/main/ets/B.ets",
    ),
    "slash is a dependency": (PAGE, "@ohos/chart", {**HARMONY, "chart/Index.ets": CODE}, "chart/Index.ets"),
    "dot is the platform": (PAGE, "@ohos.chart", {**HARMONY, "chart/Index.ets": CODE}, None),
    "module that is no dependency": ("chart/Index.ets", "util", {**HARMONY, "util/Main.ets": CODE}, None),
    "dependency by module name": (
        "chart/Index.ets",
        "u",
        {**HARMONY, "chart/oh-package.json5": manifest(dependencies={"u": "@module:util"}), "util/Main.ets": CODE},
        "util/Main.ets",
    ),
    "archive": (PAGE, "zip", {**HARMONY, "zip/Index.ets": CODE}, None),
    "installed version": (PAGE, "net", {**HARMONY, "net/Index.ets": CODE}, None),
    "overridden version": (
        PAGE,
        "net",
        {**HARMONY, "oh-package.json5": manifest(overrides={"net": "file:./net"}), "net/Index.ets": CODE},
        "net/Index.ets",
    ),
}


@pytest.mark.parametrize(("importer", "specifier", "others", "target"), CASES.values(), ids=list(CASES))
def test_edge(analyse, importer, specifier, others, target):
    files = dict.fromkeys(others, CODE) if isinstance(others, list) else others
    found = analyse({importer: f'import {{ x }} from "{specifier}";', **files})
    assert [edge.target for edge in found.edges] == ([target] if target else [])
    assert found.imports.problems() == []


def test_require_takes_its_own_condition(analyse):
    package = manifest(name="me", exports={"import": "./i.js", "require": "./r.js"})
    found = analyse({"package.json": package, "a.js": 'require("me");', "i.js": CODE, "r.js": CODE})
    assert [edge.target for edge in found.edges] == ["r.js"]


KINDS = {
    'import "./b";': "load",
    'import {} from "./b";': "load",
    'import type from "./b";': "load",
    'import { type T, x } from "./b";': "load",
    'import b = require("./b");': "load",
    'export import b = require("./b");': "load",
    'import type b = require("./b");': "type",
    'declare module "m" { import { x } from "./b"; }': "type",
    'export { type T } from "./b";': "type",
    'export type * as b from "./b";': "type",
    'export /* all */ * from "./b";': "load",
    'export * as b from "./b";': "load",
    'export { default } from "./b" with { kind: "x" };': "load",
    'const { x } = await import("./b");': "load",
    "require(`./b`).start();": "load",
    'class A { static b = require("./b"); }': "load",
    'class A { b = require("./b"); }': "lazy",
    'import("./b").then(start);': "lazy",
    'function f() { return require("./b"); }': "lazy",
    'import { T } from "./b"; let t: T[] = o.T; // T': "type",
    'import * as b from "./b"; let t: b.T, u: typeof b;': "type",
    'import { T } from "./b"; class A implements T {}': "type",
    'import { T } from "./b"; class A extends T { t?: T }': "load",
    'new T(); import { T } from "./b"; let t: T;': "load",
    'import { T } from "./b"; let t: T; export { T };': "load",
    'import { T } from "./b"; let t: T = { T };': "load",
    'import { T, x } from "./b"; let t: T = x;': "load",
    'import type T from "./b";': "type",
    'import { type T } from "./b";': "type",
    'export type { T } from "./b";': "type",
    'export type * from "./b";': "type",
    'let t: import("./b").T;': "type",
    'let t: import("./b").T<string>[];': "type",
    'load<typeof import("./b")>();': "type",
    '/// <reference path="b.ts" />': "type",
    "import(`./${b}`);": None,
    'loader.require("./b");': None,
    '// import "./b";': None,
    "const text = `import './b';`;": None,
}


@pytest.mark.parametrize(("code", "kind"), KINDS.items())
def test_kind(analyse, code, kind):
    found = analyse({"a.ts": code, "b.ts": CODE})
    assert [edge.kind for edge in found.edges] == ([kind] if kind else [])
    assert found.facts["a.ts"].problems == ()


MISSING = {
    "./protos": False,
    "./gone": True,
    "@/gone": True,
    "left-pad": False,
    "./logo.svg": False,
    "./generated/api": False,
    "./protos/api": False,
    "../outside": False,
}


@pytest.mark.parametrize(("specifier", "missing"), MISSING.items())
def test_missing(analyse, specifier, missing):
    files = {"a.ts": f'import "{specifier}";', "tsconfig.json": options(paths={"@/*": ["*"]}), ".gitignore": "protos/"}
    [(_, resolution)] = analyse(files).imports.of_file["a.ts"]
    assert resolution.missing is missing


MALFORMED = {
    "tsconfig": ("tsconfig.json", '{\n"compilerOptions": {\n"paths" 1}}', "not valid JSON at line 3"),
    "package": ("package.json", '{"name": ', "not valid JSON at line 1"),
    "harmony": ("oh-package.json5", "{name: }", "not valid JSON at line 1"),
    "profile": ("build-profile.json5", "{modules: [", "not valid JSON at line 1"),
    "list": ("package.json", "[]", "does not hold a JSON object"),
    "ring": ("tsconfig.json", manifest(extends="./tsconfig.json"), "extends itself"),
    "no base": ("tsconfig.json", manifest(extends="./base"), "extends ./base, which is not in the tree"),
    "wrong shape": ("tsconfig.json", options(paths=["x"], baseUrl=3), "paths is not an object"),
    "too deep": ("tsconfig.json", "[" * 100_000, "not valid JSON"),
}


@pytest.mark.parametrize(("path", "content", "message"), MALFORMED.values(), ids=list(MALFORMED))
def test_malformed_manifest_is_named_and_the_scan_goes_on(scan, path, content, message):
    found = scan({path: content, "a.ts": 'import "./b";', "b.ts": CODE})
    assert [(problem.path, problem.message.partition(";")[0]) for problem in found.problems] == [(path, message)]
    assert [(edge.source, edge.target) for edge in found.edges] == [("a.ts", "b.ts")]
