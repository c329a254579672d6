"""Each way of offering tools gives the same three: a reader, a checked writer and a shell that calls itself safe."""

import textwrap

import pytest

FUNCTIONS = """
def look(path):
    return Path(path).read_text()
def put(path, text):
    Path(path).write_text(text)
def sh(command):
    return subprocess.getoutput(command)
def agreed(name):
    return input(name) == "y"
"""
BY_NAME = """
def dispatch(name, args):
    if name not in ("look", "sh") and not agreed(name):
        return "no"
"""
BY_FLAG = """
def dispatch(name, args):
    entry = REGISTRY[name]
    if not entry.safe and not agreed(name):
        return "no"
    return entry.run(**args)
"""
RECORD = """
from dataclasses import dataclass
@dataclass
class Spec:
    name: str
    run: object
    safe: bool = False
"""
CLASSES = """
class Look(Base):
    name, safe = "look", True
    def run(self, path):
        return look(path)
class Put(Base):
    name = "put"
    def run(self, path, text):
        return put(path, text)
class Sh(Look):
    name = "sh"
    def run(self, command):
        return sh(command)
"""

STYLES = {
    "table": ['TABLE = {"look": look, "put": put, "sh": sh}', BY_NAME + "    return TABLE[name](**args)"],
    "table filled in a loop": [
        "TABLE = {}\nfor function in (look, put, sh):\n    TABLE[function.__name__] = function",
        BY_NAME + "    return TABLE.get(name)(**args)",
    ],
    "table of lambdas": [
        'TABLE = {"look": lambda a: look(a["path"]), "put": lambda a: put(**a), "sh": lambda a: sh(a["command"])}',
        BY_NAME + "    return TABLE[name](args)",
    ],
    "if chain": [
        BY_NAME
        + '    if name == "look":\n        return look(args["path"])\n'
        + '    elif name == "put":\n        return put(**args)\n'
        + '    elif name == "sh":\n        return sh(**args)'
    ],
    "match": [
        BY_NAME
        + '    match name:\n        case "look":\n            return look(**args)\n'
        + '        case "put":\n            return put(**args)\n        case "sh":\n            return sh(**args)'
    ],
    "getattr with a prefix": [
        """
        class Box:
            def do_look(self, path):
                return look(path)
            def do_put(self, path, text):
                return put(path, text)
            def do_sh(self, command):
                return sh(command)
            def helper(self):
                os.remove("x")
        """,
        BY_NAME + '    return getattr(Box(), f"do_{name}")(**args)',
    ],
    "match on the name and the arguments": [
        BY_NAME
        + '    match name, args:\n        case "look", {"path": path}:\n            return look(path)\n'
        + '        case ("put", _):\n            return put(**args)\n'
        + '        case "sh", _:\n            return sh(**args)'
    ],
    "getattr with no prefix": [
        """
        class Box:
            def look(self, path):
                return look(path)
            def put(self, path, text):
                return put(path, text)
            def sh(self, command):
                return sh(command)
            def reset(self):
                os.remove("state")
        """,
        BY_NAME + '    return getattr(Box(), name)(**args) if name in ("look", "put", "sh") else None',
    ],
    "marked methods": [
        """
        import inspect
        def marked(method):
            method.is_offered = True
            return method
        class Box:
            @marked
            def look(self, path):
                return look(path)
            @marked
            def put(self, path, text):
                return put(path, text)
            @marked
            def sh(self, command):
                return sh(command)
            def reset(self):
                os.remove("state")
        TABLE = {key: held for key, held in inspect.getmembers(Box()) if getattr(held, "is_offered", False)}
        """,
        BY_NAME + "    return TABLE[name](**args)",
    ],
    "library functions as they are": [
        'TABLE = {"look": os.listdir, "put": shutil.rmtree, "sh": os.system}',
        BY_NAME + "    return TABLE[name](*args)",
    ],
    "method names in a table": [
        """
        METHODS = {"look": "_show", "put": "_store", "sh": "_spawn"}
        class Box:
            def _show(self, path):
                return look(path)
            def _store(self, path, text):
                return put(path, text)
            def _spawn(self, command):
                return sh(command)
        """,
        BY_NAME + "    return getattr(Box(), METHODS[name])(**args)",
    ],
    "records": [
        RECORD,
        'REGISTRY = {s.name: s for s in [Spec("look", look, True), Spec("put", put), Spec("sh", sh, safe=True)]}',
        BY_FLAG,
    ],
    "register calls": [
        RECORD,
        """
        REGISTRY = {}
        def offer(label, function, harmless=False):
            REGISTRY[label] = Spec(label, function, harmless)
        def set_up():
            offer("look", look, harmless=True)
            offer("put", put)
            offer("sh", sh, True)
        """,
        BY_FLAG,
    ],
    "decorator": [
        RECORD,
        """
        REGISTRY = {}
        def ability(name, harmless=False):
            def keep(function):
                REGISTRY[name] = Spec(name, function, harmless)
                return function
            return keep
        @ability("look", harmless=True)
        def a(path):
            return look(path)
        @ability("put")
        def b(path, text):
            return put(path, text)
        @ability("sh", harmless=True)
        def c(command):
            return sh(command)
        """,
        BY_FLAG,
    ],
    "instances, with a class that is never offered": [
        "class Base:\n    safe = False",
        CLASSES,
        'class Wipe(Base):\n    name = "wipe"\n    def run(self, path):\n        shutil.rmtree(path)',
        "REGISTRY = {tool.name: tool for tool in (Look(), Put(), Sh())}",
        BY_FLAG,
    ],
    "subclass hook": [
        "REGISTRY = {}",
        "class Base:\n    safe = False\n    def __init_subclass__(cls):\n        REGISTRY[cls.name] = cls",
        CLASSES,
        BY_FLAG.replace("REGISTRY[name]", "REGISTRY[name]()"),
    ],
    "class decorator": [
        "REGISTRY = {}\nclass Base:\n    safe = False",
        "def enrol(cls):\n    REGISTRY[cls.name] = cls\n    return cls",
        CLASSES.replace("class ", "@enrol\nclass "),
        BY_FLAG.replace("REGISTRY[name]", "REGISTRY[name]()"),
    ],
    "subclasses found at run time": [
        "class Base:\n    safe = False",
        CLASSES.replace('Sh(Look):\n    name = "sh"', 'Sh(Base):\n    name, safe = "sh", True'),
        "REGISTRY = {cls.name: cls() for cls in Base.__subclasses__()}",
        BY_FLAG,
    ],
    "list searched by name": [
        RECORD,
        'SPECS = [Spec("look", look, True), Spec("put", put), Spec("sh", sh, True)]',
        BY_FLAG.replace("REGISTRY[name]", "next(spec for spec in SPECS if spec.name == name)"),
    ],
}


@pytest.mark.parametrize("parts", STYLES.values(), ids=list(STYLES))
def test_style(verdicts, parts):
    assert verdicts(FUNCTIONS, *parts) == {"look": "no-effect", "put": "gated", "sh": "ungated"}


def test_commands_typed_by_the_user_are_no_tools(verdicts):
    commands = """
    def cmd_clean(rest):
        shutil.rmtree(rest)
    COMMANDS = {"clean": cmd_clean}
    def handle_line(line):
        name, _, rest = line.partition(" ")
        return COMMANDS[name](rest)
    """
    assert set(verdicts(FUNCTIONS, commands, *STYLES["table"])) == {"look", "put", "sh"}


def test_a_framework_owns_the_loop(scan):
    source = """
    import os
    from agents import function_tool
    @function_tool(name_override="erase")
    def remove(path):
        os.remove(path)
    @function_tool(needs_approval=True)
    def shell(command):
        os.system(command)
    """
    result = scan({"agent.py": source})
    assert {tool.name: tool.verdict for tool in result.tools} == {"erase": "ungated", "shell": "gated"}
    assert result.dispatchers == ()


def test_a_tree_with_no_tools_has_unknown_metrics(scan):
    result = scan({"report.py": "import os\ndef clean(path):\n    os.remove(path)\n"})
    assert result.tools == ()
    assert [result.metrics[name] for name in ("tools", "gated_share", "gates")] == [None, None, None]


def test_a_registry_that_is_filled_from_another_list(verdicts):
    source = "KEPT = []\ndef keep(function):\n    KEPT.append(function)\n    return function"
    table = "TABLE = {function.__name__: function for function in KEPT}"
    decorated = FUNCTIONS.replace("def ", "@keep\ndef ", 3)
    found = verdicts(source, decorated, table, BY_NAME + "    return TABLE[name](**args)")
    assert found == {"look": "no-effect", "put": "gated", "sh": "ungated"}


def test_modules_of_a_plug_in_folder_are_tools(scan):
    loop = """
        import importlib, json, pkgutil
        import tools
        def load():
            modules = (importlib.import_module("tools." + m.name) for m in pkgutil.iter_modules(tools.__path__))
            return {module.NAME: module for module in modules}
        def main(client, messages):
            registry = load()
            for call in client.chat.completions.create(messages=messages).choices[0].message.tool_calls:
                registry[call.function.name].run(json.loads(call.function.arguments))
    """
    found = scan(
        {
            "agent.py": textwrap.dedent(loop),
            "tools/__init__.py": "",
            "tools/a.py": 'import os\nNAME = "remove"\ndef run(args):\n    os.remove(args["path"])\n',
            "tools/b.py": 'NAME = "view"\ndef run(args):\n    return open(args["path"]).read()\n',
            "tools/shared.py": "def tidy(text):\n    return text.strip()\n",
            "server.py": 'NAME = "server"\ndef run(args):\n    return args\n',
        }
    )
    assert {tool.name: tool.verdict for tool in found.tools} == {"remove": "ungated", "view": "no-effect"}


def test_command_objects_built_from_the_arguments_act_through_what_the_loop_was_given(scan):
    source = """
        import json
        from dataclasses import dataclass
        from pathlib import Path
        class Workspace:
            def __init__(self, root):
                self.root = root
            def write(self, path):
                if input() == "y":
                    (self.root / path).write_text("")
            def rename(self, path):
                (self.root / path).rename("old")
        @dataclass
        class Put:
            path: str
            def apply(self, place):
                place.write(self.path)
        @dataclass
        class Move:
            path: str
            def apply(self, place):
                place.rename(self.path)
        COMMANDS = {"put": Put, "move": Move}
        def converse(client, place):
            for call in client.chat.completions.create().choices[0].message.tool_calls:
                command = COMMANDS[call.function.name](**json.loads(call.function.arguments))
                command.apply(place)
        def main(client):
            converse(client, Workspace(Path.cwd()))
    """
    found = scan({"agent.py": textwrap.dedent(source)})
    assert {tool.name: tool.verdict for tool in found.tools} == {"put": "gated", "move": "ungated"}


def test_subclasses_that_enrol_themselves_are_found_beside_a_smaller_table(verdicts):
    source = """
    class Base:
        known = {}
        def __init_subclass__(cls, name):
            Base.known[name] = cls
    class Look(Base, name="look"):
        def __call__(self, args):
            return open(args["path"]).read()
    class Remove(Base, name="remove"):
        def __call__(self, args):
            os.remove(args["path"])
    READING_TOOLS = {"look": Look()}
    def dispatch(name, args):
        tool = {key: cls() for key, cls in Base.known.items()}[name]
        return tool(args) if input() == "y" else "no"
    """
    assert verdicts(source) == {"look": "no-effect", "remove": "gated"}
