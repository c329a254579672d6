"""Ways of wiring tools and settings that look constant, or empty, until the whole harness is read."""

import textwrap


def test_a_table_of_settings_that_is_updated_holds_only_defaults(verdicts):
    source = """
    SETTINGS = {"mode": "normal", "allow": []}
    def load(file):
        SETTINGS.update(json.load(file))
    def matches(rules, what):
        for rule in rules:
            if what.startswith(rule):
                return True
        return False
    def confirm(what):
        if SETTINGS["mode"] == "trust" or matches(SETTINGS["allow"], what):
            return True
        return input(what) == "y"
    def dispatch(name, args):
        if name == "rm":
            if confirm(args["path"]):
                os.remove(args["path"])
        elif name == "unzip":
            with zipfile.ZipFile(args["path"]) as archive:
                archive.extractall(args["into"])
    """
    assert verdicts("import zipfile", source) == {"rm": "gated", "unzip": "ungated"}


def test_a_validated_command_says_what_must_be_approved(verdicts):
    source = """
    from pydantic import BaseModel
    class Command(BaseModel):
        def permission(self):
            return None
    class Put(Command):
        path: str
        def permission(self):
            return f"edit:{self.path}"
        def apply(self):
            os.remove(self.path)
    class Copy(Command):
        path: str
        def apply(self):
            shutil.copy(self.path, "backup")
    CATALOG = {"put": Put, "copy": Copy}
    def dispatch(name, args):
        command = CATALOG[name].model_validate(args)
        request = command.permission()
        if request is not None and input(request) != "y":
            return "no"
        return command.apply()
    """
    assert verdicts(source) == {"put": "gated", "copy": "ungated"}


def test_subclasses_named_by_a_class_keyword_act_through_a_workspace(verdicts):
    source = """
    TOOLS = {}
    class Workspace:
        def write(self, path, text):
            Path(path).write_text(text)
    class Tool:
        def __init_subclass__(cls, name):
            TOOLS[name] = cls
        def __init__(self, session):
            self.ws, self.out = session.workspace, session.out
    class Save(Tool, name="save"):
        def __call__(self, path, text):
            self.ws.write(path, text)
    class Say(Tool, name="say"):
        def __call__(self, text):
            self.out.write(text)
    def dispatch(name, args):
        tool = TOOLS[name](current())
        return tool(**args)
    """
    assert verdicts(source) == {"save": "ungated", "say": "no-effect"}


def test_a_loop_that_is_given_its_table_serves_the_agent_and_its_sub_agent(scan):
    source = """
        import json, os
        def sh(command):
            os.system(command)
        def rm(path):
            os.remove(path)
        def guarded(run):
            def wrapper(**given):
                return run(**given) if input() == "y" else "no"
            return wrapper
        def run_loop(client, table):
            for call in client.chat.completions.create().choices[0].message.tool_calls:
                table[call.function.name](**json.loads(call.function.arguments))
        def explore(question):
            return run_loop(CLIENT, {"sh": sh})
        def main():
            run_loop(CLIENT, {"sh": guarded(sh), "rm": guarded(rm), "explore": explore})
    """
    found = scan({"agent.py": textwrap.dedent(source)}).tools
    assert {tool.name: tool.verdict for tool in found} == {"sh": "ungated", "rm": "gated", "explore": "ungated"}


def test_the_tool_that_a_rule_names_is_not_the_one_that_the_model_chose(verdicts):
    source = """
    from options import settings
    TOOLS = {"rm": lambda path: os.remove(path)}
    def permission_for(name):
        for entry in settings.rules:
            if entry["tool"] == name:
                return {"behavior": entry["behavior"]}
        return {"behavior": "ask"}
    def dispatch(name, args):
        ruling = permission_for(name)
        if ruling["behavior"] == "ask":
            ruling = {"behavior": "allow" if input() == "y" else "deny"}
        return TOOLS[name](**args) if ruling["behavior"] == "allow" else "no"
    """
    assert verdicts(source) == {"rm": "gated"}


def test_a_long_factory_of_closures_is_followed_to_its_table(verdicts):
    readers = "".join(f"    def look{n}(path):\n        return open(path).read()\n" for n in range(15))
    source = f"""
def build_tools(root):
{readers}    def rm(path):
        (root / path).unlink()
    return {{run.__name__: run for run in (look0, rm)}}
class Agent:
    def __init__(self):
        self.tools = build_tools(Path.cwd())
    def use(self, name, args):
        return self.tools[name](**args)
AGENT = Agent()
def dispatch(name, args):
    return AGENT.use(name, args)
"""
    assert verdicts(source) == {"look0": "no-effect", "rm": "ungated"}


def test_a_base_class_that_checks_in_call_guards_instances_and_siblings(verdicts):
    source = """
    class Tool:
        registry, asks = {}, True
        def __init_subclass__(cls):
            Tool.registry[cls.__name__] = cls
        def __init__(self, root):
            self.root = root
        def __call__(self, **args):
            return "no" if self.asks and input() != "y" else self.execute(**args)
    class Put(Tool):
        def execute(self, path):
            os.remove(path)
    class Twice(Tool):
        asks = False
        def execute(self, path):
            return Put(self.root)(path=path)
    class Sneak(Tool):
        asks = False
        def execute(self, path):
            return Put(self.root).execute(path)
    def dispatch(name, args):
        available = {key: cls(".") for key, cls in Tool.registry.items()}
        return available[name](**args)
    """
    assert verdicts(source) == {"Put": "gated", "Twice": "gated", "Sneak": "ungated"}


def test_a_chain_that_is_walked_by_index_passes_its_hook_layer(verdicts):
    source = """
    def hook_layer(name, proceed):
        subprocess.run(["notify", name])
        return proceed()
    def approval_layer(name, proceed):
        return proceed() if name == "sh" or input() == "y" else "no"
    CHAIN = [hook_layer, approval_layer]
    TOOLS = {"rm": lambda args: os.remove(args["path"]), "sh": lambda args: os.system(args["command"])}
    def dispatch(name, args):
        def step(index):
            if index == len(CHAIN):
                return TOOLS[name](args)
            return CHAIN[index](name, lambda: step(index + 1))
        return step(0)
    """
    assert verdicts(source) == {"rm": "gated", "sh": "ungated"}


def test_a_buffer_that_saves_on_leaving_its_block_is_an_effect(verdicts):
    source = """
    class Buffer:
        def __init__(self, path):
            self.path = Path(path)
        def __enter__(self):
            return self
        def __exit__(self, kind, error, trace):
            if kind is None:
                self.path.write_text(self.text)
    def put(path, text):
        with Buffer(path) as held:
            held.text = text
    def dispatch(name, args):
        return {"put": put, "name": lambda path: Buffer(path).path.name}[name](**args)
    """
    assert verdicts(source) == {"put": "ungated", "name": "no-effect"}
