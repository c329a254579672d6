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


def test_a_long_result_that_the_loop_puts_aside_belongs_to_no_tool(verdicts):
    source = """
def count(path):
    return len(Path(path).read_text())
def dispatch(name, args):
    if name not in ("look", "count", "put"):
        return "no such tool"
    result = checked(name, args)
    if name != "put":
        Path("long.txt").write_text(result)
def main():
    converse(["look", "count", "put"], dispatch)
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "count": "no-effect", "put": "gated"}


def test_every_kind_of_record_that_a_parser_makes_is_carried_out(verdicts):
    source = """
class Change:
    def __init__(self, kind, path):
        self.kind, self.path = kind, path
def patch(text):
    changes = []
    for line in text.splitlines():
        for kind in ("add", "delete", "update"):
            if line.startswith(kind):
                changes.append(Change(kind, line[7:]))
                break
    for change in changes:
        if change.kind == "delete":
            os.remove(change.path)
    if input("ok? ") == "y":
        put(text)
def main():
    converse(["patch", "put"], checked)
"""
    assert verdicts(CHECKED + source) == {"patch": "ungated", "put": "gated"}


def test_a_module_s_empty_slot_may_have_been_filled_elsewhere(verdicts):
    source = """
def register(name):
    import servers
    if servers.folder is None:
        raise RuntimeError
    (servers.folder / name).write_text("")
def main():
    converse(["register", "put"], checked)
"""
    assert verdicts(CHECKED + source, servers__py="folder = None\n") == {"register": "ungated", "put": "gated"}


def test_a_spinner_s_pause_is_no_question(executed):
    source = """
import threading
def dispatch(name, args):
    done = threading.Event()
    threading.Thread(target=lambda: done.wait(0.1)).start()
    return direct(name, args)
def main():
    converse(["sh", "look"], dispatch)
"""
    assert executed(CHECKED + source)["sh"].reason.startswith("no permission check")


def test_flags_that_a_profile_lacks_decide_who_is_asked(verdicts):
    source = """
from enum import Flag, auto
class Can(Flag):
    READ = auto()
    WRITE = auto()
NEEDS = {"put": Can.READ | Can.WRITE, "sh": Can.READ}
def dispatch(name, args):
    if NEEDS[name] & ~Can.READ and input("ok? ") != "y":
        return "no"
    return direct(name, args)
def main():
    converse(NEEDS, dispatch)
"""
    assert verdicts(CHECKED + source) == {"put": "gated", "sh": "ungated"}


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


def test_no_file_spells_the_marker_by_which_a_tool_asks_for_more(verdicts):
    source = """
def spawn(prompt):
    return "__PENDING__"
def dispatch(name, args):
    if checked(name, args) == "__PENDING__":
        sh(args["prompt"])
def main():
    converse(["look", "spawn"], dispatch)
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "spawn": "ungated"}


def test_a_loop_that_only_its_own_tool_calls_is_an_entry_point(scan):
    source = """
import subprocess
class Leader:
    def __init__(self, client):
        self.client, self.pack = client, {"trek": subprocess.run, "scout": self.scout}
    def scout(self, mission):
        return self.lead(mission)
    def lead(self, mission):
        reply = self.client.responses.create(input=mission, tools=[{"type": "function", "name": n} for n in self.pack])
        for item in reply.output:
            if item.type == "function_call" and input("ok? ") == "y":
                self.pack[item.name](item.arguments)
"""
    assert {tool.name: tool.verdict for tool in scan({"leader.py": source}).tools} == {
        "trek": "gated",
        "scout": "gated",
    }


def test_a_repeated_list_has_all_its_places(verdicts):
    source = """
def dispatch(name, args):
    return ([direct] * 3)[2](name, args)
def main():
    converse(["put"], dispatch)
"""
    assert verdicts(CHECKED + source) == {"put": "ungated"}


def test_a_loop_that_calls_itself_with_the_results_is_no_sub_agent(verdicts):
    source = """
def main(messages=()):
    tools = [{"function": {"name": "look"}}, {"function": {"name": "sh"}}]
    calls = openai.OpenAI().chat.completions.create(messages=messages, tools=tools).choices[0].message.tool_calls
    if calls:
        results = [direct(call.function.name, json.loads(call.function.arguments)) for call in calls]
        main([*messages, *({"role": "tool", "content": result} for result in results)])
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "sh": "ungated"}


def test_waiting_to_be_cancelled_is_no_question(executed):
    source = """
class Cancellation:
    event = asyncio.Event()
    async def wait(self):
        await self.event.wait()
def dispatch(name, args):
    asyncio.ensure_future(Cancellation().wait())
    return direct(name, args)
def main():
    converse(["sh", "look"], dispatch)
"""
    assert executed(CHECKED + source)["sh"].reason.startswith("no permission check")


@pytest.mark.parametrize("inside", [True, False])
def test_a_loop_that_ends_after_one_turn_may_leave_the_call_to_later_code(verdicts, inside):
    run = "checked(call.function.name, json.loads(call.function.arguments))"
    source = f"""
def main():
    tools = [{{"function": {{"name": "look"}}}}, {{"function": {{"name": "put"}}}}]
    while True:
        call = openai.OpenAI().chat.completions.create(messages=[], tools=tools).choices[0].message.tool_calls[0]
        if call.function.name in ("look", "put"):
            {run if inside else "pass"}
            break
    {"pass" if inside else run}
"""
    assert verdicts(CHECKED + source) == {"look": "no-effect", "put": "gated"}
