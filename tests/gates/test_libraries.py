"""What calls of libraries do, as metrics/models/ lists them. Each line is the body of a tool that is given `text`."""

import pytest

from archscan.flow.models import table

PYTHON = {
    "ungated": [
        "import webbrowser; webbrowser.open(text)",
        "import multiprocessing; multiprocessing.Process(target=print).start()",
        "import lzma; lzma.open(text, 'wb')",
        "import shelve; shelve.open(text)",
        "import docker; docker.APIClient().exec_create('box', text)",
        "import git; git.Repo('.').git.checkout(text)",
        "import paramiko; paramiko.SSHClient().exec_command(text)",
        "from playwright.sync_api import sync_playwright; sync_playwright().start().chromium.launch()",
        "from PIL import Image; Image.new('L', (1, 1)).save(text)",
        "import sqlite3; sqlite3.connect(text).cursor().execute(text)",
    ],
    "no-effect": [
        "import lzma; lzma.open(text).read()",
        "import git; git.Repo(text)",
        "import io; from PIL import Image; Image.open(text).save(io.BytesIO())",
        "import docker; docker.from_env().containers.get(text).logs()",
        "import pandas; pandas.read_csv(text).rename(columns=text)",
        "import redis; redis.Redis().unlink(text)",
        "import chromadb; chromadb.Client().get_collection('notes').upsert(text)",
        "import libcst; libcst.parse_module(text).visit(text)",
        "import sqlite3; sqlite3.connect(text).execute('select 1')",
        "import sqlite3; sqlite3.connect('notes.db').execute(text)",
    ],
    "gated": [
        "import os, questionary; questionary.confirm(text).ask() and os.system(text)",
        "import os; from rich.prompt import Confirm; Confirm.ask(text) and os.system(text)",
        "import os, beaupy; beaupy.confirm(text) and os.system(text)",
    ],
    "unknown": ["import unheard_of; unheard_of.frobnicate(text)"],
}
IMPORTS = """
import fs from "fs-extra";
import Docker from "dockerode";
import confirm from "@inquirer/confirm";
import writeAtomic from "write-file-atomic";
import * as cheerio from "cheerio";
import { chromium } from "playwright-core";
import { simpleGit } from "simple-git";
import { generateText, tool } from "ai";
"""
TYPESCRIPT = {
    "ungated": [
        "fs.copySync(text, 'copy')",
        "writeAtomic(text, '')",
        "new Docker().getContainer('box').exec({ Cmd: [text] })",
        "chromium.launch()",
        "simpleGit().commit(text)",
        "Bun.file(text).write('')",
    ],
    "no-effect": ["fs.readJson(text)", "cheerio.load(text).root().append(text)", "simpleGit(text)"],
    "gated": ["(await confirm({ message: text })) && fs.remove(text)"],
}


def by_line(lines):
    return {line: verdict for verdict, listed in lines.items() for line in listed}


def test_python(scan):
    lines = by_line(PYTHON)
    head = "from fastmcp import FastMCP\nserver = FastMCP()\n"
    files = {f"t{at}.py": f"{head}@server.tool\ndef t{at}(text):\n    {line}\n" for at, line in enumerate(lines)}
    verdicts = {tool.name: tool.verdict for tool in scan(files).tools}
    assert {line: verdicts[f"t{at}"] for at, line in enumerate(lines)} == lines


def test_typescript(scan):
    lines = by_line(TYPESCRIPT)
    tools = ",\n".join(f"t{at}: tool({{ execute: async ({{ text }}) => {line} }})" for at, line in enumerate(lines))
    verdicts = {
        t.name: t.verdict for t in scan({"main.ts": f"{IMPORTS}generateText({{ tools: {{ {tools} }} }});"}).tools
    }
    assert {line: verdicts[f"t{at}"] for at, line in enumerate(lines)} == lines


@pytest.mark.parametrize("family", ["python", "typescript", "go", "rust"])
def test_no_call_is_listed_as_harmless_and_as_something_else(family):
    calls = dict(table(family)["calls"])
    harmless = set(calls.pop("harmless"))
    assert not harmless & {pattern for patterns in calls.values() for pattern in patterns}
