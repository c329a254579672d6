"""The providers' ways of offering tools and of calling them."""

import textwrap

import pytest

DISPATCH = """
NAMES = ["look", "put", "sh"]
CHAT = [{"type": "function", "function": {"name": name}} for name in NAMES]
def dispatch(name, args):
    if name == "put" and input("ok? ") != "y":
        return "no"
    return {"look": look, "put": put, "sh": sh}[name](**args)
def main():
    history = []
    for _ in range(9):
        for name, args in calls_of_the_model(history):
            history.append({"role": "user", "content": dispatch(name, args)})
def calls_of_the_model(history):
"""
PROTOCOLS = {
    "messages": """
        import anthropic
        tools = [{"name": name, "input_schema": {"type": "object"}} for name in NAMES]
        reply = anthropic.Anthropic().messages.create(model="m", messages=history, tools=tools)
        return [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    """,
    "messages, streamed over HTTP": """
        import httpx
        tools = [{"name": name, "input_schema": {}} for name in NAMES]
        with httpx.stream("POST", "u", json={"messages": history, "tools": tools, "stream": True}) as response:
            for line in response.iter_lines():
                event = json.loads(line[5:]) if line.startswith("data:") else {"type": ""}
                if event["type"] == "content_block_start":
                    block, text = event["content_block"], ""
                elif event["type"] == "content_block_delta":
                    text += event["delta"].get("partial_json", "")
                elif event["type"] == "content_block_stop" and block["type"] == "tool_use":
                    yield block["name"], json.loads(text)
    """,
    "responses": """
        tools = [{"type": "function", "name": name} for name in NAMES]
        reply = openai.OpenAI().responses.create(model="m", input=history, tools=tools)
        return [(item.name, json.loads(item.arguments)) for item in reply.output if item.type == "function_call"]
    """,
    "chat, streamed in pieces": """
        calls = {}
        for chunk in openai.OpenAI().chat.completions.create(messages=history, tools=CHAT, stream=True):
            for piece in chunk.choices[0].delta.tool_calls or []:
                call = calls.setdefault(piece.index, {"name": "", "arguments": ""})
                call["name"] += piece.function.name or ""
                call["arguments"] += piece.function.arguments or ""
        return [(call["name"], json.loads(call["arguments"])) for call in calls.values()]
    """,
    "chat over urllib, with retries": """
        import urllib.request
        for attempt in range(3):
            request = urllib.request.Request("u", json.dumps({"messages": history, "tools": CHAT}).encode())
            with urllib.request.urlopen(request) as response:
                if response.info().get("retry"):
                    continue
                calls = json.loads(response.read())["choices"][0]["message"]["tool_calls"] or []
            return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]
    """,
    "a local model": """
        import ollama
        calls = ollama.chat(model="m", messages=history, tools=[look, put, sh]).message.tool_calls or []
        return [(call.function.name, call.function.arguments) for call in calls]
    """,
    "a local model's lines of JSON": """
        import requests
        for line in requests.post("/api/chat", json={"messages": history, "tools": CHAT}).iter_lines():
            for call in json.loads(line)["message"].get("tool_calls") or []:
                yield call["function"]["name"], call["function"]["arguments"]
    """,
    "contents, streamed with no end mark": """
        import httpx
        body = {"contents": history, "tools": [{"functionDeclarations": [{"name": name} for name in NAMES]}]}
        lines = httpx.post("/m:streamGenerateContent?alt=sse", json=body).iter_lines()
        chunks = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
        parts = [part for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]
        return [(part["functionCall"]["name"], part["functionCall"]["args"]) for part in parts]
    """,
    **{
        f"chat, read by {how}": f"""
        import codecs, urllib.request
        body = json.dumps({{"messages": history, "tools": CHAT, "stream": True}})
        response, text = urllib.request.urlopen("u", body), ""
        while piece := response.{how}:
            text += codecs.getincrementaldecoder("utf-8")().decode(piece)
        calls = json.loads(text.split("data: ")[1])["choices"][0]["delta"]["tool_calls"] or []
        return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]
        """
        for how in ("readline()", "read1(4096)")
    },
    "converse, streamed": """
        import boto3
        config = {"tools": [{"toolSpec": {"name": name}} for name in NAMES]}
        for event in boto3.client("b").converse_stream(modelId="m", messages=history, toolConfig=config)["stream"]:
            if "contentBlockStart" in event:
                name = event["contentBlockStart"]["start"]["toolUse"]["name"]
            elif "toolUse" in event.get("contentBlockDelta", {}).get("delta", {}):
                yield name, json.loads(event["contentBlockDelta"]["delta"]["toolUse"]["input"])
    """,
    "messages in a body": """
        import boto3
        body = json.dumps({"messages": history, "tools": [{"name": name, "input_schema": {}} for name in NAMES]})
        blocks = json.loads(boto3.client("b").invoke_model(modelId="m", body=body)["body"].read())["content"]
        return [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    """,
    "a client that is handed in": """
        def ask_model(generate=None):
            return generate(messages=history, tools=[{"name": name, "input_schema": {}} for name in NAMES])
        return [(call["name"], call["arguments"]) for call in ask_model(sys.argv[0])["tool_calls"]]
    """,
    "tags in prose": """
        import re
        told = {"role": "system", "content": "Write <use name=...> with one of: " + ", ".join(NAMES)}
        text = openai.OpenAI().chat.completions.create(messages=[told, *history]).choices[0].message.content
        return [(name, json.loads(body)) for name, body in re.findall("<use name=(.*?)>(.*?)</use>", text)]
    """,
}


@pytest.mark.parametrize("body", PROTOCOLS.values(), ids=list(PROTOCOLS))
def test_protocol(verdicts, body):
    source = DISPATCH + textwrap.indent(textwrap.dedent(body), "    ")
    assert verdicts(source) == {"look": "no-effect", "put": "gated", "sh": "ungated"}


@pytest.mark.parametrize("declared", ["path", "force"])
def test_the_model_can_set_a_flag_whether_or_not_it_is_declared(verdicts, declared):
    source = f"""
    def main():
        tools = [dict(type="function", function=dict(name="put", parameters=dict(properties=dict({declared}=None))))]
        reply = openai.OpenAI().chat.completions.create(messages=[], tools=tools)
        for call in reply.choices[0].message.tool_calls:
            args = json.loads(call.function.arguments)
            if call.function.name == "put" and (args.get("force") or input("ok? ") == "y"):
                put(args["path"])
    """
    assert verdicts(source) == {"put": "ungated"}


def test_a_chat_that_keeps_its_own_history_goes_on_without_being_a_sub_agent(verdicts):
    source = """
    from google import genai
    def main():
        chat = genai.Client().chats.create(model="m", config=genai.types.GenerateContentConfig(tools=[look, sh]))
        reply = chat.send_message("go")
        while reply.function_calls:
            results = [{"look": look, "sh": sh}[call.name](**call.args) for call in reply.function_calls]
            reply = chat.send_message(results)
    """
    assert verdicts(source) == {"look": "no-effect", "sh": "ungated"}
