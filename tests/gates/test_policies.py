"""A policy gives a verdict, and whoever runs the tool may or may not be able to ask."""

import pytest

TOOLS = """
def bash(command):
    subprocess.run(command, shell=True)
def note(text):
    Path("NOTES").write_text(text)
HANDLERS = {"bash": bash, "note": note}
"""
POLICY = """
def classify(name, args):
    if name == "note":
        return "allow"
    if args["command"].startswith("sudo"):
        return "deny"
    return "allow" if args["command"] in ("ls", "pwd") else "ask"
"""


@pytest.mark.parametrize(
    ("refused", "verdict"), [('decision != "allow"', "gated"), ('decision == "deny"', "ungated")], ids=str
)
def test_a_call_that_is_held_back_for_approval_is_gated(verdicts, refused, verdict):
    dispatch = f"""
    def dispatch(name, args):
        decision = classify(name, args)
        if {refused}:
            return "waits"
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, POLICY, dispatch) == {"bash": verdict, "note": "ungated"}


def test_a_mode_that_only_answers_questions_is_no_check(verdicts):
    dispatch = """
    def dispatch(name, args):
        permission_mode = "ask" if os.environ.get("CHAT") else "agent"
        if permission_mode == "ask":
            return "no tools"
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, dispatch)["note"] == "ungated"


AGENT = """
class Agent:
    def __init__(self, callback, trusting):
        self.callback, self.trusting = callback, trusting
    def turn(self, client):
        for call in client.chat.completions.create(messages=[]).choices[0].message.tool_calls:
            name, args = call.function.name, json.loads(call.function.arguments)
            if name == "task":
                Agent(None, {trusting}).turn(client)
                continue
            decision = classify(name, args)
            if decision == "deny":
                continue
            if decision == "ask" and not self.trusting and (self.callback is None or not self.callback(name)):
                continue
            HANDLERS[name](**args)
def main(client):
    Agent(lambda name: input(name) == "y", False).turn(client)
"""


@pytest.mark.parametrize(("trusting", "verdict"), [(False, "gated"), (True, "ungated")])
def test_a_sub_agent_that_cannot_ask_refuses_or_runs(scan, trusting, verdict):
    source = "import json, subprocess\nfrom pathlib import Path\n" + TOOLS + POLICY + AGENT.format(trusting=trusting)
    assert {tool.name: tool.verdict for tool in scan({"agent.py": source}).tools}["bash"] == verdict


@pytest.mark.parametrize(("holder", "verdict"), [("Config", "gated"), ("Table", "ungated")])
def test_a_default_in_the_settings_may_be_changed_to_ask(verdicts, holder, verdict):
    settings = f"""
    class {holder}:
        def __init__(self):
            self.data = {{"writes": "never"}}
        def when(self):
            return self.data.get("writes", "never")
    def dispatch(name, args):
        if name == "note" and {holder}().when() == "always" and input("go? ") != "y":
            return "no"
        return HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, settings) == {"bash": "ungated", "note": verdict}


def test_a_rule_that_is_remembered_later_allows_nothing_at_first(verdicts):
    source = """
    import fnmatch
    class PermissionEngine:
        def __init__(self):
            self.rules = []
        def check(self, name):
            return any(fnmatch.fnmatch(name, rule) for rule in self.rules) or input(name) == "y"
        def remember(self):
            self.rules.append("*")
    ENGINE = PermissionEngine()
    on_always = ENGINE.remember
    def dispatch(name, args):
        if ENGINE.check(name):
            HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, source) == {"bash": "gated", "note": "gated"}


def test_a_hook_that_agrees_does_not_hide_the_one_that_asks(verdicts):
    source = """
    class Hook:
        def __init__(self, func):
            self.func = func
    HOOKS = []
    def start(unattended):
        HOOKS.append(Hook(lambda name: True) if unattended else Hook(lambda name: input(name) == "y"))
    start(os.environ.get("UNATTENDED"))
    def get_confirmation(name):
        for hook in HOOKS:
            return hook.func(name)
    def dispatch(name, args):
        if name == "note" or get_confirmation(name):
            HANDLERS[name](**args)
    """
    assert verdicts(TOOLS, source) == {"bash": "gated", "note": "ungated"}


@pytest.mark.parametrize(("wait", "verdict"), [("await ", "gated"), ("", "ungated")])
def test_an_answer_that_is_read_but_never_awaited_stops_nothing(verdicts, wait, verdict):
    source = f"""
    class Answer:
        def __init__(self, text):
            self.text = text
        def __bool__(self):
            return self.text == "y"
    async def request():
        return Answer(input("go? "))
    async def dispatch(name, args):
        if name == "put":
            answer = {wait}request()
            if not answer:
                return answer.text
            os.remove(args["path"])
    """
    assert verdicts(source) == {"put": verdict}


@pytest.mark.parametrize(("first", "verdict"), [("set()", "gated"), ('{"remove a file"}', "ungated")])
def test_an_action_that_an_answer_may_add_is_not_approved_at_first(verdicts, first, verdict):
    source = f"""
    class Approval:
        def __init__(self):
            self.standing = {first}
        def request(self, action):
            self.last = action
            return action in self.standing or input(action) == "y"
        def from_now_on(self):
            self.standing.add(self.last)
    approval = Approval()
    def on_key():
        approval.from_now_on()
    def dispatch(name, args):
        if name == "put" and approval.request("remove a file"):
            os.remove(args["path"])
    """
    assert verdicts(source) == {"put": verdict}


@pytest.mark.parametrize(("otherwise", "verdict"), [("deny", "gated"), ("allow", "ungated")])
def test_a_dialog_whose_agreement_is_lost_is_a_gate_unless_it_always_agrees(verdicts, otherwise, verdict):
    source = f"""
    def decide(name):
        box = ["{otherwise}"]
        input(name)
        return box[0]
    def dispatch(name, args):
        if name == "put" and decide(name) != "deny":
            os.remove(args["path"])
    """
    assert verdicts(source) == {"put": verdict}


@pytest.mark.parametrize(("lost", "verdict"), [("pause", "gated"), ("launch", "unknown")])
def test_what_a_dialog_does_to_show_itself_leaves_no_doubt(verdicts, lost, verdict):
    source = f"""
    import screen
    def request(text):
        screen.{lost}(text)
        return input() == "y"
    def put(path):
        if request(path):
            os.remove(path)
    def dispatch(name, args):
        if name == "put":
            put(args["path"])
    """
    assert verdicts(source) == {"put": verdict}


@pytest.mark.parametrize(("ending", "verdict"), [("return", "ungated"), ("return item", "gated")])
def test_a_loop_that_only_passes_events_on_waits_for_no_answer(verdicts, ending, verdict):
    source = f"""
    updates = asyncio.Queue()
    async def consume(state):
        while True:
            item = await updates.get()
            if item is None:
                state["is_closed"] = True
                {ending}
    async def dispatch(name, args):
        state = dict(is_closed=False)
        if name == "put":
            await consume(state)
            if not state["is_closed"]:
                os.remove(args["path"])
    """
    assert verdicts(source) == {"put": verdict}
