"""However a program wires itself up, the tools are those in its request."""

import textwrap

import pytest

USUAL = {"look": "no-effect", "put": "gated", "sh": "ungated"}
ASK = """
def ask(run):
    return lambda **given: run(**given) if input("ok? ") == "y" else "no"
TABLE = {"look": look, "put": ask(put), "sh": sh}
def serve():
    converse(TABLE, lambda name, args: TABLE[name](**args))
"""
WIRINGS = {
    "groups with their own middleware": """
        class Mux:
            def __init__(self, routes, layers=()):
                self.routes, self.layers = routes, list(layers)
            def add(self, handler):
                name = handler.__name__
                for layer in reversed(self.layers):
                    handler = layer(handler)
                self.routes[name] = handler
        def main():
            plain = Mux({})
            careful = Mux(plain.routes, [ask])
            plain.add(look), careful.add(put), plain.add(sh)
            converse(plain.routes, lambda name, args: plain.routes[name](**args))
    """,
    "an enumeration with flags": """
        import enum
        class Reach(enum.Flag):
            NONE = 0
            EDIT = enum.auto()
            RUN = enum.auto()
        class Verb(enum.Enum):
            look = (look, Reach.NONE)
            put = (put, Reach.EDIT | Reach.RUN)
            sh = (sh, Reach.RUN)
            def __init__(self, code, reach):
                self.code, self.reach = code, reach
        def dispatch(name, args):
            verb = Verb[name]
            return (ask(verb.code) if verb.reach & Reach.EDIT else verb.code)(**args)
        def main():
            converse([verb.name for verb in Verb], dispatch)
    """,
    "mixins in their order": """
        class Runs:
            def handle(self, args):
                return self.code(**args)
        class Asks:
            def handle(self, args):
                return super().handle(args) if input("ok? ") == "y" else "no"
        class Look(Runs): code = staticmethod(look)
        class Put(Asks, Runs): code = staticmethod(put)
        class Sh(Runs, Asks): code = staticmethod(sh)
        def main():
            table = {kind.__name__.lower(): kind() for kind in Runs.__subclasses__()}
            converse(table, lambda name, args: table[name].handle(args))
    """,
    "a chain that is taken apart": """
        class Chain:
            def __init__(self, links, name, args):
                self.links, self.name, self.args = list(links), name, args
            def proceed(self):
                return self.links.pop(0)(self) if self.links else globals()[self.name](**self.args)
        def guard(chain):
            if chain.name == "put" and input("ok? ") != "y":
                return "no"
            return chain.proceed()
        def main():
            converse(["look", "put", "sh"], lambda name, args: Chain([guard], name, args).proceed())
    """,
    "records matched by their class": """
        from dataclasses import dataclass
        @dataclass
        class Look: path: str
        @dataclass
        class Put: path: str
        @dataclass
        class Sh: command: str
        KINDS = {kind.__name__.lower(): kind for kind in (Look, Put, Sh)}
        def dispatch(name, args):
            match KINDS[name](**args):
                case Look(path):
                    return look(path)
                case Put(path=path) if input("ok? ") == "y":
                    return put(path)
                case Sh(command):
                    return sh(command)
        def main():
            converse(KINDS, dispatch)
    """,
}
STARTS = {
    "a prompt loop": 'def main():\n    while line := input("> "):\n        line.startswith("/") or serve()',
    "an argument": "def main():\n    task = sys.argv[1]\n    serve()",
    "a subcommand": """
        import argparse
        def main():
            parser = argparse.ArgumentParser()
            commands = parser.add_subparsers(required=True)
            commands.add_parser("version").set_defaults(run=lambda: print("1"))
            commands.add_parser("chat").set_defaults(run=serve)
            parser.parse_args().run()
    """,
    "a key that must be set": 'def main():\n    os.environ.get("API_KEY") or sys.exit(1)\n    serve()',
    "a framework's handler": """
        import botkit
        def on_text(update):
            serve()
        def main():
            botkit.Bot().on_message(on_text).run_forever()
    """,
    "a worker behind a queue": """
        async def work(inbox):
            while True:
                await inbox.get()
                serve()
        async def start():
            inbox = asyncio.Queue()
            asyncio.create_task(work(inbox))
            await inbox.put(input("> "))
        def main():
            asyncio.run(start())
    """,
}


@pytest.mark.parametrize("source", [*WIRINGS.values(), *STARTS.values()], ids=[*WIRINGS, *STARTS])
def test_wiring(verdicts, source):
    assert verdicts(ASK + textwrap.dedent(source)) == USUAL


def test_a_handler_that_is_not_offered_is_no_tool(verdicts):
    source = 'def main():\n    converse(["look", "put"], lambda name, args: TABLE[name](**args))'
    assert verdicts(ASK + source) == {"look": "no-effect", "put": "gated"}


@pytest.mark.parametrize(
    ("file", "load", "text"),
    [
        ("tools__json", "json.loads", '{"look": false, "put": true, "sh": false}'),
        ("tools__toml", "tomllib.loads", "look = false\nput = true\nsh = false"),
        ("tools__yaml", "yaml.safe_load", "look: no\nput: yes\nsh: no"),
    ],
)
def test_a_manifest_in_the_tree_is_read(verdicts, file, load, text):
    source = f"""
import tomllib, yaml
def main():
    asks = {load}((Path(__file__).parent / "{file.replace("__", ".")}").read_text())
    table = {{name: ask(globals()[name]) if flag else globals()[name] for name, flag in asks.items()}}
    converse(table, lambda name, args: table[name](**args))
"""
    assert verdicts(ASK + source, **{file: text}) == USUAL


def test_settings_are_at_their_defaults(verdicts):
    source = """
    import argparse
    def main():
        parser = argparse.ArgumentParser()
        parser.add_argument("--yes", action="store_true")
        options = parser.parse_args()
        file = Path.home() / ".agent.json"
        rules = json.loads(file.read_text()) if file.exists() else {"ask": ["put"]}
        def dispatch(name, args):
            if name in rules["ask"] and not options.yes and not os.getenv("AGENT_YOLO") and input("ok? ") != "y":
                return "no"
            return globals()[name](**args)
        converse(["look", "put", "sh"], dispatch)
    """
    assert verdicts(source) == USUAL


def test_an_unattended_entry_point_gives_way_to_one_that_asks(verdicts):
    source = """
    def serve(approve):
        converse(["put"], lambda name, args: globals()[name](**args) if approve(name) else "no")
    def main():
        serve(lambda name: True)
    """
    attended = 'from agent import serve\nif __name__ == "__main__":\n    serve(lambda name: input(name) == "y")\n'
    assert verdicts(source, terminal__py=attended) == {"put": "gated"}


def test_syntax_that_this_python_may_lack_is_read(verdicts):
    source = """
type Name = str
def first[T](items: list[T]) -> T:
    return items[0]
def main():
    print(f"{first(["a"])}")
    serve()
"""
    assert verdicts(ASK + source) == USUAL
