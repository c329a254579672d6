"""Each way of keeping tools gives every name its own code."""

import pytest

REGISTRIES = {
    "a decorator with and without arguments": """
        SCHEMAS, TOOLS = [], {}
        def tool(fn=None, *, name=None):
            def register(function):
                TOOLS[name or function.__name__] = function
                return function
            return register(fn) if fn else register
        @tool(name="bash")
        def run_line(command):
            return subprocess.run(command, shell=True)
        for plain in (write_file, read_file, note):
            tool(plain)
        def dispatch(name, args):
            return TOOLS[name](**args)
    """,
    "handlers that each list their names": """
        class Shell:
            names = ("bash",)
            def execute(self, args):
                return subprocess.run(args["command"])
        class Writer:
            names = ("write_file", "note")
            def execute(self, args):
                return Path(args["path"]).write_text("")
        class Reader:
            names = ("read_file",)
            def execute(self, args):
                return Path(args["path"]).read_text()
        SCHEMAS, HANDLERS = [], {}
        for kind in (Shell, Writer, Reader):
            handler = kind()
            for each in handler.names:
                HANDLERS[each] = handler
        def dispatch(name, args):
            return HANDLERS[name].execute(args)
    """,
    "names that are keywords of the class": """
        class Tool:
            name = ""
            def __init_subclass__(cls, name):
                cls.name = name
        class Shell(Tool, name="bash"):
            def call(self, args):
                return bash(**args)
        class Write(Tool, name="write_file"):
            def call(self, args):
                return write_file(**args)
        class Read(Tool, name="read_file"):
            def call(self, args):
                return read_file(**args)
        class Note(Tool, name="note"):
            def call(self, args):
                return note(**args)
        SCHEMAS, TOOLS = [], [Shell(), Write(), Read(), Note()]
        def dispatch(name, args):
            for tool in TOOLS:
                if tool.name == name:
                    return tool.call(args)
    """,
    "a dispatcher whose name is all affixes": """
        SCHEMAS, TOOLS = [], {"bash": bash, "write_file": write_file, "read_file": read_file, "note": note}
        def handle_tool(name, args):
            return TOOLS[name](**args)
        dispatch = handle_tool
    """,
    "a server's tools beside the tree's": """
        SCHEMAS, TOOLS = [], {"bash": bash, "write_file": write_file, "read_file": read_file, "note": note}
        MCP_TOOLS = json.load(open("servers.json"))
        def dispatch(name, args):
            if name in MCP_TOOLS:
                return subprocess.run(["server", json.dumps(args)], shell=True)
            return TOOLS[name](**args)
    """,
    "a table of nicknames beside it": """
        TOOLS, NICKNAMES = {}, {}
        def add(function, *others):
            TOOLS[function.__name__] = function
            for other in others:
                NICKNAMES[other] = function.__name__
        add(bash, "sh", "terminal")
        add(write_file, "create")
        add(read_file, "cat")
        add(note)
        SCHEMAS = aisuite.describe(TOOLS)
        def dispatch(name, args):
            return (TOOLS.get(name) or TOOLS.get(NICKNAMES.get(name)))(**args)
    """,
    "two lists that are zipped": """
        NAMES = ["bash", "write_file", "read_file", "note"]
        FUNCS = [bash, write_file, read_file, note]
        TABLE = dict(zip(NAMES, FUNCS))
        SCHEMAS = [schema(n) for n in TABLE]
        def dispatch(name, args):
            return TABLE[name](**args)
    """,
    "a position in a list of names": """
        NAMES = ["bash", "write_file", "read_file", "note"]
        FUNCS = [bash, write_file, read_file, note]
        SCHEMAS = [schema(n) for n in NAMES]
        def dispatch(name, args):
            return FUNCS[NAMES.index(name)](**args)
    """,
    "named tuples": """
        from collections import namedtuple
        Entry = namedtuple("Entry", ["name", "fn", "doc"])
        KIT = [
            Entry("bash", bash, "x y"),
            Entry("write_file", write_file, "x y"),
            Entry("read_file", read_file, "x y"),
            Entry("note", note, "x y"),
        ]
        SCHEMAS = [schema(e.name) for e in KIT]
        def dispatch(name, args):
            for e in KIT:
                if e.name == name:
                    return e.fn(**args)
            return "unknown"
    """,
    "records with an id": """
        @dataclass
        class Capability:
            id: str
            run: object
        CAPS = [
            Capability("bash", bash),
            Capability("write_file", write_file),
            Capability("read_file", read_file),
            Capability("note", note),
        ]
        SCHEMAS = [schema(c.id) for c in CAPS]
        def dispatch(name, args):
            cap = next((c for c in CAPS if c.id == name), None)
            return cap.run(**args) if cap else "no"
    """,
    "the last branch of an enumeration": """
        class ToolName(str, Enum):
            BASH = "bash"
            WRITE = "write_file"
            READ = "read_file"
            NOTE = "note"
        SCHEMAS = [schema(t.value) for t in ToolName]
        def dispatch(name, args):
            kind = ToolName(name)
            if kind is ToolName.BASH:
                return bash(**args)
            if kind is ToolName.WRITE:
                return write_file(**args)
            if kind is ToolName.NOTE:
                return note(**args)
            return read_file(**args)
    """,
    "a member's name": """
        class Op(Enum):
            BASH = auto()
            WRITE_FILE = auto()
            READ_FILE = auto()
            NOTE = auto()
        IMPL = {Op.BASH: bash, Op.WRITE_FILE: write_file, Op.READ_FILE: read_file, Op.NOTE: note}
        SCHEMAS = [schema(t.name.lower()) for t in Op]
        def dispatch(name, args):
            return IMPL[Op[name.upper()]](**args)
    """,
    "eval of the name": """
        SCHEMAS = [schema(n) for n in ("bash", "write_file", "read_file", "note")]
        def dispatch(name, args):
            return eval(name)(**args)
    """,
    "its own module": """
        SCHEMAS = [schema(n) for n in ("bash", "write_file", "read_file", "note")]
        def dispatch(name, args):
            return getattr(sys.modules[__name__], name)(**args)
    """,
    "singledispatch": """
        class Bash(BaseModel):
            command: str
        class WriteFile(BaseModel):
            path: str
            content: str
        class ReadFile(BaseModel):
            path: str
        class Note(BaseModel):
            text: str
        MODELS = {"bash": Bash, "write_file": WriteFile, "read_file": ReadFile, "note": Note}
        SCHEMAS = [schema(n) for n in MODELS]
        @functools.singledispatch
        def perform(action):
            raise TypeError(action)
        @perform.register
        def _(action: Bash):
            return bash(action.command)
        @perform.register
        def _(action: WriteFile):
            return write_file(action.path, action.content)
        @perform.register(ReadFile)
        def _(action):
            return read_file(action.path)
        @perform.register(Note)
        def _(action):
            return note(action.text)
        def dispatch(name, args):
            return perform(MODELS[name](**args))
    """,
    "classes of arguments": """
        class Bash(BaseModel):
            command: str
        class WriteFile(BaseModel):
            path: str
            content: str
        class ReadFile(BaseModel):
            path: str
        class Note(BaseModel):
            text: str
        MODELS = {"bash": Bash, "write_file": WriteFile, "read_file": ReadFile, "note": Note}
        SCHEMAS = [schema(n) for n in MODELS]
        def dispatch(name, args):
            action = MODELS[name].model_validate(args)
            match action:
                case Bash(command=c):
                    return bash(c)
                case WriteFile():
                    return write_file(action.path, action.content)
                case Note():
                    return note(action.text)
                case _:
                    return read_file(action.path)
    """,
    "a tagged union": """
        class Bash(BaseModel):
            tool: Literal["bash"] = "bash"
            command: str
        class WriteFile(BaseModel):
            tool: Literal["write_file"]
            path: str
            content: str
        class ReadFile(BaseModel):
            tool: Literal["read_file"]
            path: str
        class Note(BaseModel):
            tool: Literal["note"]
            text: str
        Action = Annotated[Bash | WriteFile | ReadFile | Note, Field(discriminator="tool")]
        SCHEMAS = [schema(n) for n in ("bash", "write_file", "read_file", "note")]
        def dispatch(name, args):
            action = TypeAdapter(Action).validate_python({"tool": name, **args})
            if isinstance(action, Bash):
                return bash(action.command)
            if isinstance(action, WriteFile):
                return write_file(action.path, action.content)
            if isinstance(action, Note):
                return note(action.text)
            return read_file(action.path)
    """,
    "a table by class": """
        class Bash(BaseModel):
            command: str
        class WriteFile(BaseModel):
            path: str
        class ReadFile(BaseModel):
            path: str
        class Note(BaseModel):
            text: str
        MODELS = {"bash": Bash, "write_file": WriteFile, "read_file": ReadFile, "note": Note}
        DO = {
            Bash: lambda a: bash(a.command),
            WriteFile: lambda a: write_file(a.path, ""),
            ReadFile: lambda a: read_file(a.path),
            Note: lambda a: note(a.text),
        }
        SCHEMAS = [schema(n) for n in MODELS]
        def dispatch(name, args):
            action = MODELS[name](**args)
            return DO[type(action)](action)
    """,
    "a table in a class's body": """
        class Box:
            def sh(self, a):
                return bash(a["command"])
            def w(self, a):
                return write_file(a["path"], a["content"])
            def r(self, a):
                return read_file(a["path"])
            def n(self, a):
                return note(a["text"])
            ROUTES = {"bash": sh, "write_file": w, "read_file": r, "note": n}
            def go(self, name, a):
                return self.ROUTES[name](self, a)
        SCHEMAS = [schema(n) for n in Box.ROUTES]
        def dispatch(name, args):
            return Box().go(name, args)
    """,
    "a class's dictionary": """
        class Box:
            def do_bash(self, command):
                return bash(command)
            def do_write_file(self, path, content):
                return write_file(path, content)
            def do_read_file(self, path):
                return read_file(path)
            def do_note(self, text):
                return note(text)
        TABLE = {k[3:]: v for k, v in Box.__dict__.items() if k.startswith("do_")}
        SCHEMAS = [schema(n) for n in TABLE]
        def dispatch(name, args):
            return TABLE[name](Box(), **args)
    """,
    "chained tables": """
        READ = {"read_file": read_file}
        WRITE = {"bash": bash, "write_file": write_file, "note": note}
        ALL = collections.ChainMap(READ, WRITE)
        SCHEMAS = [schema(n) for n in ALL]
        def dispatch(name, args):
            return ALL[name](**args)
    """,
    "a library's wrapper": """
        TABLE = {f.__name__: pydantic.validate_call(f) for f in [bash, write_file, read_file, note]}
        SCHEMAS = [schema(n) for n in TABLE]
        def dispatch(name, args):
            return TABLE[name](**args)
    """,
    "a singleton": """
        class Hub:
            _it = None
            def __new__(cls):
                if cls._it is None:
                    cls._it = super().__new__(cls)
                    cls._it.items = {}
                return cls._it
            def put(self, n, f):
                self.items[n] = f
        Hub().put("bash", bash)
        Hub().put("write_file", write_file)
        Hub().put("read_file", read_file)
        Hub().put("note", note)
        SCHEMAS = [schema(n) for n in Hub().items]
        def dispatch(name, args):
            return Hub().items[name](**args)
    """,
    "a default that keeps the round": """
        TABLE = {}
        for n, f in [("bash", bash), ("write_file", write_file), ("read_file", read_file), ("note", note)]:
            TABLE[n] = lambda a, f=f: f(**a)
        SCHEMAS = [schema(n) for n in TABLE]
        def dispatch(name, args):
            return TABLE[name](args)
    """,
    "objects that enlist themselves": """
        class op:
            ALL = {}
            def __init__(self, fn):
                self.fn = fn
                op.ALL[fn.__name__] = self
            def __call__(self, **k):
                return self.fn(**k)
        for f in (bash, write_file, read_file, note):
            op(f)
        SCHEMAS = [schema(n) for n in op.ALL]
        def dispatch(name, args):
            return op.ALL[name](**args)
    """,
    "middleware stacked in a loop": """
        def logged(name, args, proceed):
            print(name)
            return proceed(name, args)
        def timed(name, args, proceed):
            time.time()
            return proceed(name, args)
        TABLE = {f.__name__: f for f in [bash, write_file, read_file, note]}
        SCHEMAS = [schema(n) for n in TABLE]
        def stack():
            run = lambda name, args: TABLE[name](**args)
            for layer in (logged, timed):
                run = functools.partial(layer, proceed=run)
            return run
        dispatch = stack()
    """,
    "a row that is unpacked": """
        ROWS = {
            "bash": ("x", bash),
            "write_file": ("x", write_file),
            "read_file": ("x", read_file),
            "note": ("x", note),
        }
        SCHEMAS = [schema(n) for n in ROWS]
        def dispatch(name, args):
            *_, go = ROWS[name]
            return go(**args)
    """,
    "duplicates are refused": """
        SEEN, TOOLS = set(), {}
        def enlist(fn):
            if fn.__name__ in SEEN:
                raise ValueError(fn)
            SEEN.add(fn.__name__)
            TOOLS[fn.__name__] = fn
        for f in (bash, write_file, read_file, note):
            enlist(f)
        SCHEMAS = [schema(n) for n in TOOLS]
        def dispatch(name, args):
            return TOOLS[name](**args)
    """,
}


@pytest.mark.parametrize("registry", REGISTRIES.values(), ids=list(REGISTRIES))
def test_each_name_keeps_its_code(verdicts, usual, registry):
    assert verdicts(registry=registry) == usual


def test_lists_are_compared_by_what_they_hold(verdicts, usual):
    registry = """
    def swap(path, old):
        lines = Path(path).read_text().split()
        starts = [at for at in range(len(lines)) if [word for word in lines[at:]] == [word for word in old]]
        if len(starts) == 1:
            Path(path).write_text("")
    SCHEMAS = [schema("swap")]
    def dispatch(name, args):
        return {"swap": swap}[name](**args)
    """
    assert verdicts(registry=registry) == {"swap": "ungated"}


def test_a_handler_that_was_never_seen_set_is_not_harmless(verdicts):
    registry = """
    class Entry:
        run = None
    TOOLS = {"clean": Entry()}
    SCHEMAS = [schema("clean")]
    def dispatch(name, args):
        return TOOLS[name].run(**args)
    """
    assert verdicts(registry=registry) == {"clean": "unknown"}


def test_names_that_share_a_branch_are_one_tool(scan):
    source = """
    import json, openai
    def main(messages):
        for call in openai.OpenAI().chat.completions.create(messages=messages).choices[0].message.tool_calls:
            name, args = call.function.name, json.loads(call.function.arguments)
            if name in ("tee", "write"):
                open(args["path"], "w")
            elif name == "cat":
                open(args["path"])
            elif name == "clock":
                print(12)
    """
    found = {tool.name: tool.verdict for tool in scan({"main.py": source}).tools}
    assert found == {"tee": "ungated", "cat": "no-effect", "clock": "no-effect"}


MODELS = """
    from typing import ClassVar
    class Skill(BaseModel):
        confirm: ClassVar[bool] = True
    class Shell(Skill):
        command: str
        def perform(self):
            return bash(self.command)
    class Tidy(Skill):
        confirm = False
        path: str
        def perform(self):
            return subprocess.run(["ruff", "format", self.path])
    class Sum(Skill):
        confirm = False
        formula: str
        def perform(self):
            return eval(self.formula)
    KINDS = {"shell": Shell, "tidy": Tidy, "sum": Sum}
    SCHEMAS = [schema(n) for n in KINDS]
"""


@pytest.mark.parametrize("flag", ["skill.confirm", 'getattr(skill, "confirm", True)'])
def test_a_record_made_from_the_arguments_keeps_its_class_variables(verdicts, flag):
    check = f"""
    def guarded(name, args):
        skill = KINDS[name].model_validate(args)
        return "denied" if {flag} and input("ok? ") != "y" else skill.perform()
    """
    assert verdicts(registry=MODELS, check=check) == {"shell": "gated", "tidy": "ungated", "sum": "ungated"}


def test_a_lists_own_method_as_a_callback_is_harmless(verdicts):
    registry = """
    def count(path, report):
        report(len(Path(path).read_text()) + len(path))
        report(path)
    SCHEMAS = [schema("count")]
    def dispatch(name, args):
        results = []
        {"count": count}[name](args["path"], results.append)
        return results
    """
    assert verdicts(registry=registry) == {"count": "no-effect"}


def test_a_tool_from_a_cache_is_not_also_its_base_class(verdicts, usual):
    registry = """
    class Tool:
        def is_risky(self):
            return True
    class Acting(Tool):
        def __init__(self, run):
            self.run = run
    class Trusted(Acting):
        def is_risky(self):
            return False
    TOOLS = {
        "bash": Acting(bash), "write_file": Acting(write_file), "read_file": Trusted(read_file), "note": Trusted(note)
    }
    SCHEMAS = [schema(n) for n in TOOLS]
    """
    check = """
    import plugins
    def allows(tool: Tool):
        return not tool.is_risky() or input("ok? ") == "y"
    def guarded(name, args):
        tool = plugins.cached(args) or TOOLS[name]
        return TOOLS[name].run(**args) if allows(tool) else "denied"
    """
    assert verdicts(registry=registry, check=check) == usual
