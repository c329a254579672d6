"""A module's top level: what each statement binds and reads, by Python's own scoping, and the lines that it takes."""

import ast
import io
import re
import symtable
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from archscan.rules.python.features import downgraded, features_of
from archscan.rules.python.strict import syntax_tree

Kind = Literal["docstring", "import", "type import", "type block", "function", "constant", "class", "other"]


class Unsafe(Exception):
    """A change cannot be shown to be safe. The message says why."""


class ImportedName(NamedTuple):
    module: str
    name: str | None  # None for `import module`.
    alias: str | None
    line: int

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


@dataclass(eq=False)
class Statement:
    """A statement at the top level, or an import under `if TYPE_CHECKING:`."""

    node: ast.stmt
    kind: Kind
    first: int  # With the comments that touch it from above.
    line: int
    last: int
    binds: set[str]
    reads: set[str]  # Module-level and built-in names.
    comments: list[str]
    imports: list[ImportedName]
    pinned: bool  # Its lines hold a comment, another statement, or syntax that this Python lacks.
    is_newer: bool


class Outline:
    def __init__(self, text: str) -> None:
        source = re.sub(r"\r\n?", "\n", text)
        self._lines = source.split("\n")
        self._newer: set[int] = set()
        self.statements: list[Statement] = []
        with warnings.catch_warnings(action="ignore"):
            try:
                module = ast.parse(source)
            except SyntaxError:
                features = features_of(source.encode(), syntax_tree(source.encode()))
                self._newer = {feature.line for feature in features if feature.edits}
                module = ast.parse(source := downgraded(source.encode(), features).decode())
            tokens = tokenize.generate_tokens(io.StringIO(source).readline)
            self._comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
            self._add(module.body, "import")
        if ast.get_docstring(module) is not None:
            self.statements[0].kind = "docstring"
        nodes = list(ast.walk(module))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        owners = (node.value for node in nodes if isinstance(node, ast.Attribute))
        self.rebound = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        self.handed_on = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        self.with_attributes = {node.id for node in owners if isinstance(node, ast.Name)}
        self.strings = set(_strings(module))
        self.imported = [(statement, name) for statement in self.statements for name in statement.imports]
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        self.readers: dict[str, list[Statement]] = defaultdict(list)
        bound = {name for statement in self.statements for name in statement.binds}
        for statement in self.statements:
            # Where names stand in quotes, or in syntax that was rewritten, any word may be one.
            hidden = self._lines[statement.line - 1 : statement.last] if statement.is_newer else _quoted(statement.node)
            statement.reads |= bound & set(re.findall(r"\w+", " ".join(hidden)))
            for index, names in ((self.binders, statement.binds), (self.readers, statement.reads)):
                for name in names:
                    index[name].append(statement)

    def imports(self, name: str) -> bool:
        return any(imported.name == name for _, imported in self.imported)

    def is_used(self, name: str, without: Container[Statement] = ()) -> bool:
        return any(statement not in without for statement in self.readers[name])

    def _add(self, body: list[ast.stmt], import_kind: Kind) -> None:
        for index, node in enumerate(body):
            first = line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            last = node.end_lineno or line
            # The comments above a file's first statement are the file's.
            while self.statements and first - 1 > self.statements[-1].last and self._is_comment(first - 1, "#"):
                first -= 1
            while hasattr(node, "body") and self._is_comment(last + 1, (" ", "\t")):
                last += 1
            others = (
                [*body[:index][-1:], *body[index + 1 : index + 2]]
                if ";" in "".join(self._lines[line - 1 : last])
                else []
            )
            shares_line = any(other.lineno <= last and (other.end_lineno or 0) >= line for other in others)
            is_newer = not self._newer.isdisjoint(range(line, last + 1))
            imports, kind = _imported(node), _kind(node)
            kind = import_kind if imports else "other" if kind == "constant" and (shares_line or is_newer) else kind
            binds, reads = _scoped(node)
            rows = [row for row in range(first, last + 1) if row in self._comments]
            pinned = shares_line or is_newer or any(row >= line or not imports for row in rows)
            comments = [self._comments[row] for row in rows]
            self.statements.append(
                Statement(node, kind, first, line, last, binds, reads, comments, imports, pinned, is_newer)
            )
            if kind == "type block" and isinstance(node, ast.If):
                binds.clear()
                self._add(node.body, "type import")
                for inner in self.statements[-len(node.body) :]:
                    inner.pinned |= inner.line == line

    def _is_comment(self, row: int, start: str | tuple[str, ...]) -> bool:
        text = self._lines[row - 1] if row in self._comments else ""
        return text.startswith(start) and text.lstrip().startswith("#")


def _kind(node: ast.stmt) -> Kind:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "function"
        case ast.ClassDef():
            return "class"
        case ast.If(orelse=[]) if ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            return "type block" if all(map(_imported, node.body)) else "other"
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()) if is_immutable(node.value):
            return "constant"
    return "other"


def _imported(node: ast.stmt) -> list[ImportedName]:
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return [ImportedName(module, alias.name, alias.asname, node.lineno) for alias in node.names]
    aliases = node.names if isinstance(node, ast.Import) else []
    return [ImportedName(alias.name, None, alias.asname, node.lineno) for alias in aliases]


def _scoped(node: ast.stmt) -> tuple[set[str], set[str]]:
    """The module's names that the statement binds, and those that it reads."""
    tables = [top := symtable.symtable(ast.unparse(node), "statement", "exec")]
    reads = set()
    for table in tables:
        tables += table.get_children()
        # Outside a function, a name that is assigned may be read from the module first.
        is_function = isinstance(table, symtable.Function)
        reads |= {s.get_name() for s in table.get_symbols() if s.is_referenced() and (s.is_global() or not is_function)}
    binds = {symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    return binds, reads & {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _strings(node: ast.AST) -> Iterator[str]:
    return (part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str))


def annotations_of(node: ast.AST) -> list[ast.expr]:
    found = (getattr(part, field, None) for part in ast.walk(node) for field in ("annotation", "returns"))
    return list(filter(None, found))


def _quoted(node: ast.stmt) -> list[str]:
    """The strings that stand for types."""
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    typing = [
        call
        for call in calls
        if re.fullmatch(r"cast|TypeVar", getattr(call.func, "attr", getattr(call.func, "id", "")))
    ]
    return [text for part in (*annotations_of(node), *typing) for text in _strings(part)]


def is_immutable(node: ast.expr | None, *, names: bool = False) -> bool:
    """Whether evaluating it once is as good as evaluating it in each copy."""
    match node:
        case ast.Constant() | ast.Attribute(value=ast.Name(id="re")):
            return True
        case ast.Name() | ast.Attribute():
            return names
        case ast.UnaryOp():
            return is_immutable(node.operand, names=names)
        case ast.BinOp():
            return is_immutable(node.left) and is_immutable(node.right)
        case ast.Tuple():
            return all(is_immutable(part, names=names) for part in node.elts)
        case ast.Call() if ast.unparse(node.func) in ("re.compile", "frozenset"):
            values = (*node.args, *(keyword.value for keyword in node.keywords))
            return all(is_immutable(part) for value in values for part in getattr(value, "elts", [value]))
    return False
