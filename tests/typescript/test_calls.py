import pytest

from archscan.flow.callgraph import calls_of

# The other module, the calling code, and the functions that the call in `main` reaches.
CASES = {
    "default function": ("export default function run() {}", 'import go from "./b"; main: go()', ["run"]),
    "anonymous default": ("export default async () => {};", 'import go from "./b"; main: go()', ["default"]),
    "default name": ("const run = () => {}; export default run;", 'import go from "./b"; main: go()', ["run"]),
    "default instance": ("class A { f() {} } export default new A();", 'import a from "./b"; main: a.f()', ["A.f"]),
    "renamed export": ("function a() {} export { a as b };", 'import { b as c } from "./b"; main: c()', ["a"]),
    "renamed re-export": ('export { deep as b } from "./c";', 'import { b } from "./b"; main: b()', ["deep"]),
    "star": ('export * from "./c";', 'import * as b from "./b"; main: b.deep()', ["deep"]),
    "named star": ('export * as c from "./c";', 'import { c } from "./b"; main: c.deep()', ["deep"]),
    "namespace": ("export namespace N { export function f() {} }", 'import { N } from "./b"; main: N.f()', ["f"]),
    "exports member": ("exports.f = function () {};", 'const b = require("./b"); main: b.f()', ["f"]),
    "exports object": (
        "function a() {} module.exports = { b: a, c() {} };",
        'const { b, c: d } = require("./b"); main: b(); d()',
        ["a", "c"],
    ),
    "whole export": ("function run() {} module.exports = run;", 'const go = require("./b"); main: go()', ["run"]),
    "whole export as default": ("module.exports = () => {};", 'import go from "./b"; main: go()', ["default"]),
    "export assignment": ("function run() {} export = run;", 'import go = require("./b"); main: go()', ["run"]),
    "forwarded module": ('module.exports = require("./c");', 'const { deep } = require("./b"); main: deep()', ["deep"]),
    "inline require": ("exports.f = () => {};", 'main: require("./b").f()', ["f"]),
    "awaited import": ("export function f() {}", 'main: const { f } = await import("./b"); f()', ["f"]),
    "object method": ("export const api = { f() {} };", 'import { api } from "./b"; main: api.f()', ["api.f"]),
    "object key is no function": ("", "function f() {} const o = { f: () => 1 }; main: f()", ["f"]),
    "parameter property": (
        "export class B { f() {} } export class A { constructor(readonly b: B) {} }",
        'import { A } from "./b"; let a: A; main: a.b.f()',
        ["B.f"],
    ),
    "field arrow": ("", "class A { f = () => {}; } main: new A().f()", ["A.f"]),
    "getter": ("", "class A { get b(): A {} set b(v) {} f() {} } main: new A().b.f()", ["A.f"]),
    "implements": (
        "",
        "interface I { f(): void } class A implements I { f() {} } let i: I; main: i.f()",
        ["A.f", "I.f"],
    ),
    "callback element": ("", "class A { f() {} } const all = [new A()]; main: all.map((a) => a.f())", ["A.f"]),
    "map element": ("", 'class A { f() {} } const m = new Map<string, A>(); main: m.get("a")!.f()', ["A.f"]),
    "destructured": ("", "class A { f() {} } type O = { a: A }; let o: O; main: const { a } = o; a.f()", ["A.f"]),
    "awaited generic": ("", "function f<T>() {} main: await f<string>()", ["f"]),
}


@pytest.mark.parametrize(("other", "code", "expected"), CASES.values(), ids=list(CASES))
def test_call(analyse, other, code, expected):
    source = code.replace("main:", "async function main() {") + "}"
    found = analyse({"a.ts": source, "b.ts": other, "c.ts": "export function deep() {}"})
    [main] = [routine for routine in found.symbols.routines["a.ts"] if routine.name == "main"]
    assert sorted(edge.target.outline.qualname for edge in calls_of(found).callees(main)) == expected


EXTERNAL = {
    'import fs from "node:fs"; fs.rmSync(p);': "fs.rmSync",
    'import { writeFile as put } from "fs/promises"; put(p);': "fs/promises.writeFile",
    'const { promises: { rm } = {} } = x, cp = require("child_process"); cp.exec(c);': "child_process.exec",
    'require("node:fs").rmSync(p);': "fs.rmSync",
    'const { rm } = require("fs").promises; rm(p);': "fs.promises.rm",
    'import { exec } from "child_process"; const run = promisify(exec);\nrun(c);': "child_process.exec",
}


@pytest.mark.parametrize(("code", "expected"), EXTERNAL.items())
def test_external_name(analyse, code, expected):
    found = analyse({"a.js": code})
    top = found.symbols.routines["a.js"][0]
    assert [entity.name for entity in calls_of(found).values(top, top.outline.calls[-1][0])] == [expected]


def test_super_and_components(analyse):
    code = """
        class A { constructor() {} f() {} }
        class B extends A { constructor() { super(); super.f(); } }
        const Row = () => null, App = () => <Row />;
    """
    found = analyse({"a.jsx": code})
    edges = [edge for routine in found.symbols.all_routines() for edge in calls_of(found).callees(routine)]
    assert [(edge.caller.outline.qualname, edge.target.outline.qualname) for edge in edges] == [
        ("B.constructor", "A.constructor"),
        ("B.constructor", "A.f"),
        ("App", "Row"),
    ]
