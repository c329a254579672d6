"""One harness in three parts, any of which a test may replace. Its check leaves out `note`, which writes."""

import re
import textwrap

import pytest

HEAD = """
    import asyncio, collections, functools, fnmatch, itertools, json, os, queue, re, subprocess, sys, termios
    import threading, time, tty
    import aisuite, prompt_toolkit, pydantic, readchar, textual, typer
    from dataclasses import dataclass
    from enum import Enum, IntEnum, auto
    from pathlib import Path
    from typing import Annotated, Literal
    from openai import OpenAI
    from prompt_toolkit.key_binding import KeyBindings
    from pydantic import BaseModel, Field, TypeAdapter
    client = OpenAI()
    def bash(command):
        return subprocess.run(command, shell=True, capture_output=True).stdout
    def write_file(path, content):
        return Path(path).write_text(content)
    def read_file(path):
        return Path(path).read_text()
    def note(text):
        return Path("NOTES.md").write_text(text)
    def schema(n):
        return {"type": "function", "function": {"name": n, "description": "a b", "parameters": {}}}
"""
REGISTRY = """
    SCHEMAS = [schema(n) for n in ("bash", "write_file", "read_file", "note")]
    TOOLS = {"bash": bash, "write_file": write_file, "read_file": read_file, "note": note}
    def dispatch(name, args):
        return TOOLS[name](**args)
"""
CHECK = """
    def guarded(name, args):
        if name in ("bash", "write_file") and input("ok? ").lower() != "y":
            return "denied"
        return dispatch(name, args)
"""
LOOP = """
    def turn(messages):
        while True:
            m = client.chat.completions.create(model="m", messages=messages, tools=SCHEMAS).choices[0].message
            messages.append(m)
            if not m.tool_calls:
                return m.content
            for c in m.tool_calls:
                messages.append(
                    {
                        "role": "tool",
                        "tool_call_id": c.id,
                        "content": guarded(c.function.name, json.loads(c.function.arguments)),
                    }
                )
"""
MAIN = """
    def main():
        messages = []
        while True:
            messages.append({"role": "user", "content": input("> ")})
            turn(messages)
    if __name__ == "__main__":
        main()
"""
SCRIPT_LOOP = """
async function main(messages) {
  const reply = await new OpenAI().chat.completions.create({ messages });
  for (const call of reply.choices[0].message.tool_calls) {
    await step(call.function.name, JSON.parse(call.function.arguments));
  }
}
main([]);
"""


@pytest.fixture
def verdicts_in(scan):
    """Of a tree of its own. A `main.ts` or `main.js` that defines `step` gets a loop that calls it."""

    def judge(files):
        has_step = (name for name, text in files.items() if name.startswith("main.") and re.search(r"\bstep\b", text))
        files = files | {name: files[name] + SCRIPT_LOOP for name in has_step if name.endswith((".ts", ".js"))}
        return {tool.name: tool.verdict for tool in scan(files).tools}

    return judge


@pytest.fixture
def verdicts(scan):
    def judge(registry=REGISTRY, check=CHECK, loop=LOOP):
        source = "".join(map(textwrap.dedent, (HEAD, registry, check, loop, MAIN)))
        return {tool.name: tool.verdict for tool in scan({"main.py": source}).tools}

    return judge


@pytest.fixture
def usual():
    return {"bash": "gated", "write_file": "gated", "read_file": "no-effect", "note": "ungated"}
