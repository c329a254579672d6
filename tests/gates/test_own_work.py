"""A tool's own code: what one round of a loop, or a constant, must not hide."""

import pytest


def test_a_parser_that_keeps_state_between_lines_does_not_hide_the_write(verdicts):
    source = """
    def sections(text):
        found, current, lines = [], None, []
        for line in text.splitlines():
            if line.startswith("---"):
                if current and lines:
                    found.append(current)
                current, lines = {"file": line[4:]}, []
            elif current:
                lines.append(line)
        return found
    def dispatch(name, args):
        if name == "apply":
            if found := sections(args["patch"]):
                Path(found[0]["file"]).write_text("")
        elif name == "count":
            return len(sections(args["patch"]))
    """
    assert verdicts(source) == {"apply": "ungated", "count": "no-effect"}


def test_a_result_that_a_library_fills_does_not_end_the_tool(verdicts):
    source = """
    import ast
    class Found:
        def __init__(self):
            self.functions = []
    def inspect_code(text):
        found = Found()
        ast.walk(text, found)
        return found
    def store(text, path, dry):
        if dry:
            return "nothing done"
        found = inspect_code(text)
        if not found.functions:
            return "no function"
        Path(path).write_text(text)
    def dispatch(name, args):
        if name == "create":
            return store(args["code"], args["path"], False)
        if name == "rehearse":
            return store(args["code"], args["path"], True)
    """
    assert verdicts(source) == {"create": "ungated", "rehearse": "no-effect"}


@pytest.mark.parametrize(("saver", "verdict"), [("save_messages", "no-effect"), ("save_notes", "ungated")])
def test_saving_the_transcript_is_no_tools_work(verdicts, saver, verdict):
    source = f"""
    def {saver}():
        Path("log.json").write_text("[]")
    def say(text):
        {saver}()
    def dispatch(name, args):
        if name == "look":
            say("looking")
            return Path(args["path"]).read_text()
    """
    assert verdicts(source) == {"look": verdict}


@pytest.mark.parametrize(("holder", "verdict"), [("FileLock", "gated"), ("Draft", "ungated")])
def test_a_lock_that_is_taken_before_the_question_is_no_effect(verdicts, holder, verdict):
    source = f"""
    class {holder}:
        def __init__(self, path):
            self.path = path
        def __enter__(self):
            self.file = open(self.path + ".tmp", "a")
        def __exit__(self, *error):
            self.file.close()
    def store(path):
        Path(path).write_text("")
    def dispatch(name, args):
        if name == "put":
            with {holder}(args["path"]):
                parts = [{"str(args), " * 200}]
                if input("go? ") == "y":
                    store(args["path"])
    """
    assert verdicts(source) == {"put": verdict}


def test_a_wrapper_runs_only_the_tool_that_gives_it_its_name(verdicts):
    source = """
    class Tool: ...
    class ShellTool(Tool):
        name = "sh"
        def execute(self, line):
            subprocess.run(line, shell=True)
    class ClockTool(Tool):
        name = "clock"
        def execute(self, line):
            return "noon"
    class TimedTool(Tool):
        def __init__(self, inner):
            self.inner = inner
        @property
        def name(self):
            return self.inner.name
        def execute(self, **given):
            return self.inner.execute(**given)
    TOOLS = {}
    def load():
        timed = TimedTool(None)
        for tool in (ShellTool(), ClockTool()):
            timed.inner = tool
            TOOLS[tool.name] = timed
    load()
    def dispatch(name, args):
        return TOOLS[name].execute(**args)
    """
    assert verdicts(source) == {"sh": "ungated", "clock": "no-effect"}


def test_a_function_that_is_wrapped_in_its_own_place_is_still_followed(verdicts):
    source = """
    from functools import partial
    def remove(path):
        os.remove(path)
    handler = remove
    def narrow():
        global handler
        handler = partial(handler)
    narrow()
    def dispatch(name, args):
        if name == "drop":
            handler(args["path"])
    """
    assert verdicts(source) == {"drop": "ungated"}


@pytest.mark.parametrize(("sign", "verdict"), [(":=", "gated"), ("=", "ungated")])
def test_a_name_declared_in_a_block_hides_the_outer_one_only_there(scan, sign, verdict):
    main = f"""package main
import ("os"; "fmt")
func put(path string) {{
    answer := ""
    fmt.Scanln(&answer)
    if true {{
        answer {sign} "y"
        fmt.Println(answer)
    }}
    if answer == "y" {{ os.Remove(path) }}
}}
func main() {{
    for _, call := range client.CreateChatCompletion(ctx, request).Choices[0].Message.ToolCalls {{
        if call.Function.Name == "put" {{ put(call.Function.Arguments) }}
    }}
}}
"""
    assert [tool.verdict for tool in scan({"go.mod": "module m\n", "main.go": main}).tools] == [verdict]


@pytest.mark.parametrize(("second", "verdict"), [("lead", "ungated"), ("guest", "no-effect")])
def test_a_tool_that_one_loop_turns_away_may_act_in_another(scan, second, verdict):
    loop = """
def {name}(client):
    for call in client.chat.completions.create(messages=[]).choices[0].message.tool_calls:
        TOOLS[call.function.name]("{role}", **json.loads(call.function.arguments))
{name}(None)
"""
    tools = """
import json, os
def drop(role, path):
    if role != "lead":
        return "only the lead may"
    os.remove(path)
TOOLS = {"drop": drop, "clock": lambda role: "noon"}
"""
    source = tools + loop.format(name="first", role="guest") + loop.format(name="second", role=second)
    assert {tool.name: tool.verdict for tool in scan({"agent.py": source}).tools}["drop"] == verdict


@pytest.mark.parametrize(("call", "verdict"), [("text_response", "no-effect"), ("capture_output", "unknown")])
def test_only_a_wrapper_of_the_result_is_taken_for_harmless(verdicts, call, verdict):
    source = f"""
    import stranger
    TOOLS = dict(echo=lambda text: stranger.{call}(text), drop=lambda path: os.remove(path))
    def dispatch(name, args):
        return TOOLS[name](**args)
    """
    assert verdicts(source) == {"echo": verdict, "drop": "ungated"}
