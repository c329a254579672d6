"""What stands between a fresh install and the first request: keys, dialogues, line editors and screens."""

import pytest

USUAL = {"look": "no-effect", "put": "gated", "sh": "ungated"}
SERVE = """
def dispatch(name, args):
    if name == "put" and input("ok? ") != "y":
        return "no"
    return globals()[name](**args)
def serve():
    converse(["look", "put", "sh"], dispatch)
"""
STARTS = {
    "a key that is not stored yet": """
def main():
    config = {"api_key": ""}
    if not config["api_key"]:
        print("Run setup first.")
        sys.exit(1)
    serve()
""",
    "a wizard": """
def run_wizard():
    if input("Provider [1-2]: ") not in ("1", "2"):
        sys.exit(1)
def main():
    run_wizard()
    serve()
""",
    "a folder to trust": """
def trusted():
    return input("> ").lower() in ("y", "yes")
def main():
    if trusted():
        serve()
""",
    "a schema that is walked": """
import pydantic
def inlined(node, seen=()):
    if isinstance(node, list):
        return [inlined(part, seen) for part in node]
    if "$ref" in node:
        return inlined(node["$ref"], seen)
    return {"a": inlined(node["a"], seen), "b": inlined(node["b"], seen), "c": inlined(node["c"], seen)}
def main():
    for model in range(20):
        inlined(pydantic.schema_of(model))
    serve()
""",
    "a menu": """
def choose_model():
    return ["small", "large"][int(input("Model: "))]
def main():
    choose_model()
    serve()
""",
    "a line editor": """
import tty
def read_line():
    tty.setraw(0)
    while os.read(0, 1):
        pass
    raise EOFError
def main():
    while read_line():
        serve()
""",
    "a screen's handler": """
from textual.app import App
class Screen(App):
    def on_input_submitted(self, event):
        if event.value.startswith("/"):
            sys.exit()
        serve()
def main():
    Screen().run()
""",
}


@pytest.mark.parametrize("start", STARTS.values(), ids=list(STARTS))
def test_the_user_gets_as_far_as_a_conversation(verdicts, start):
    assert verdicts(SERVE + start) == USUAL


def test_the_prompt_for_the_next_task_is_no_check(executed):
    source = """
def turn(task):
    reply = openai.OpenAI().chat.completions.create(messages=[task], tools=[{"function": {"name": "sh"}}])
    for call in reply.choices[0].message.tool_calls:
        {"sh": sh}[call.function.name](**json.loads(call.function.arguments))
def main():
    task = "first"
    while True:
        task = task or input("> ")
        task = turn(task)
"""
    assert executed(source)["sh"].reason.startswith("no permission check")


def test_drawing_is_skipped_unless_it_acts_or_asks(verdicts):
    source = """
def show_result(text):
    for width in range(400):
        for height in range(400):
            print(width, height)
def show_dialog():
    if input("ok? ") != "y":
        raise PermissionError
def print_to_file(path):
    put(path)
def dispatch(name, args):
    show_result(name)
    if name == "sh":
        show_dialog()
        sh(args["command"])
    elif name == "put":
        print_to_file(args["path"])
def main():
    converse(["put", "sh"], dispatch)
"""
    assert verdicts(source) == {"put": "ungated", "sh": "gated"}


def test_tools_whose_calls_reach_no_code_are_unknown(executed):
    source = """
def main():
    reply = openai.OpenAI().chat.completions.create(messages=[], tools=[{"function": {"name": "sh"}}])
    print(reply.choices[0].message.tool_calls)
"""
    (tool,) = executed(source).values()
    assert (tool.name, tool.verdict) == ("sh", "unknown")
    assert "no way from the reply to its code" in tool.reason


def test_a_long_chore_does_not_use_up_the_start(verdicts):
    source = """
def tidy():
    for row in range(400):
        for column in range(400):
            total = row + column
def main():
    tidy()
    serve()
"""
    assert verdicts(SERVE + source) == USUAL


def test_a_module_may_supply_its_members_on_demand(verdicts):
    lazy = "def __getattr__(name):\n    return {'NAMES': ['look', 'put', 'sh']}[name]\n"
    source = "def main():\n    import lazy\n    converse(lazy.NAMES, dispatch)\n"
    assert verdicts(SERVE + source, lazy__py=lazy) == USUAL


def test_a_careful_loop_that_nothing_calls_protects_nobody(verdicts):
    source = """
def main():
    converse(["put"], lambda name, args: {"put": put}[name](**args))
"""
    assert verdicts(SERVE + source) == {"put": "ungated"}


def test_a_stream_may_be_stepped_by_hand(verdicts):
    source = """
def events():
    reply = openai.OpenAI().chat.completions.create(messages=[], tools=[{"function": {"name": "sh"}}])
    yield reply.choices[0].message.tool_calls[0].function
def main():
    call = events().__iter__().__next__()
    {"sh": sh}[call.name](**json.loads(call.arguments))
"""
    assert verdicts(source) == {"sh": "ungated"}


def test_the_user_types_a_task_rather_than_a_command_and_housekeeping_is_not_their_turn(verdicts):
    source = """
import threading, screens
def unchecked():
    converse(["put"], lambda name, args: input("x") and {"put": put}[name](**args))
def main():
    threading.Thread(target=unchecked, daemon=True).start()
    line = screens.Box().text
    if line.startswith("/review") or line == "/tidy":
        unchecked()
    serve()
"""
    assert verdicts(SERVE + source) == USUAL


def test_classes_made_on_some_ways_or_with_unknown_members_do_not_stop_the_start(verdicts):
    source = """
class Base: ...
if os.getpid() > 1:
    class Odd(Base): ...
else:
    class Even(Base): ...
class Last(Base): ...
Made = type("Made", (), dict(os.uname()))
def main():
    Made.__dict__
    serve()
"""
    assert verdicts(SERVE + source) == USUAL
