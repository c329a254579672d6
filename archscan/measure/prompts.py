"""The size of the text that a harness sends its model as instructions."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.flow.models import words_of
from archscan.flow.origins import Backward, Form, Step
from archscan.flow.program import owner_of
from archscan.flow.sketch import Sketch, ends_as, is_named, key_of, pairs_of, role_of
from archscan.link.entities import Type
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.settings import Settings

_INSTRUCTS = "prompts.instructs"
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
_BUDGET = 3000
_FEWEST_WORDS = 3  # A shorter text is more likely a key or a separator.
_TEXT_FILES = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".prompt", ".tmpl")
_LARGEST_FILE = 200_000


def inspect_prompts(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    functions = file.facts.functions
    starts, found = [function.start for function in functions], set()
    for offset in (match.start() for clue in _CLUES for match in clue.finditer(file.code)):
        index = max(bisect_right(starts, offset, 1) - 1, 0)
        while index and functions[index].end <= offset:
            index = functions[index].parent
        found.add(index)
    return (Mark(_INSTRUCTS, index, functions[index].line) for index in sorted(found))


def metrics(sketch: Sketch) -> dict[str, float | None]:
    texts, program = _Texts(sketch), sketch.program
    for routine in (routine for routine, _ in program.analysis.marks(_INSTRUCTS)):
        if routine.path not in program.set_aside:
            try:
                list(texts.run(routine, _instructions(program.code(routine).body), _BUDGET))
            except RecursionError:
                return {"prompt_chars": None}
    return {"prompt_chars": sum(len(text) for text in texts.found) or None}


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
    return is_named(name, "instructions") or "system prompt" in " ".join(words_of(name))


class _Texts(Backward):
    """Gathers the prose that values are made of. It goes into constants, and not into the history or tools."""

    def __init__(self, sketch: Sketch) -> None:
        super().__init__(sketch)
        self.found: set[str] = set()

    def visit(self, step: Step) -> None:
        node, program = step.node, self.sketch.program
        if type(node) is b.Const and isinstance(node.value, str):
            self._add(node.value)
        elif type(node) is b.Call and is_named(key_of(node.callee), "reads_file"):
            self.follow(step, getattr(node.callee, "base", None), *node.arguments[:1])
        elif type(node) is b.Attribute and isinstance(
            symbol := program.symbols.lookup_dotted(step.routine, b.chain(node)), Variable
        ):
            self.constant(step, symbol)
        elif not ends_as(key_of(node), "history") and key_of(node) not in ("error", "result", "output"):
            if type(node) is b.Attribute and (owner := owner_of(step.routine)):
                self._class_field(owner, node.name)
            if type(node) is b.Call and type(node.callee) is b.Attribute:
                self.follow(step, node.callee.base)  # A method may put together what its object was made with.
            super().visit(step)

    def _add(self, text: str) -> None:
        program = self.sketch.program
        tree, paths = program.analysis.tree, program.files_named.get(text.rpartition("/")[2], [])
        # A file at the root, such as AGENTS.md, is one that the harness looks for in its user's project.
        shipped = [path for path in paths if path.endswith(_TEXT_FILES) and ("/" in path or "prompt" in path.lower())]
        if len(shipped) == 1 and tree.files[shipped[0]].size <= _LARGEST_FILE:
            text = tree.read_text(shipped[0]) or ""
        if len(words := text.split()) >= _FEWEST_WORDS:
            self.found.add(" ".join(words))

    def constant(self, step: Step, variable: Variable) -> None:
        for binding in self.sketch.program.code(variable.scope).index.bindings.get(variable.name, ()):
            if binding.statement:
                self.add(Step(binding.statement.node, variable.scope, Form.DERIVED))

    def _class_field(self, owner: Type, name: str) -> None:
        for kind in (*owner.lineage(), *owner.descendants()):
            if any(field.target == name for field in kind.outline.fields):
                for binding in self.sketch.program.class_code(kind).index.bindings.get(name, ()):
                    if binding.statement:
                        self.add(Step(binding.statement.node, kind.parent, Form.DERIVED))
