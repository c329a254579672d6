"""The size of the text that a harness sends its model as instructions."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from archscan.extract import syntax
from archscan.extract.front_end import front_end_for
from archscan.extract.parsed import InspectedFile, parse
from archscan.extract.python.nodes import docstring_of
from archscan.flow.loading import literal_of
from archscan.flow.models import keys, words_of
from archscan.flow.origins import Backward, Form, Step
from archscan.flow.program import Program, owner_of
from archscan.flow.sketch import Sketch, ends_as, is_named, key_of, mentions, pairs_of, role_of
from archscan.link.entities import Routine, Type
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.settings import Settings
from archscan.model.tools import Tool

_INSTRUCTS, _DESCRIBES, _LOADS = "prompts.instructs", "prompts.describes", "prompts.loads"
_CLUES = [
    re.compile(pattern)
    for pattern in (
        rb"""ole["']?\s*[:=](?!=)\W{0,3}(?:\w+\W{1,2})?(?i:system|developer|user)\b""",
        rb"""ystem(?:_?[pP]rompt|_?[iI]nstructions?|_?[mM]essage)?["']?\s*(?:=(?!=)|[:({])""",
        rb"""YSTEM_(?:PROMPT|MESSAGE|INSTRUCTIONS?)\w*\s*(?:=(?!=)|:)""",
        rb"""nstructions?["']?\s*(?:=(?!=)|:)""",
        rb"""(?:Human|User)Message\(""",
    )
]
_DESCRIPTION_CLUES = [re.compile(rb"""escription["']?\s*(?:=(?!=)|[:(])"""), re.compile(rb"\.describe\(")]
_DATA_SUFFIX = re.compile(rb"""\.(?:ya?ml|json|toml)(?=["'`])""")
_STEM = re.compile(rb"[\w.-]*$")
_BUDGET = 3000
_FEWEST_WORDS = 3  # A shorter text is more likely a key or a separator.
_TEXT_FILES = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".prompt", ".tmpl")
_LARGEST_FILE = 200_000


def inspect_prompts(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    yield from _marks(_INSTRUCTS, _CLUES, file)
    if b"tool" in file.code.lower() or mentions(file.facts.path, "tool"):
        yield from _marks(_DESCRIBES, _DESCRIPTION_CLUES, file)
    ends = (found.span() for found in _DATA_SUFFIX.finditer(file.code))
    # A name that is computed, as in `*.yaml`, leaves only its suffix.
    if names := {_STEM.findall(file.code, max(start - 80, 0), end)[0].decode() for start, end in ends}:
        yield Mark(_LOADS, 0, 1, values=tuple(sorted(names)))


def _marks(kind: str, clues: list[re.Pattern[bytes]], file: InspectedFile) -> Iterator[Mark]:
    found = {file.function_at(match.start()) for clue in clues for match in clue.finditer(file.code)}
    return (Mark(kind, index, file.facts.functions[index].line) for index in sorted(found))


def metrics(sketch: Sketch, tools: Sequence[Tool]) -> dict[str, float | None]:
    said, described = _Texts(sketch), _Texts(sketch)
    try:
        for routine, body, _ in _marked(sketch.program, _INSTRUCTS):
            list(said.run(routine, _instructions(body), _BUDGET))
        for routine, body, name in _marked(sketch.program, _DESCRIBES):
            list(described.run(routine, _descriptions(body, name), _BUDGET))
        _add_data(said, described)
    except RecursionError:
        return {"prompt_chars": None}
    _add_docstrings(described, {tool.name for tool in tools})
    return {"prompt_chars": sum(map(len, said.found | described.found)) or None}


def _marked(program: Program, kind: str) -> Iterator[tuple[Routine, b.Node, str]]:
    """The marked functions and the classes that they define, each with the names that tell what it is for."""
    for routine, _ in program.analysis.marks(kind):
        if routine.path not in program.set_aside:
            yield routine, program.code(routine).body, _place(routine.path, routine.owner, routine.name)
            for each in (each for each in routine.defines.values() if isinstance(each, Type)):
                yield routine, program.class_code(each).body, _place(routine.path, each, "")


def _place(path: str, owner: Type | None, function: str) -> str:
    return " ".join((path, *((owner.name, *owner.outline.bases) if owner else ()), function))


def _instructions(body: b.Node) -> Iterator[b.Node]:
    """What is said in the system's or the user's name, or given as instructions."""
    for node in b.walk(body):
        if type(node) is b.Assign and any(_names_instructions(key_of(target)) for target in node.targets):
            yield node.value
        elif isinstance(node, b.Call | b.Table):
            is_said = any(is_named(word, "instructors") for word in (role_of(node) or "").split())
            yield from (pair.value for pair in pairs_of(node) if is_said or _names_instructions(key_of(pair)))
            yield from node.arguments if is_said and type(node) is b.Call else ()


def _names_instructions(name: str) -> bool:
    return is_named(name, "system") or ends_as(name, "instructions") or "system prompt" in " ".join(words_of(name))


def _descriptions(body: b.Node, place: str) -> Iterator[b.Node]:
    """Those of tools and their parameters: beside a schema, or anywhere in code that is named for tools."""
    is_for_tools = mentions(place, "tool")
    for node in b.walk(body):
        callee = b.chain(node.callee) if type(node) is b.Call else ""
        given = {" ".join(words_of(key_of(pair))): pair.value for pair in pairs_of(node)}
        if "description" in given and (is_for_tools or mentions(callee, "tool") or _has_schema(given)):
            yield from (pair.value for inner in b.walk(node) for pair in pairs_of(inner) if _describes(pair))
        elif type(node) is b.Call and callee.endswith(".describe"):  # As Zod has it.
            yield from node.arguments
        elif is_for_tools and isinstance(node, b.Assign | b.Return) and node.value:
            names = map(key_of, node.targets) if type(node) is b.Assign else words_of(place)[-1:]
            yield from (node.value for name in names if name.lower() == "description")


def _describes(pair: b.Pair) -> bool:
    return key_of(pair).lower() == "description"


def _has_schema(given: dict[str, b.Node]) -> bool:
    kind = given.get("type")
    is_parameter = type(kind) is b.Const and is_named(str(kind.value), "schema_types")
    return is_parameter or any(is_named(key, "schema") for key in given)


def _add_docstrings(described: "_Texts", tools: Collection[str]) -> None:
    """A tool's docstring describes it if a decorator makes the tool, or if nothing else describes any."""
    program, is_only = described.sketch.program, not described.found
    for path, routines in program.symbols.routines.items():
        root = None
        for routine in routines if path.endswith(".py") and path not in program.set_aside else ():
            outline = routine.outline
            is_made = any(mentions(chain, "tool") for chain in outline.decorators)
            if (is_made or (is_only and routine.name in tools)) and (source := program.analysis.source(path)):
                root = root or parse(front_end_for(program.analysis.language(path), source), path)
                node = root.named_descendant_for_byte_range(outline.start, outline.end)
                if docstring := docstring_of(node.child_by_field_name("body") if node else None, source):
                    described.add_text(syntax.text_of(docstring, source).strip("\"'"), path)


def _add_data(said: "_Texts", described: "_Texts") -> None:
    program = said.sketch.program
    for path in _loaded_files(program):
        wanted = said.settings_read | (said.keys_read if posixpath.basename(path) in said.short_texts else set())
        clues = ("prompt", "system", "instruction", "description", *wanted)
        text = f"{path} {program.analysis.tree.read_text(path)}".lower()
        if any(clue.lower() in text for clue in clues) and (data := literal_of(program, path, 1)):
            for node in (*_entries(data, posixpath.splitext(path)[0], wanted), *_instructions(data)):
                said.add_literal(node, path)
            for node in _descriptions(data, path):
                described.add_literal(node, path)


def _loaded_files(program: Program) -> list[str]:
    """The data files that the code names, or whose folder it names beside a computed name."""
    tree, found = program.analysis.tree, set[str]()
    for routine, mark in program.analysis.marks(_LOADS):
        for name in mark.values if routine.path not in program.set_aside else ():
            found.update(program.files_named.get(name, ()))
            if not name.rpartition(".")[0]:
                source = tree.read_text(routine.path) or ""
                folders = set(re.findall(r"""["'`/]([\w-]+)(?=["'`/])""", source))
                found.update(path for path in tree.files if path.endswith(name) and _folder(path) in folders)
    aside = {*keys("example_folders"), "test", "tests"}
    return sorted(path for path in found if aside.isdisjoint(path.lower().split("/")))


def _folder(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _entries(data: b.Node, stem: str, wanted: Collection[str]) -> Iterator[b.Node]:
    """What a data file calls a prompt, and the texts under the keys that are read on the way to a message."""
    if ends_as(stem, "prompts") or ends_as(_folder(stem), "prompts"):
        yield data
    for pair in (node for node in b.walk(data) if type(node) is b.Pair):
        if ends_as(key_of(pair), "prompts") or (key_of(pair) in wanted and type(pair.value) is not b.Table):
            yield pair.value


class _Texts(Backward):
    """Gathers the prose that values are made of. It goes into constants, and not into the history or tools."""

    def __init__(self, sketch: Sketch) -> None:
        super().__init__(sketch)
        self.found: set[str] = set()
        self.short_texts: set[str] = set()  # Some are the names of files.
        self.keys_read: set[str] = set()
        self.settings_read: set[str] = set()

    def visit(self, step: Step) -> None:
        node, program = step.node, self.sketch.program
        self._note_key(node)
        if type(node) is b.Const:
            self.add_literal(node, step.routine.path)
        elif type(node) is b.Call and is_named(key_of(node.callee), "reads_file"):
            self.follow(step, getattr(node.callee, "base", None), *node.arguments[:1])
        elif type(node) is b.Attribute and isinstance(
            symbol := program.symbols.lookup_dotted(step.routine, b.chain(node)), Variable
        ):
            self.constant(step, symbol)
        elif not ends_as(key_of(node), "history") and key_of(node) not in ("error", "result", "output"):
            if type(node) is b.Attribute and (owner := owner_of(step.routine)):
                self._class_field(owner, node.name)
            if type(node) is b.Attribute and type(node.base) is b.Name:
                self._parameter_field(step, node.base.name, node.name)
            if type(node) is b.Call and type(node.callee) is b.Attribute:
                self.follow(step, node.callee.base)  # A method may put together what its object was made with.
            super().visit(step)

    def _note_key(self, node: b.Node) -> None:
        if type(node) is b.Call and key_of(node.callee) == "get" and node.arguments:
            node = b.Index(node.line, node.callee, node.arguments[0])
        if isinstance(node, b.Attribute | b.Index) and (key := key_of(node)):
            is_setting = any(ends_as(name, "setting") for name in b.chain(node.base).split("."))
            (self.settings_read if is_setting else self.keys_read).add(key)

    def add_literal(self, literal: b.Node, path: str) -> None:
        if type(literal) is b.Const and isinstance(literal.value, str):
            self.add_text(literal.value, path)
        elif type(literal) is b.Choice:  # A setting that the user may have changed.
            self.add_literal(literal.then, path)
        for part in literal.items if type(literal) is b.Items else (pair.value for pair in pairs_of(literal)):
            self.add_literal(part, path)

    def add_text(self, text: str, path: str) -> None:
        """`path` is the file that holds it."""
        program, name = self.sketch.program, text.rpartition("/")[2]
        tree, paths = program.analysis.tree, program.files_named.get(name, [])
        # A file at the root, such as AGENTS.md, is one that the harness looks for in its user's project.
        shipped = [each for each in paths if each.endswith(_TEXT_FILES) and ("/" in each or "prompt" in each.lower())]
        shipped = [each for each in shipped if posixpath.dirname(each) == posixpath.dirname(path)] or shipped
        if len(shipped) == 1 and tree.files[shipped[0]].size <= _LARGEST_FILE:
            text = tree.read_text(shipped[0]) or ""
        if len(words := text.split()) >= _FEWEST_WORDS:
            self.found.add(" ".join(words))
        else:
            self.short_texts.add(name)

    def constant(self, step: Step, variable: Variable) -> None:
        for binding in self.sketch.program.code(variable.scope).index.bindings.get(variable.name, ()):
            if binding.statement:
                self.add(Step(binding.statement.node, variable.scope, Form.DERIVED))

    def _parameter_field(self, step: Step, parameter: str, name: str) -> None:
        """What the parameter's declared class puts into the field itself."""
        program = self.sketch.program
        annotation = next((each.annotation for each in step.routine.outline.parameters if each.name == parameter), "")
        for kind in program.declared(step.routine.path, annotation)[0] if annotation else ():
            self._class_field(kind, name)
            self.field(step, kind, name)
            for change in program.changes(name, None, kind.lineage()):
                if owner_of(change.code.routine) in kind.lineage():
                    self._filled(change, step)

    def _class_field(self, owner: Type, name: str) -> None:
        for kind in (*owner.lineage(), *owner.descendants()):
            if any(field.target == name for field in kind.outline.fields):
                for binding in self.sketch.program.class_code(kind).index.bindings.get(name, ()):
                    if binding.statement:
                        self.add(Step(binding.statement.node, kind.parent, Form.DERIVED))
