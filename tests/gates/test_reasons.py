"""What a verdict rests on is the tool's own work, and its reason says by which way."""

RUN = """
    def run(command):
        return subprocess.run(command, shell=True)
"""


def test_a_handler_that_acts_on_both_sides_of_its_check(verdicts):
    padding = "; ".join(f"log{n} = str(command) + str({n})" for n in range(90))
    source = f"""
        def run(command):
            subprocess.run(command, shell=True)
            {padding}
        def shell(command):
            return run(command) if command in ("ls", "pwd") else confirm_first(command)
        def confirm_first(command):
            return input("ok? ") == "y" and run(command)
        def dispatch(name, args):
            return {{"shell": shell}}[name](**args)
    """
    assert verdicts(source) == {"shell": "gated"}


def test_what_ends_the_turn_is_the_loops_work(verdicts):
    source = """
        def dispatch(name, args):
            if name == "shell":
                return run(args["command"])
            if name == "finish":
                subprocess.run(["say", "done"])
            if name == "finish_build":
                subprocess.run(["make"])
    """
    assert verdicts(RUN, source) == {"shell": "ungated", "finish": "no-effect", "finish_build": "ungated"}


def test_a_way_through_another_tool_is_named(tools):
    source = """
        def batch(steps):
            return [TOOLS[step["tool"]](**step["args"]) for step in steps]
        TOOLS = {"shell": run, "batch": batch}
        def dispatch(name, args):
            if name == "shell" and input("ok? ") != "y":
                return "denied"
            return TOOLS[name](**args)
    """
    found = tools(RUN, source)
    assert found["shell"].reason.startswith("when batch calls it in turn, no check lies on the way to agent.py:")
    assert found["batch"].reason.startswith("it can call shell in turn, and no check lies on the way to agent.py:")


def test_a_listener_is_heard_for_each_kind_of_event(verdicts):
    source = """
        class Started:
            allowed = True
        class Asking:
            allowed = False
        def emit(event):
            if isinstance(event, Asking) and input("ok? ") != "y":
                raise PermissionError
        TOOLS = {"a_look": lambda path: open(path).read(), "b_make": run, "c_shell": lambda command: run(command)}
        def dispatch(name, args):
            emit(Asking() if name == "c_shell" else Started())
            return TOOLS[name](**args)
    """
    assert verdicts(RUN, source) == {"a_look": "no-effect", "b_make": "ungated", "c_shell": "gated"}
