import pytest
from msgspec.structs import replace

from archscan.model.scan import Edge, Module
from archscan.model.text import printable

TREE = {
    "main.py": "import app.a\nimport app.big\n",
    "app/a.py": "import app.b  # first half\n",
    "app/b.py": "import app.a\n",
    "app/big.py": "def work(x):\n    try:\n        x()\n    except Exception:\n        pass\n" + "y = 1\n" * 20,
}


def box(page, label):
    return page.locator(f'.box[aria-label^="{label},"]')


def table_paths(page):
    return page.locator("#table tbody th").all_text_contents()


def test_the_command_writes_a_page_whose_claims_open_their_source(command, make_tree, open_page, drawer_closed):
    page = open_page(command("scan", make_tree(TREE), "--format", "html"))
    page.locator("#verdict").get_by_text("1 import cycle, of 2 modules").click()
    assert page.locator("#drawer mark").all_text_contents() == ["import app.b  # first half", "import app.a"]
    page.keyboard.press("Escape")
    assert drawer_closed(page)
    page.locator("#findings").get_by_text("swallowed-error").click()
    assert page.locator("#drawer code").all_text_contents() == ["app/big.py:4"]
    assert page.locator("#drawer mark").text_content().strip() == "except Exception:"


@pytest.mark.parametrize("name", ["per-tool-copies", "two-dispatchers", "layered"])
def test_every_claim_has_an_excerpt(show, sample, name):
    page = show(sample(name))
    shown = page.evaluate(
        """() => [...document.querySelectorAll("main a[href^='#evidence=']")].map((link) => {
            link.click();
            return [".entry", ".entry mark"].map((selector) => document.querySelectorAll(selector).length);
        })"""
    )
    assert len(shown) > 10
    assert all(entries == marks > 0 for entries, marks in shown)


def test_without_excerpts_no_source_text_remains(command, make_tree, open_page, tmp_path):
    root = make_tree(TREE | {"todo.py": 'def answer():\n    return "first half not implemented yet"\n'})
    saved = tmp_path / "saved.json"
    command("scan", root, "--excerpts", "-o", saved)
    assert "first half" in command("scan", saved, "--format", "html")
    for source in (root, saved):
        html = command("scan", source, "--format", "html", "--no-excerpts")
        assert "first half" not in html
        assert "except Exception" not in html
    page = open_page(html)
    page.locator("#findings").get_by_text("swallowed-error").click()
    assert "app/big.py:4" in page.locator("#drawer").inner_text()
    assert page.locator("#drawer pre").count() == 0


def test_the_table_sorts_and_filters(show, scan):
    page = show(scan(TREE))
    assert table_paths(page)[:2] == ["app/big.py", "main.py"]
    page.locator("#table").get_by_role("button", name="imported by").click()
    assert table_paths(page)[0] == "app/a.py"
    page.locator("#table").get_by_role("button", name="imported by").click()
    assert table_paths(page)[0] == "main.py"
    page.fill("#search", "APP/ b")
    assert sorted(table_paths(page)) == ["app/b.py", "app/big.py"]
    assert page.inner_text("#shown") == "2 of 4 modules"


def test_the_treemap_sizes_by_lines_and_colours_by_the_chosen_concern(show, sample):
    result = sample("layered")
    page = show(result)
    for name in ("permissions", "paths"):
        page.locator(".choices label", has_text=name).click()
        homes = [tile.get_attribute("title").split(",")[0] for tile in page.locator(".tile.role-home").all()]
        assert sorted(homes) == sorted(result.concerns[name].homes) != []
    sizes = {m.loc: page.locator(f'.tile[title^="{m.path},"]').bounding_box() for m in result.modules if m.loc > 10}
    per_line = [size["width"] * size["height"] / loc for loc, size in sizes.items()]
    assert max(per_line) / min(per_line) < 1.3  # Folder headings take some room.
    page.locator(".region", has_text="tools/").click()
    assert all(tile.get_attribute("title").startswith("agent/tools/") for tile in page.locator(".tile").all())


def test_the_graph_has_layers_folds_and_marks_cycles(show, scan):
    page = show(scan(TREE, excerpts=True))
    assert box(page, "main.py").bounding_box()["y"] < box(page, "app/a.py").bounding_box()["y"]
    assert page.locator("#links .looped").count() == page.locator(".box.module.cyclic").count() == 2
    box(page, "app/").click()
    assert page.locator(".box").count() == 2
    assert "in a cycle" in box(page, "app/").get_attribute("aria-label")
    box(page, "app/").click()
    box(page, "app/a.py").click()
    assert page.locator("#selection [data-direction=in] .path").all_text_contents() == ["app/b.py", "main.py"]
    assert page.locator("#selection [data-direction=out] .path").all_text_contents() == ["app/b.py"]
    assert page.locator("#traces path").count() == 3
    page.locator("#selection [data-direction=out]").get_by_text("line 1").click()
    assert page.inner_text("#drawer mark") == "import app.b  # first half"


def test_tools_show_their_check_or_its_absence(show, sample):
    result = sample("lying-flag")
    page = show(result)
    for verdict, step in (("gated", ".check"), ("ungated", ".missing")):
        rows = page.locator(".routes tbody tr", has=page.locator(step))
        names = sorted(tool.name for tool in result.tools if tool.verdict == verdict)
        assert rows.locator("th b").all_text_contents() == names != []
    page.locator(".missing").first.click()
    assert "that the model chooses, with no check" in page.inner_text("#drawer")


def test_the_matrix_has_a_cell_for_each_implementer(show, sample):
    result = sample("per-tool-copies")
    page = show(result)
    column = list(result.concerns).index("paths") + 2
    rows = page.locator(".matrix tbody tr", has=page.locator(f"td:nth-child({column}) a:not(.help)"))
    assert sorted(rows.locator("th").all_text_contents()) == sorted(result.concerns["paths"].modules) != []


def test_the_keyboard_reaches_everything(show, scan):
    page = show(scan(TREE))
    page.locator("#find").focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert page.locator(".box:focus").get_attribute("aria-label").startswith("app/,")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    assert page.inner_text("#selection h3 >> nth=0") == "main.py"
    for key in ("Escape", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".box:focus").get_attribute("aria-expanded") == "false"
    page.locator('#treemap [tabindex="0"]').focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#drawer-title") == "app/big.py"
    page.keyboard.press("Escape")
    assert page.locator(".tile:focus").get_attribute("title").startswith("app/big.py")


def test_the_theme_follows_the_system_until_it_is_switched(show, browser, scan):
    # A stock Firefox cannot be told what the system prefers.
    is_dark = browser.browser_type.name == "chromium"
    page = show(scan(TREE), color_scheme="dark" if is_dark else "light")

    def looks_dark():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor").split(",")[1]) < 50

    assert looks_dark() == is_dark
    page.click("#theme")
    assert looks_dark() != is_dark
    page.reload()
    assert looks_dark() != is_dark


def test_names_and_source_stay_text(show, scan, hostile_files):
    page = show(replace(scan(hostile_files, excerpts=True), name="</title><img src=x>"))
    assert page.inner_text("h1") == "</title><img src=x>"
    assert sorted(table_paths(page)) == sorted(map(printable, hostile_files))
    page.locator("#table .path", has_text="<img src=x").click()
    page.locator("#drawer").get_by_text("most complex").click()
    assert "</script><img src=x onerror=alert(2)>" in page.inner_text("#drawer pre")
    page.click("#back")
    page.get_by_text("Show in the graph").click()
    assert page.text_content(".box.chosen .name") == "<img src=x onerror=alert(1)>.py"
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(("source", "broken"), [("", False), ("def f(:\n", True)], ids=["empty", "broken"])
def test_a_tree_with_nothing_to_show_still_opens(show, scan, source, broken):
    page = show(scan({"a.py": source}))
    assert table_paths(page) == ["a.py"]
    assert ("1 file could not be fully read" in page.inner_text("#verdict")) == broken


def test_a_long_list_of_tools_unfolds(show, sample):
    result = sample("layered")
    acting = next(tool for tool in result.tools if tool.verdict == "gated")
    page = show(replace(result, tools=tuple(replace(acting, name=f"tool{number}") for number in range(20))))
    assert page.locator(".routes tbody tr:visible").count() == 12
    page.click("#all-tools")
    assert page.locator(".routes tbody tr:visible").count() == 20


@pytest.mark.parametrize("per_folder", [2000, 40], ids=["flat", "nested"])
def test_two_thousand_modules_stay_folded_and_can_be_found(show, scan, per_folder):
    paths = [f"p{number // per_folder}/m{number:04}.py" for number in range(2000)]
    modules = tuple(Module(path=path, language="python", lines=9, nonblank=9, loc=9) for path in paths)
    pairs = {(number, number * step // 7) for number in range(1, 2000) for step in (1, 3, 6)}
    edges = tuple(Edge(paths[source], paths[target], "load", 1) for source, target in sorted(pairs))
    page = show(replace(scan(TREE), modules=modules, edges=edges, cycles=()))
    assert page.locator(".box").count() <= 64
    page.fill("#find", "m1234")
    page.keyboard.press("Enter")
    assert page.text_content(".box.chosen .name") == "m1234.py"
    assert page.locator("#selection [data-direction=out] li").count() == 3
    page.click("#more-rows")
    assert len(table_paths(page)) == 200
    assert page.text_content(":focus") == table_paths(page)[100]
