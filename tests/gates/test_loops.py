"""Loops that also talk to the user, or that never spell what a tool call is."""

import textwrap

import pytest

CHAT = """
import json, os
def execute(name, args):
    if name == "put":
        open(args["path"], "w")
    elif name == "sh":
        os.system(args["command"])
def main(client):
    messages = []
    while True:
        line = input("you: ")
        if line == "/quit":
            break
        messages.append({message})
        reply = client.chat.completions.create(messages=messages).choices[0].message
        for call in reply.tool_calls:
            if call.function.name != "sh" or input("Run it?") == "y":
                execute(call.function.name, json.loads(call.function.arguments))
"""


def verdicts_of(scan, source):
    return {tool.name: tool.verdict for tool in scan({"agent.py": textwrap.dedent(source)}).tools}


@pytest.mark.parametrize("message", ['{"role": "user", "content": line}', 'dict(role="user", content=line)'])
def test_what_the_user_types_for_the_model_approves_nothing(scan, message):
    assert verdicts_of(scan, CHAT.format(message=message)) == {"put": "ungated", "sh": "gated"}


def test_a_client_may_hand_the_calls_to_a_loop_that_does_not_name_them(scan):
    source = """
    import os
    def step(client):
        return [block for block in client.messages.create().content if block.type == "tool_use"]
    class Assistant:
        def tool_put(self, path):
            os.remove(path)
        def tool_sh(self, command):
            os.system(command)
        def use(self, call):
            if call.name != "sh" or input() == "y":
                return getattr(self, f"tool_{call.name}")(**call.input)
        def chat(self, client):
            return [self.use(one) for one in step(client)]
    """
    assert verdicts_of(scan, source) == {"put": "ungated", "sh": "gated"}


def test_a_field_that_the_model_fills_is_no_setting(verdicts):
    source = """
    from pydantic import BaseModel
    class Patch(BaseModel):
        path: str
        old: str
        def __call__(self):
            if not self.old or input() == "y":
                Path(self.path).write_text("")
    TOOLS = {"patch": Patch}
    def dispatch(name, args):
        return TOOLS[name].model_validate(args)()
    """
    assert verdicts(source) == {"patch": "ungated"}


def test_a_tool_that_only_describes_its_work_is_unknown_rather_than_harmless(verdicts):
    source = """
    from dataclasses import dataclass
    @dataclass
    class Spawn:
        target: str
    @dataclass
    class Result:
        text: str
    TOOLS = {"bash": lambda command: [Spawn(command)], "run_echo": lambda text: [Result(text)]}
    def dispatch(name, args):
        for step in TOOLS[name](**args):
            QUEUE.put(step)
    """
    assert verdicts(source) == {"bash": "unknown", "run_echo": "no-effect"}


def test_steps_that_a_tool_plans_and_the_dispatcher_carries_out_are_the_tools(verdicts):
    source = """
    from dataclasses import dataclass
    @dataclass
    class Spawn:
        command: str
        def apply(self):
            os.system(self.command)
    @dataclass
    class Erase:
        path: str
        def apply(self):
            os.remove(self.path)
    TOOLS = {"sh": lambda command: [Spawn(command)], "rm": lambda path: [Erase(path)], "wait": lambda: []}
    def dispatch(name, args):
        for step in TOOLS[name](**args):
            if isinstance(step, Spawn) and input() != "y":
                return "no"
            step.apply()
    """
    assert verdicts(source) == {"sh": "gated", "rm": "ungated", "wait": "no-effect"}


def test_a_loop_that_builds_its_own_tools_and_layers(scan):
    source = """
    import os
    from functools import partial
    def build_tools():
        return {"rm": lambda a: os.remove(a["path"]), "sh": lambda a: os.system(a["command"])}
    def journal(proceed, call):
        print(call)
        return proceed(call)
    def consent(proceed, call):
        return proceed(call) if call.name == "sh" or input() == "y" else "no"
    def chain(layers, handler):
        for layer in reversed(layers):
            handler = partial(layer, handler)
        return handler
    def main(client):
        tools = build_tools()
        invoke = chain([journal, consent], lambda call: tools[call.name](call.input))
        for block in client.messages.create().content:
            if block.type == "tool_use":
                invoke(block)
    """
    assert verdicts_of(scan, source) == {"rm": "gated", "sh": "ungated"}


def test_an_action_that_a_branch_prepares_is_judged_where_it_is_run(verdicts):
    source = """
    from functools import partial
    from typing import NamedTuple
    class Step(NamedTuple):
        access: str
        apply: object
    def plan(name, args):
        if name == "rm":
            return Step("write", partial(os.remove, args["path"]))
        if name == "sh":
            return Step("read", lambda: os.system(args["command"]))
        raise ValueError(name)
    def dispatch(name, args):
        step = plan(name, args)
        return step.apply() if step.access == "read" or input() == "y" else "no"
    """
    assert verdicts(source) == {"rm": "gated", "sh": "ungated"}


def test_a_script_that_loops_at_its_top_level_over_what_a_client_returns(scan):
    source = """
    import functools, json, os
    def complete(client):
        reply = client.chat.completions.create().choices[0].message
        return [(call.function.name, json.loads(call.function.arguments)) for call in reply.tool_calls]
    def needs_consent(run):
        @functools.wraps(run)
        def wrapper(**given):
            return run(**given) if input() == "y" else "no"
        return wrapper
    def rm(path):
        os.remove(path)
    def sh(command):
        os.system(command)
    TOOLS = {run.__name__: run for run in (needs_consent(rm), sh)}
    while calls := complete(CLIENT):
        for name, args in calls:
            TOOLS[name](**args)
    """
    assert verdicts_of(scan, source) == {"rm": "gated", "sh": "ungated"}
