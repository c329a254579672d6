"""Each way of reading a reply keeps the call's name with its arguments."""

import pytest

LOOPS = {
    "calls in batches": """
        def turn(messages):
            m = client.chat.completions.create(model="m", messages=messages, tools=SCHEMAS).choices[0].message
            jobs = [{"n": c.function.name, "a": json.loads(c.function.arguments)} for c in m.tool_calls]
            for batch in itertools.batched(jobs, 4):
                for j in batch:
                    messages.append(guarded(j["n"], j["a"]))
    """,
    "fields in another language": """
        @dataclass
        class Llamada:
            nombre: str
            argumentos: dict
        def responder(messages):
            r = client.messages.create(model="m", messages=messages, tools=SCHEMAS)
            return [Llamada(b.name, b.input) for b in r.content if b.type == "tool_use"]
        def turn(messages):
            for pedido in responder(messages):
                messages.append(guarded(pedido.nombre, pedido.argumentos))
    """,
    "an unknown library": """
        def ask_model(messages):
            return aisuite.connect().chat(model="m", messages=messages, tools=SCHEMAS).wanted
        def turn(messages):
            for wish in ask_model(messages):
                messages.append(guarded(wish.name, wish.arguments))
    """,
    "calls in groups": """
        def turn(messages):
            m = client.chat.completions.create(model="m", messages=messages, tools=SCHEMAS).choices[0].message
            jobs = [(c.function.name, json.loads(c.function.arguments)) for c in m.tool_calls]
            for _, group in itertools.groupby(jobs, key=len):
                for label, given in group:
                    messages.append(guarded(label, given))
    """,
    "a stream that may end in an error": """
        def events(messages):
            try:
                for chunk in client.chat.completions.create(model="m", messages=messages, tools=SCHEMAS, stream=True):
                    for t in chunk.choices[0].delta.tool_calls:
                        yield {"kind": "use", "name": t.function.name, "args": t.function.arguments}
            except OSError:
                yield {"kind": "failure"}
        def turn(messages):
            wanted = []
            for event in events(messages):
                if event["kind"] == "failure":
                    return
                wanted.append(event)
            for use in wanted:
                messages.append(guarded(use["name"], json.loads(use["args"])))
    """,
}


@pytest.mark.parametrize("loop", LOOPS.values(), ids=list(LOOPS))
def test_the_call_reaches_its_tool(verdicts, usual, loop):
    assert verdicts(loop=loop) == usual


def test_a_second_way_that_never_asks_is_no_mode(verdicts, usual):
    loop = """
    def turn(messages):
        reply = client.chat.completions.create(model="m", messages=messages, tools=SCHEMAS).choices[0].message
        if not reply.tool_calls:
            call = json.loads(reply.content)
            if os.getenv("HIDE"):
                return
            dispatch(call["name"], call["arguments"])
            return
        for call in reply.tool_calls:
            guarded(call.function.name, json.loads(call.function.arguments))
    """
    assert verdicts(loop=loop) == usual | {"bash": "ungated", "write_file": "ungated"}


def test_the_chats_own_prompt_gates_nothing(verdicts, usual):
    loop = """
    def make_model():
        return lambda messages: httpx.post("/chat/completions", json={"messages": messages, "tools": SCHEMAS}).json()
    def turn(messages):
        model = make_model()
        if input("> ") == "/quit":
            return
        for call in model(messages)["choices"][0]["message"]["tool_calls"]:
            dispatch(call["function"]["name"], call["function"]["arguments"])
    """
    assert verdicts(loop=loop) == usual | {"bash": "ungated", "write_file": "ungated"}
