import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import networkx
import pytest
from msgspec.structs import replace

from archscan.model.concerns import Concern
from archscan.model.text import printable
from archscan.report.graph_export import render_graph

TREE = {
    "main.py": "import app.core.a\nimport app.core.b\n",
    "app/core/a.py": "import app.core.b\n",
    "app/core/b.py": "import app.core.a\n\ndef f():\n    import app.ui.view\n",
    "app/ui/view.py": "x = 1\n",
}
MERMAID = Path(
    os.environ.get("MERMAID_JS") or Path(__file__).parents[2] / "build/npm/node_modules/mermaid/dist/mermaid.min.js"
)


def graphviz(program, *arguments, text):
    if not shutil.which(program):
        pytest.skip(f"Graphviz's {program} is not on PATH, so its input was not checked")
    done = subprocess.run([program, *arguments], input=text, capture_output=True, encoding="utf-8", check=True)
    return done.stdout


def read_graphml(scan, **options):
    return networkx.parse_graphml(render_graph(scan, "graphml", **options))


@pytest.fixture
def draw_mermaid(open_page):
    if not MERMAID.is_file():
        pytest.skip("Mermaid is missing: run `npm install --no-save --prefix build/npm mermaid`, or set MERMAID_JS")
    page = open_page("<!doctype html><meta charset=utf-8><main></main>")
    page.add_script_tag(content=MERMAID.read_text(encoding="utf-8"))

    def draw(text):
        page.evaluate("async t => document.querySelector('main').innerHTML = (await mermaid.render('g', t)).svg", text)
        return page

    return draw


FOLDS = {
    "one level": (1, {("main.py", "app/"): 2}),
    "two levels": (2, {("main.py", "app/core/"): 2, ("app/core/", "app/ui/"): 1}),
}


@pytest.mark.parametrize(("depth", "expected"), FOLDS.values(), ids=list(FOLDS))
def test_folding_adds_up_imports_and_keeps_every_line(scan, depth, expected):
    result = scan(TREE)
    graph = read_graphml(result, depth=depth)
    assert networkx.get_edge_attributes(graph, "weight") == expected
    assert sum(networkx.get_node_attributes(graph, "loc").values()) == result.summary.loc


def test_graphml_keeps_kinds_lines_and_cycles(scan):
    graph = read_graphml(scan(TREE))
    lazy = graph.edges["app/core/b.py", "app/ui/view.py"]
    assert (lazy["kind"], lazy["line"], lazy["in_cycle"]) == ("lazy", 4, False)
    assert {ends for ends, looped in networkx.get_edge_attributes(graph, "in_cycle").items() if looped} == {
        ("app/core/a.py", "app/core/b.py"),
        ("app/core/b.py", "app/core/a.py"),
    }


def test_graphml_has_each_key_once_and_booleans_as_xml_writes_them(scan):
    root = ElementTree.fromstring(render_graph(scan(TREE), "graphml").encode())
    assert [key.get("for") for key in root.iterfind("{*}key[@id='in_cycle']")] == ["all"]
    assert {data.text for data in root.iterfind(".//{*}data[@key='in_cycle']")} == {"true", "false"}


def test_a_concern_keeps_its_implementers_and_users(scan):
    paths = Concern(homes=("app/core/a.py",), modules=("app/core/a.py", "app/core/b.py"), users=("main.py",))
    graph = read_graphml(replace(scan(TREE), concerns={"paths": paths}), concern="paths")
    roles = {"app/core/a.py": "home", "app/core/b.py": "implements", "main.py": "uses"}
    assert networkx.get_node_attributes(graph, "role") == roles
    assert len(graph.edges) == 4


def test_dot_draws_the_graph(here, make_tree):
    drawn = json.loads(graphviz("dot", "-Tjson", text=here(make_tree(TREE), "--format", "dot").stdout))
    names = [node["name"] for node in drawn["objects"]]
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in drawn["edges"]}
    assert sorted(names) == sorted(TREE)
    assert edges["app/core/b.py", "app/ui/view.py"]["style"] == "dashed"
    assert edges["app/core/a.py", "app/core/b.py"]["color"] != edges["main.py", "app/core/a.py"]["color"]


def test_names_stay_text_in_dot(scan, hostile_files, hostile_names):
    svg = ElementTree.fromstring(graphviz("dot", "-Tsvg", text=render_graph(scan(hostile_files), "dot")))
    texts = {"".join(node.itertext()) for node in svg.iterfind(".//{*}text")}
    assert set(map(printable, hostile_names)) <= texts


def test_names_stay_text_in_graphml(scan, hostile_files):
    result = scan(hostile_files | {"\uffff.py": ""})
    assert set(read_graphml(result)) == {*map(printable, hostile_files), "\\uffff.py"}
    assert graphviz("graphml2gv", text=render_graph(result, "graphml")).count(" -> ") == len(result.edges)


def test_mermaid_draws_names_as_text(scan, hostile_files, draw_mermaid):
    result = scan(hostile_files | TREE)
    page = draw_mermaid(render_graph(result, "mermaid"))
    # Mermaid wraps long labels at spaces.
    labels = [text.replace(" ", "").replace("\u2060", "") for text in page.locator(".node").all_text_contents()]
    assert len(labels) == len(result.modules)
    for module in result.modules:
        assert any(label.startswith(f"{printable(module.path).replace(' ', '')}{module.loc}line") for label in labels)
    assert page.locator(".flowchart-link").count() == len(result.edges)
    assert page.locator(".node.cycle").count() == 2
    assert page.locator("main img, main a, main strong, main em").count() == 0


def test_mermaid_folds_what_it_could_not_draw(scan, draw_mermaid):
    imports = "".join(f"import low.m{number}\n" for number in range(23))
    result = scan({f"{folder}/m{n}.py": text for n in range(23) for folder, text in (("top", imports), ("low", ""))})
    page = draw_mermaid(render_graph(result, "mermaid"))
    assert page.locator(".node").count() == 2
    assert "Folded to --depth 1" in page.locator("main").text_content()
    assert "Over Mermaid's default limits" in render_graph(result, "mermaid", depth=2)
