import textwrap

import pytest

PRELUDE = "import asyncio, json, os, shutil, subprocess, sys\nfrom pathlib import Path\n"
TOOLS = """
def look(path):
    return Path(path).read_text()
def put(path):
    Path(path).write_text("")
def sh(command):
    subprocess.run(command, shell=True)
"""
LOOP = """
import openai
def converse(names, dispatch):
    messages = [{"role": "user", "content": "go"}]
    schemas = [{"type": "function", "function": {"name": name}} for name in names]
    while True:
        reply = openai.OpenAI().chat.completions.create(model="m", messages=messages, tools=schemas).choices[0].message
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = dispatch(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
"""


@pytest.fixture
def executed(scan):
    """The tools of a program whose `main` may use three tool functions and `converse`."""

    def build(source, **others):
        program = PRELUDE + TOOLS + LOOP + textwrap.dedent(source) + '\nif __name__ == "__main__":\n    main()\n'
        result = scan({"agent.py": program} | {path.replace("__", "."): text for path, text in others.items()})
        assert not [note for note in result.notes if "failed" in note]
        return {tool.name: tool for tool in result.tools}

    return build


@pytest.fixture
def verdicts(executed):
    return lambda source, **others: {name: tool.verdict for name, tool in executed(source, **others).items()}
