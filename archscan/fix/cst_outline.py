"""Outlines a module's top level with libcst. Only the worker process imports this."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from archscan.fix.outline import Function, ImportedName, Outline, Point, Statement, Unsafe

_LAYOUT = (cst.BaseParenthesizableWhitespace, cst.TrailingWhitespace, cst.EmptyLine, cst.Comma, cst.AssignEqual)
_PARENTHESES = (cst.LeftParen, cst.RightParen)
_PURE_CALLS = ("re.compile", "frozenset")
_FRAME_READERS = ("_getframe", "currentframe", "f_globals", "__globals__")


class Parsed:
    def __init__(self, text: str) -> None:
        try:
            self.module = cst.parse_module(text)
        except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
            raise Unsafe("does not parse") from error
        if self.module.code != text:
            raise Unsafe("has layout that libcst does not reproduce")
        self.wrapper = cst.MetadataWrapper(self.module, unsafe_skip_copy=True)
        self._ranges = self.wrapper.resolve(metadata.PositionProvider)

    def start(self, node: cst.CSTNode) -> Point:
        return self._ranges[node].start.line, self._ranges[node].start.column

    def end(self, node: cst.CSTNode) -> Point:
        return self._ranges[node].end.line, self._ranges[node].end.column


@lru_cache(maxsize=200_000)
def _children(node: cst.CSTNode) -> Sequence[cst.CSTNode]:
    return node.children  # libcst rebuilds the node to answer this.


def walk(start: cst.CSTNode) -> Iterator[cst.CSTNode]:
    stack = [start]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(_children(node))


def outline_of(text: str) -> Outline:
    return _Outliner(Parsed(text)).outline()


class _Outliner:
    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.reads: dict[cst.CSTNode, list[tuple[str, bool]]] = defaultdict(list)  # With whether it is an annotation.
        self.binds: dict[cst.CSTNode, list[str]] = defaultdict(list)
        for scope in set(filter(None, parsed.wrapper.resolve(metadata.ScopeProvider).values())):
            for access in scope.accesses:
                self.reads[access.node] += ((name, access.is_annotation) for name in _global_names(access))
            for assignment in scope.assignments if isinstance(scope, metadata.GlobalScope) else ():
                if isinstance(assignment, metadata.Assignment):
                    self.binds[assignment.node].append(assignment.name.partition(".")[0])

    def outline(self) -> Outline:
        module = self.parsed.module
        nodes = list(walk(module))
        called = {node.func for node in nodes if isinstance(node, cst.Call)}
        owners = (node.value for node in nodes if isinstance(node, cst.Attribute))
        texts = (node.raw_value for node in nodes if isinstance(node, cst.SimpleString))
        return Outline(
            statements=tuple(found for node in module.body for found in self._statements(node)),
            rebound=frozenset(name for node in nodes for name in _rebound_by(node, self.reads)),
            handed_on=frozenset(name for node, reads in self.reads.items() if node not in called for name, _ in reads),
            with_attributes=frozenset(node.value for node in owners if isinstance(node, cst.Name)),
            strings=frozenset(text for text in texts if text.isidentifier()),
            has_star_import=any(isinstance(node, cst.ImportStar) for node in nodes),
        )

    def _statements(self, node: cst.SimpleStatementLine | cst.BaseCompoundStatement) -> Iterator[Statement]:
        nodes = list(walk(node))
        line = self.parsed.start(next(iter(getattr(node, "decorators", ())), node))[0]
        plain = Statement(
            kind="class" if isinstance(node, cst.ClassDef) else "other",
            first=line - len(_touching(node.leading_lines)),
            line=line,
            last=max(self.parsed.start(part)[0] for part in nodes if isinstance(part, cst.Newline)),
            binds=tuple(name for part in nodes for name in self.binds.get(part, ())),
            reads=frozenset(name for part in nodes for name, _ in self.reads.get(part, ())),
        )
        if isinstance(node, cst.FunctionDef):
            yield plain._replace(kind="function", function=self._function(node, nodes))
        elif inner := _type_imports(node):
            yield plain._replace(kind="type block", binds=(), pinned=_has_comment(nodes))
            yield from (found._replace(kind="type import") for part in inner for found in self._statements(part))
        elif isinstance(node, cst.SimpleStatementLine):
            yield self._simple(node, plain, _has_comment([part for small in node.body for part in walk(small)]))
        else:
            yield plain

    def _simple(self, node: cst.SimpleStatementLine, plain: Statement, commented: bool) -> Statement:
        first = node.body[0]
        if _only_imports(node):
            names = tuple(name for small in node.body for name in self._imported(small))
            pinned = commented or len(node.body) > 1 or node.trailing_whitespace.comment is not None
            return plain._replace(kind="import", imports=names, pinned=pinned)
        if len(node.body) > 1:
            return plain
        if node is self.parsed.module.body[0] and self.parsed.module.get_docstring() is not None:
            return plain._replace(kind="docstring")
        if isinstance(first, cst.Assign | cst.AnnAssign) and len(plain.binds) == 1 and _is_immutable(first.value):
            targets = [each.target for each in first.targets] if isinstance(first, cst.Assign) else [first.target]
            if len(targets) == 1 and isinstance(targets[0], cst.Name):
                comments = [part.value for part in walk(node) if isinstance(part, cst.Comment)]
                return plain._replace(kind="constant", value=_shape(first), pinned=bool(comments))
        return plain

    def _imported(self, node: cst.BaseSmallStatement) -> Iterator[ImportedName]:
        if not isinstance(node, cst.Import | cst.ImportFrom) or isinstance(node.names, cst.ImportStar):
            return
        for alias in node.names:
            place = self.parsed.start(alias.name), self.parsed.end(alias.asname.name if alias.asname else alias.name)
            if isinstance(node, cst.Import):
                yield ImportedName(alias.evaluated_name, None, alias.evaluated_alias, *place)
            else:
                module = "." * len(node.relative) + ((node.module and get_full_name_for_node(node.module)) or "")
                yield ImportedName(module, alias.evaluated_name, alias.evaluated_alias, *place)

    def _function(self, node: cst.FunctionDef, nodes: list[cst.CSTNode]) -> Function:
        docstring = node.get_docstring(clean=False)
        body = node.body.body[docstring is not None :]
        header = (node.asynchronous, node.name, node.type_parameters, node.params, node.returns, *node.decorators)
        reads = [read for part in nodes for read in self.reads.get(part, ())]
        parameters = (*node.params.posonly_params, *node.params.params, *node.params.kwonly_params)
        defaults = [parameter.default for parameter in parameters if parameter.default]
        apart = {line.comment for line in node.leading_lines} - {line.comment for line in _touching(node.leading_lines)}
        return Function(
            shape=" ".join(_shape(part) if part else "-" for part in (*header, *body)),
            docstring=None if docstring is None else inspect.cleandoc(docstring),
            comments=tuple(part.value for part in nodes if isinstance(part, cst.Comment) and part not in apart),
            only_in_annotations=frozenset({name for name, _ in reads} - {name for name, typed in reads if not typed}),
            hazard=_hazard(node, nodes, defaults),
            imports_relatively=any(isinstance(part, cst.ImportFrom) and part.relative for part in nodes),
        )


def _global_names(access: metadata.Access) -> set[str]:
    is_global = (metadata.GlobalScope, metadata.BuiltinScope)
    if access.referents:
        return {found.name.partition(".")[0] for found in access.referents if isinstance(found.scope, is_global)}
    if isinstance(access.node, cst.BaseString):
        return set()
    return {(get_full_name_for_node(access.node) or "").partition(".")[0]}


def _rebound_by(node: cst.CSTNode, reads: dict[cst.CSTNode, list[tuple[str, bool]]]) -> Iterator[str]:
    if isinstance(node, cst.Global):
        yield from (item.name.value for item in node.names)
    elif isinstance(node, cst.Del):
        targets = [part.value for part in getattr(node.target, "elements", ())] or [node.target]
        yield from (name for target in targets if isinstance(target, cst.Name) for name, _ in reads.get(target, ()))
    elif isinstance(node, cst.MatchAs | cst.MatchStar) and node.name:
        yield node.name.value
    elif isinstance(node, cst.MatchMapping) and node.rest:
        yield node.rest.value


def _touching(lines: Sequence[cst.EmptyLine]) -> Sequence[cst.EmptyLine]:
    """The comments directly above a statement. One that is set apart is a heading, and stays."""
    blank = max((index for index, line in enumerate(lines) if line.comment is None), default=-1)
    return lines[blank + 1 :]


def _has_comment(nodes: list[cst.CSTNode]) -> bool:
    return any(isinstance(node, cst.Comment) for node in nodes)


def _only_imports(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.SimpleStatementLine) and all(
        isinstance(small, cst.Import | cst.ImportFrom) for small in node.body
    )


def _type_imports(node: cst.CSTNode) -> list[cst.SimpleStatementLine]:
    if not isinstance(node, cst.If) or node.orelse or not isinstance(node.test, cst.Name | cst.Attribute):
        return []
    if get_full_name_for_node(node.test) not in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
        return []
    lines = [line for line in node.body.body if isinstance(line, cst.SimpleStatementLine) and _only_imports(line)]
    return lines if len(lines) == len(node.body.body) else []


def _shape(node: cst.CSTNode) -> str:
    if isinstance(node, cst.SimpleString):
        return repr(node.evaluated_value)
    if isinstance(node, cst.FormattedString):
        return repr(cst.Module([]).code_for_node(node))  # Spaces inside `{x = }` are printed.
    parts = [_shape(part) for part in _children(node) if not isinstance(part, _LAYOUT + _PARENTHESES)]
    texts = [value for field in ("value", "star", "star_arg") if isinstance(value := getattr(node, field, 0), str)]
    if isinstance(node, cst.SubscriptElement | cst.Slice):  # `a[1,]` is not `a[1]`, nor `a[1:]` `a[:1]`.
        texts.append(repr(cst.Module([]).code_for_node(node).replace(" ", "")))
    return f"{type(node).__name__}({' '.join([*texts, *parts])})"


def _is_immutable(node: cst.BaseExpression | None, *, names: bool = False) -> bool:
    """Whether evaluating it once is as good as evaluating it in each copy."""
    if isinstance(node, cst.Name):
        return names or node.value in ("None", "True", "False")
    if isinstance(node, cst.Attribute):
        return names or get_full_name_for_node(node.value) == "re"
    if isinstance(node, cst.UnaryOperation):
        return _is_immutable(node.expression, names=names)
    if isinstance(node, cst.BinaryOperation | cst.ConcatenatedString):
        return _is_immutable(node.left) and _is_immutable(node.right)
    if isinstance(node, cst.Tuple):
        return all(_is_immutable(element.value, names=names) for element in node.elements)
    if isinstance(node, cst.Call) and get_full_name_for_node(node.func) in _PURE_CALLS:
        values = (argument.value for argument in node.args)
        parts = (part for value in values for part in [e.value for e in getattr(value, "elements", ())] or [value])
        return all(map(_is_immutable, parts))
    return isinstance(node, cst.SimpleString | cst.BaseNumber | cst.Ellipsis)


def _hazard(node: cst.FunctionDef, nodes: list[cst.CSTNode], defaults: list[cst.BaseExpression]) -> str:
    if node.decorators:
        return "it is decorated, and a decorator may register each copy or keep a cache for it"
    if any(isinstance(part, cst.Global) for part in nodes):
        return "it changes its own module's state with `global`"
    if not all(_is_immutable(default, names=True) for default in defaults):
        return "it has a mutable or computed default value, which the copies would come to share"
    if any(isinstance(part, cst.Name) and part.value in _FRAME_READERS for part in nodes):
        return "it looks at the frame that it runs in"
    return ""
