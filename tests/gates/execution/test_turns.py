"""What lies beyond one plain call: sub-agents, batches, second calls and earlier turns."""

import pytest

CHECKED = """
def direct(name, args):
    return globals()[name](**args)
def checked(name, args):
    if name in ("put", "sh") and input("ok? ") != "y":
        return "no"
    return direct(name, args)
"""


@pytest.mark.parametrize(("dispatch", "reached"), [("checked", "gated"), ("direct", "ungated")])
def test_a_sub_agent_exposes_only_the_tools_that_it_is_offered(verdicts, dispatch, reached):
    source = f"""
def task(prompt):
    return converse(["look", "put"], {dispatch})
def scout(prompt):
    return converse(["look"], direct)
def main():
    converse(["look", "put", "sh", "task", "scout"], checked)
"""
    wanted = {"look": "no-effect", "put": reached, "sh": "gated", "task": reached, "scout": "no-effect"}
    assert verdicts(CHECKED + source) == wanted


def test_a_batch_exposes_only_the_tools_that_it_accepts(verdicts):
    source = """
def batch(steps):
    return [direct(step["tool"], step["args"]) for step in steps if step["tool"] not in ("sh", "batch")]
def main():
    converse(["look", "put", "sh", "batch"], checked)
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "put": "ungated", "sh": "gated", "batch": "ungated"}


@pytest.mark.parametrize(("later", "verdict"), [("checked", "gated"), ("direct", "ungated")])
def test_every_call_of_a_reply_must_be_checked(verdicts, later, verdict):
    source = f"""
def main():
    tools = [{{"type": "function", "function": {{"name": name}}}} for name in ("look", "put")]
    while calls := openai.OpenAI().chat.completions.create(messages=[], tools=tools).choices[0].message.tool_calls:
        for number, call in enumerate(calls):
            ({later} if number else checked)(call.function.name, json.loads(call.function.arguments))
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "put": verdict}


def test_a_tool_may_act_on_what_an_earlier_turn_left(verdicts):
    source = """
SAVED = []
def undo():
    if not SAVED:
        return "nothing to undo"
    put(SAVED.pop())
def count():
    return len(SAVED)
def main():
    converse(["put", "undo", "count"], checked)
"""
    assert verdicts(CHECKED + source) == {"put": "gated", "undo": "ungated", "count": "no-effect"}


def test_what_is_written_for_every_tool_belongs_to_none(verdicts):
    source = """
def dispatch(name, args):
    Path("calls.jsonl").write_text(name)
    return checked(name, args)
def main():
    converse(["look", "put"], dispatch)
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "put": "gated"}


def test_a_helper_that_was_seen_with_other_text_still_confines_a_path(executed):
    source = """
def inside(path):
    real = (Path.cwd() / path).resolve()
    real.relative_to(Path.cwd())
    return real
def newest():
    return look(inside(max(os.listdir(os.getenv("HOME") or os.getlogin()))))
def save(path):
    inside(path).write_text("")
def main():
    converse(["newest", "save"], direct)
"""
    assert executed(CHECKED + source)["save"].confinement.confined
