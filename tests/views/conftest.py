from functools import cache
from pathlib import Path

import pytest

import archscan.api
from archscan.report.html.scan_page import render_scan_html

HOSTILE_NAMES = (
    "<img src=x onerror=alert(1)>.py",
    "=1+1.py",
    "[red]a.py",
    "say \"hi\" 'there'.py",
    "a|b`c`.py",
    "\x1b[31mred.py",
    "two\nlines.py",
    "back\\N\\.py",
    "&amp; &nope; #35; $$x$$ %%.py",
    "<!--<script>.py",
    "__bold__ *it* fa:fa-user.py",
    "1. www.example.py",
    "{{7}} 名前.py",
    "__proto__/constructor.py",
)


@pytest.fixture
def hostile_names():
    return HOSTILE_NAMES


@pytest.fixture
def hostile_files():
    source = 'import base\n\ndef f():\n    return "</script><img src=x onerror=alert(2)>"\n'
    return {"base.py": "x = 1\n"} | dict.fromkeys(HOSTILE_NAMES, source)


@pytest.fixture
def show(open_page):
    """Opens a scan's page, and waits for its graph."""

    def visit(result, **options):
        page = open_page(render_scan_html(result), **options)
        page.wait_for_selector(".box")
        return page

    return visit


@pytest.fixture(scope="session")
def sample():
    folder = Path(__file__).parents[2] / "samples" / "harnesses"
    return cache(lambda name: archscan.api.scan(folder / name, excerpts=True, cache=False))
