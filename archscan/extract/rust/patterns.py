"""Lowers a Rust pattern to the test that it makes and the names that it binds."""

from tree_sitter import Node

from archscan.extract.lowering import Statements, is_a, is_none, joined, named, negated
from archscan.extract.rust.expressions import RustExpressions, failed
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b


class Match:
    """Gathers what must hold, and what is bound, for one arm or condition."""

    def __init__(self, lowering: RustExpressions) -> None:
        self._lowering = lowering
        self.tests: list[b.Node] = []
        self.names: dict[str, b.Node] = {}

    def test(self, line: int) -> b.Node:
        return joined(line, "and", self.tests)

    def assignments(self, line: int) -> Statements:
        """A name that hides the subject's own is assigned last, since the others are read from it."""
        pairs = sorted(self.names.items(), key=lambda pair: b.chain(pair[1]).partition(".")[0] == pair[0])
        return tuple(named(line, name, value) for name, value in pairs if b.chain(value) != name)

    def require(self, condition: Node) -> None:
        """A condition, which may use the names bound so far."""
        lowering = self._lowering
        outer, lowering.matched = lowering.matched, {**lowering.matched, **self.names}
        try:
            self.tests.append(lowering.value(condition))
        finally:
            lowering.matched = outer

    def arm(self, pattern: Node | None, subject: b.Node) -> None:
        if pattern is not None:
            self.add(pattern.children[0], subject)
            if guard := pattern.child_by_field_name("condition"):
                self.require(guard)

    def add(self, node: Node, subject: b.Node) -> None:
        kind, line, text = node.type, line_of(node), self._lowering.text
        if kind in ("_", "remaining_field_pattern", "mutable_specifier") or text(node) == "_":
            return
        if kind in ("identifier", "shorthand_field_identifier") and not text(node)[:1].isupper():
            self.names[text(node)] = subject
        elif kind in ("tuple_struct_pattern", "struct_pattern"):
            self._construction(node, subject)
        elif kind in ("tuple_pattern", "slice_pattern"):
            listed = _elements(node)
            if kind == "slice_pattern":
                self.tests.append(b.Opaque(line))
            spelled = subject.items if isinstance(subject, b.Items) and len(subject.items) == len(listed) else ()
            for position, part in enumerate(listed):
                self.add(part, spelled[position] if spelled else b.Index(line, subject, b.Const(line, position)))
        elif kind == "or_pattern":
            self._alternatives(node, subject)
        elif kind == "range_pattern":
            self.tests.append(b.Opaque(line, (subject,)))
        elif kind.endswith("_pattern"):
            for part in parts_of(node):
                self.add(part, subject)
        else:
            self.tests.append(b.Operation(line, "==", (subject, self._lowering.value(node))))

    def _construction(self, node: Node, subject: b.Node) -> None:
        line, kind = line_of(node), self._lowering.field(node, "type")
        name = b.chain(kind)
        if name in ("Ok", "Some", "Err"):
            self.tests.append(
                {"Ok": negated(failed(subject)), "Some": is_none(subject, "!=")}.get(name) or failed(subject)
            )
        else:
            self.tests.append(is_a(subject, kind))
        for position, part in enumerate(_elements(node)[1:]):
            member = self._lowering.text(part.child_by_field_name("name")) or str(position)
            inner = (
                (part.child_by_field_name("pattern") or parts_of(part)[-1]) if part.type == "field_pattern" else part
            )
            self.add(inner, subject if name in ("Ok", "Some") else b.Attribute(line, subject, member))

    def _alternatives(self, node: Node, subject: b.Node) -> None:
        options: list[Node] = []
        rest: Node | None = node
        # A long list of alternatives leans left.
        while rest is not None and rest.type == "or_pattern":
            *before, last = _elements(rest)
            options.append(last)
            rest = before[0] if before else None
        tests = []
        for option in reversed([*options, rest] if rest else options):
            match = Match(self._lowering)
            match.add(option, subject)
            tests.append(match.test(line_of(option)))
            self.names = match.names | self.names
        self.tests.append(joined(line_of(node), "or", tests))


def _elements(node: Node) -> list[Node]:
    """The parts of a pattern, with each `_`, which the grammar leaves unnamed."""
    return [part for part in node.children if (part.is_named and not part.is_extra) or part.type == "_"]
