import subprocess
import sys

import pytest

from archscan.flow.callgraph import calls_of

COUNTS = {
    "comments": ("a.ts", "#!/usr/bin/env node\n/** a\n * b */\nlet a; // c\n\n/* d */ let b;\n", 2),
    "comment marks in strings": ("a.js", "let a = `\n// text\n/* text */\n\n${b /* c */}`;\nlet r = /\\/*/;\n", 5),
    "markup": ("a.tsx", "const a = <p>\n// text\n</p>;\n// comment\n", 3),
    "masked lines still count": ("a.ets", "@Builder\nfunction f() {\n// c\nRow() {\n}\n}\n", 5),
}


@pytest.mark.parametrize(("path", "code", "loc"), COUNTS.values(), ids=list(COUNTS))
def test_lines_of_code(analyse, path, code, loc):
    assert analyse({path: code}).facts[path].loc == loc


def test_functions_and_complexity(analyse):
    code = """
        export function over(a: string): void;
        export function over(a: unknown) {
          for (const x of a ?? []) if (x && a?.b) list.map((y) => (y ? 1 : 2));
          switch (a) { case 1: case 2: break; default: }
          try {} catch {}
        }
        const bound = async () => {}, tool = make({ run() {}, nested: { stop: () => {} } });
        abstract class A { abstract f(): void; g(): void; g() {} #h = function () {}; }
        A.prototype.late = function () {};
    """
    functions = analyse({"a.ts": code}).facts["a.ts"].functions[1:]
    assert [(f.qualname, f.line, f.complexity) for f in functions] == [
        ("over", 2, 9),
        ("bound", 7, 1),
        ("tool.run", 7, 1),
        ("tool.nested.stop", 7, 1),
        ("A.f", 8, 1),
        ("A.g", 8, 1),
        ("A.#h", 8, 1),
        ("A.late", 9, 1),
    ]
    assert [f.name for f in functions if f.is_async] == ["bound"]


COMPONENT = """
    import lazy { Card } from './Card';

    @Extend(Text) function big(size: number) {
      .fontSize(size)
    }

    @Builder
    export function Title(text: string) {
      Row({ space: 4 }){ Text(`${text.replace(/[{(']/g, `}`)}`).big(2) }.width('100%')
    }

    @Entry
    @Component
    export default struct Page {
      @State @Watch('Changed') items: string[] = [];
      @Styles pressed() { .opacity(0.5) }

      Changed() {
        const { length } = this.items;
        switch (length) { case 0: { break; } }
      }

      build() {
        Column() { // a comment with a {
          if (this.items.length) {
            List() {
              ForEach(this.items, (item: string) => ListItem() { Card({ item: $$this.items }) }.height(1))
            }
            // between a block and its attributes
            .onClick(() => { this.Changed() })
          } else {
            Title($r('app.string.empty'))
          }
        }
        .stateStyles({ normal: { .opacity(1).scale(1); }, pressed: this.pressed })
      }
    }
"""


def test_arkts_component(analyse):
    found = analyse({"Page.ets": COMPONENT, "Card.ets": "@Component export struct Card { build() {} }"})
    page = found.facts["Page.ets"]
    assert page.problems == ()
    assert [f.qualname for f in page.functions[1:]] == ["big", "Title", "Page.pressed", "Page.Changed", "Page.build"]
    assert [(kind.name, kind.decorators) for kind in page.classes] == [("Page", ("Entry", "Component"))]
    build = found.symbols.routines["Page.ets"][-1]
    assert build.outline.complexity == 2
    assert {edge.target.name for edge in calls_of(found).callees(build) if edge.exact} == {"Changed", "Title"}
    assert [edge.target for edge in found.edges] == ["Card.ets"]


VALID = [
    "interface A<in out T, /** c */ out U = never> {}",
    "interface A {\n  (a: B): C\n  /** c */\n  <T>(a: T): C<T>\n}",
    "const A = styled.div<{ on: () => Set<B> }>`a`;",
    "const a = { ...(override['b'] as B) };",
    'const a = <a href="?b=1&c=2">D & E</a>;',
    "type A<S> = S extends `\\\\${infer R}` ? R : S;",
    'import defer * as a from "a";',
    "class A { accessor b = 1; static { using c = d(); } }",
]


@pytest.mark.parametrize("code", VALID)
def test_valid_code_that_the_grammar_lacks(analyse, code):
    assert analyse({"a.tsx": code}).facts["a.tsx"].problems == ()


@pytest.mark.parametrize("path", ["a.ts", "a.js", "a.ets"])
def test_broken_code_is_a_problem_and_keeps_its_imports(scan, path):
    found = scan({path: 'import "./b";\nlet a = b & c;\nfunction f() { let = = ; }\n', "b.ts": ""})
    assert [(problem.path, problem.message) for problem in found.problems] == [(path, "syntax error at line 3")]
    assert [edge.target for edge in found.edges] == ["b.ts"]


def test_broken_component_is_a_problem(scan):
    found = scan({"a.ets": "struct A {\n  build() {\n    Row() {\n      Text(1 +)\n    }\n  }\n}"})
    assert [problem.message for problem in found.problems] == ["syntax error at line 4"]


def test_left_out(scan):
    files = {
        "assets/chunk.js": 'import{a as e}from"./b.js";var t=e(1);export{t as c};',
        "assets/entry.js": 'import"./main-Ab3dE_9x.js";',
        "lib/a.js": "export const a = 1;\n//# sourceMappingURL=a.js.map\n",
        "lib/b.js": '"use strict";\nObject.defineProperty(exports, "__esModule", { value: true });\n',
        "writer.js": "const end = `\n//# sourceMappingURL=${name}`;\nwrite(end);\n",
        "terse.js": "const a=1\nexport{a}\n",
        "spec.ts": "",
        **dict.fromkeys(["a.min.js", "a.test.tsx", "a.spec.mjs", "a.d.mts", "a.gen.ts", "src/ohosTest/a.ets"], "a;"),
    }
    assert [module.path for module in scan(files).modules] == ["spec.ts", "terse.js", "writer.js"]


def test_python_scan_loads_no_other_grammar(make_tree):
    program = "import sys, archscan.api; archscan.api.scan(sys.argv[1], jobs=1); print(*sys.modules)"
    root = make_tree({"a.py": "x = 1", "static/b.min.js": "b;", "package.json": "{"})
    loaded = subprocess.run([sys.executable, "-c", program, root], capture_output=True, text=True, check=True).stdout
    assert "tree_sitter_python" in loaded
    assert [name for name in loaded.split() if "typescript" in name or "javascript" in name] == []
