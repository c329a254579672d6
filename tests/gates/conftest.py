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

    def build(*parts, offered=None):
        code = "\n".join(map(textwrap.dedent, parts))
        is_async = "async def dispatch" in code
        loop = LOOP.format(prefix="async " * is_async, wait="await " * is_async)
        if offered:
            schemas = [{"type": "function", "function": {"name": name}} for name in offered]
            loop = loop.replace("messages=messages", f"messages=messages, tools={schemas}")
        return scan({"agent.py": PRELUDE + code + loop})

    return build


@pytest.fixture
def tools(harness):
    return lambda *parts: {tool.name: tool for tool in harness(*parts).tools}


@pytest.fixture
def verdicts(harness):
    """They must be the same whether the tools are known from the dispatcher alone, or also from the request."""

    def judge(*parts):
        found = {tool.name: tool.verdict for tool in harness(*parts).tools}
        assert {tool.name: tool.verdict for tool in harness(*parts, offered=list(found)).tools} == found
        return found

    return judge
