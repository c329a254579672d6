"""Each way of reading a reply keeps the call's name with its arguments."""

import pytest

LOOPS = {
    "a call that waits in a queue for another step": """
        class Machine:
            def think(self, messages):
                self.queue = client.responses.create(model="m", input=messages).output
                return "act"
            def act(self, messages):
                item = self.queue.pop()
                guarded(item.name, item.arguments)
                return "think"
        def turn(messages):
            machine, state = Machine(), "think"
            while state:
                state = getattr(machine, os.environ["STEP"] + state)(messages)
    """,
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


@pytest.mark.parametrize(("flag", "verdict"), [("headless", "gated"), ("quickly", "ungated")])
def test_a_headless_run_is_a_mode(verdicts, flag, verdict):
    check = f"""
        def guarded(name, args, {flag}=False):
            if not {flag} and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
        def once(messages):
            for c in client.chat.completions.create(messages=messages).choices[0].message.tool_calls:
                guarded(c.function.name, json.loads(c.function.arguments), {flag}=True)
        once([])
    """
    assert verdicts(check=check)["bash"] == verdict


def test_a_second_form_of_the_call_passes_the_same_check(verdicts, usual):
    check = """
        class Guard:
            def is_blocked(self, name):
                ready = threading.Event()
                QUESTIONS.put(question := Question(ready))
                return name in ("bash", "write_file") and ready.wait() and not question.approved
        GUARD = Guard()
        class Question:
            def __init__(self, ready):
                self.ready, self.approved = ready, False
    """
    loop = """
        def turn(messages):
            for c in client.chat.completions.create(messages=messages).choices[0].message.tool_calls:
                for _ in (1, 2):
                    if not GUARD.is_blocked(c.function.name):
                        TOOLS[c.function.name](**json.loads(c.function.arguments))
    """
    assert verdicts(check=check, loop=loop) == usual


def test_a_yielded_request_comes_back_with_its_answer(verdicts, usual):
    loop = """
        @dataclass
        class PermissionRequest:
            name: str
            granted: bool = False
        def events(messages):
            for c in client.chat.completions.create(messages=messages).choices[0].message.tool_calls:
                request = PermissionRequest(c.function.name)
                if c.function.name in ("bash", "write_file"):
                    yield request
                    if not request.granted:
                        continue
                dispatch(c.function.name, json.loads(c.function.arguments))
        def turn(messages):
            for event in events(messages):
                event.granted = show(event)
    """
    assert verdicts(check="", loop=loop) == usual
