import pytest

CASES = {
    "hooks named for tools and commands": """
        class Agent:
            def before_tool(self, call): pass
            def on_command(self, line): pass
            def run_tool(self, call): pass <-
        def do_nothing(*arguments): pass
    """,
    "decorators under other names": """
        from abc import abstractmethod as required
        from typing import overload as signature
        class Tool:
            @required
            def go(self): raise NotImplementedError
        @signature
        def width(text: str): ...
    """,
    "more ways to put work off": '''
        def load_plugins(): <-
            """Load optional plugins."""
        def search(query): <-
            answer = "Search will be implemented later"
            return answer
        class Edit:
            def run(self, path): <-
                return None
            def rewind(self, turns): <-
                return NotImplemented
            def fork(self): <-
                raise NotImplementedError("cannot fork yet")
            def __eq__(self, other):
                return NotImplemented
            def title(self):
                title = "Edit"
                return title
    ''',
    "a command's apology": """
        def cmd_undo(session): <-
            return "Cannot undo: not implemented."
        def cmd_fork(session): <-
            raise NotImplementedError("fork is not supported")
        def cmd_copy(session):
            raise RuntimeError("this terminal does not support copying")
    """,
    "empty": '''
        def undo(session): ... <-
        async def fork(session): <-
            """Copy the session."""
        def cmd_hook(session): <-
            """Run the optional hook."""
            return None
        def compact(messages): <-
            del messages
    ''',
    "raising": """
        import logging
        def fork(session): <-
            logging.warning("forking")
            raise NotImplementedError("later")
        def rewind(session): <-
            raise RuntimeError("rewind is not implemented")
        def pick(kind):
            if kind:
                return 1
            raise NotImplementedError(kind)
        def refuse():
            raise PermissionError("no")
    """,
    "canned": """
        def review(diff): <-
            return "No issues found."
        def search(query): <-
            return {"result": f"Mock response for {query}"}
        def cmd_loop(session): <-
            print("Coming soon!")
        def cmd_compact(session): <-
            return "Conversation compacted."
        def cmd_batch(session): <-
            session.ui.say("batch: not yet implemented")
        def summarize(messages): <-
            # TODO: call the model
            return []
        def cmd_help(session):
            return "Type /exit to leave."
        def cmd_clear(session):
            session.messages.clear()
            return "Cleared."
        def version():
            return "1.0"
        def is_missing(text):
            return "not implemented" in text
    """,
    "a decorated command points at its def": """
        @command("/undo")
        def undo(session): <-
            pass
        @click.group()
        def cli():
            pass
    """,
    "declarations": """
        import abc, typing as t
        from typing import Protocol as Shape, TYPE_CHECKING
        class Model(t.Protocol[T]):
            def ask(self): ...
        class Store(Shape):
            def load(self): ...
        class Tool(abc.ABC):
            @property
            @abc.abstractmethod
            def name(self): pass
        @t.overload
        def width(value: str) -> int: ...
        if TYPE_CHECKING:
            def hint(): ...
        try:
            from fast import track
        except ImportError:
            def track(event): pass
    """,
    "overridden in another file, two levels down": {
        "base.py": """
            class Store:
                def load(self):
                    raise NotImplementedError
                def save(self): <-
                    raise NotImplementedError
        """,
        "disk.py": """
            from base import Store
            class Local(Store): pass
            class Disk(Local):
                def load(self):
                    return open("a", "rb")
        """,
    },
    "a property that a subclass sets": """
        class Tool:
            @property
            def name(self):
                raise NotImplementedError
        class Shell(Tool):
            name = "shell"
    """,
    "an implementation that is missing": """
        from abc import ABC, abstractmethod
        class Tool(ABC):
            @abstractmethod
            def run(self): ...
        class Shell(Tool):
            def run(self): <-
                pass
        class Edit(Tool):
            def run(self): <-
                raise NotImplementedError
        class Read(Tool):
            def run(self):
                return input()
    """,
    "a platform branch inside a class is no excuse for its neighbours": """
        import sys
        if sys.platform == "win32":
            def restrict(path): pass
        def resume(session): pass <-
    """,
    "doing nothing on purpose": '''
        from http.server import BaseHTTPRequestHandler
        class Session:
            def __init__(self): pass
            def on_turn(self): pass
            def close(self): pass
            def persist(self):
                """Nothing to save: this session lives in memory."""
            def undo(self): pass <-
            def before_tool(self): <-
                pass  # TODO
        class NullSink:
            def write(self, text): pass
        class Quiet(BaseHTTPRequestHandler):
            def address_string(self): pass
        def noop(*arguments): pass
    ''',
    "TypeScript": {
        "a.ts": """
            export function undo(s: Session): void {} <-
            export function fork() { throw new Error("Not implemented"); } <-
            export function width(x: string): number;
            export function width(x: unknown) { return String(x).length; }
            interface Model { ask(): string }
            abstract class Tool { abstract run(): void }
            class View { setHover(x: number): void {} }
            const options = { onChange: () => {} };
        """
    },
    "Go": {
        "go.mod": "module m",
        "a.go": """
            package m
            func Fork() { panic("not implemented") } <-
            type View struct{}
            func (v *View) SetHover(x int) {}
            // Isolate is a no-op here.
            func Isolate() {}
        """,
    },
    "Rust": {
        "src/lib.rs": """
            pub fn fork() -> u8 { todo!() } <-
            pub fn undo() { unimplemented!("later") } <-
            pub trait Tool { fn run(&self); fn describe(&self) {} }
        """
    },
}


@pytest.mark.parametrize("files", CASES.values(), ids=list(CASES))
def test_stub(check, files):
    check("stub", files)


def test_a_function_that_does_not_parse_is_no_stub(lint):
    assert [finding.rule for finding in lint({"a.py": "def helper(:\n"}).findings] == ["syntax-error"]


def test_a_gap_in_a_private_adapter_is_a_note(check):
    source = """
        from screens import Transport
        class _Screenshots(Transport):
            def grab(self, size):
                return size or 1
            def click(self): <-
                raise NotImplementedError
    """
    assert [finding.severity for finding in check("stub", source)] == ["note"]


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("def cmd_undo(session): pass", "error"),
        ("@tool\ndef search(query): pass", "error"),
        ("def fork(): raise NotImplementedError\ndef main(): fork()", "error"),
        ("def fork(): raise NotImplementedError", "note"),
        ("class Box: x = 1\nclass Jail(Box):\n    def run_command(self): raise NotImplementedError", "note"),
        ("class Box: x = 1\nclass Jail(Box):\n    def run_command(self): raise NotImplementedError\nJail()", "error"),
        ("class View:\n    def tool_result(self, text): pass", "note"),
    ],
)
def test_only_what_is_offered_or_relied_on_is_an_error(lint, source, severity):
    assert [finding.severity for finding in lint({"a.py": source}, select="stub").findings] == [severity]


@pytest.mark.parametrize(("name", "is_error"), [("cleanup_after_command", False), ("undo_command", True)])
def test_a_step_around_a_command_is_no_command(lint, name, is_error):
    found = lint({"a.py": f"class Box:\n    def {name}(self):\n        pass\nBox().{name}()"}, select="stub").findings
    assert any(finding.severity == "error" for finding in found) is is_error


@pytest.mark.parametrize(("remark", "mark"), [("this is handled by the loop", ""), ("write this", " <-")])
def test_a_placeholder_may_say_what_does_its_work(check, remark, mark):
    check("stub", f"def compact():{mark}\n    # Placeholder: {remark}.\n    return 'Compacting'")
