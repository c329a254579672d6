import textwrap

import pytest

PRELUDE = "import asyncio, json, os, shutil, subprocess\nfrom pathlib import Path\n"
LOOP = """
{prefix}def main(client, messages):
    while True:
        reply = client.chat.completions.create(messages=messages).choices[0].message
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            result = {wait}dispatch(call.function.name, json.loads(call.function.arguments))
            messages.append(dict(role="tool", content=result))
"""


@pytest.fixture
def harness(scan):
    """Scans a one-file harness: the given parts, which define `dispatch`, and a loop that calls it."""

    def build(*parts):
        code = "\n".join(map(textwrap.dedent, parts))
        is_async = "async def dispatch" in code
        return scan({"agent.py": PRELUDE + code + LOOP.format(prefix="async " * is_async, wait="await " * is_async)})

    return build


@pytest.fixture
def tools(harness):
    return lambda *parts: {tool.name: tool for tool in harness(*parts).tools}


@pytest.fixture
def verdicts(tools):
    return lambda *parts: {name: tool.verdict for name, tool in tools(*parts).items()}
