"""Python's imports, with when each one runs."""

import re
import unicodedata
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.front_end import Captures, FrontEnd
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b
from archscan.model.facts import COMPUTED, Import
from archscan.model.scan import EdgeKind

_TYPE_CHECKING = re.compile(r"[(\s]*(not[(\s]+)?(?:\w+\.)?(\w+)[)\s]*")
_TYPE_CHECKING_ALIAS = re.compile(rb"TYPE_CHECKING(?<!\wTYPE_CHECKING)\s+as\s+(\w+)")
_CATCHES_IMPORT = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
_MODULE_NAME = re.compile(r"\.*\w[\w.-]*")
# The package in `f"app.tools.{name}"`, `"app.tools." + name` and `f"{__package__}.{name}"`.
_COMPUTED_NAME = re.compile(r"""f?["'](\{__(?:package|name)__\})?([\w.]*\.)\w*(?:\{|%s|["']\s*\+)""")


def read_imports(front: FrontEnd, root: Node, captures: Captures) -> list[Import]:
    found = [item for node in captures.get("import", ()) for item in _statement(front, node)]
    if b"import_module" in front.source or b"__import__" in front.source:
        loaders = {item.alias for item in found if (item.module, item.name) == ("importlib", "import_module")}
        loaders |= {f"{item.alias}.import_module" for item in found if (item.module, item.name) == ("importlib", None)}
        loaders |= {"importlib.import_module", "__import__"}
        found += filter(None, (_dynamic(front, callee) for name in loaders for callee in _callees(front, root, name)))
    return found


def _callees(front: FrontEnd, root: Node, name: str) -> Iterator[Node]:
    for written in re.finditer(re.escape(name.encode()), front.source):
        node = root.named_descendant_for_byte_range(*written.span())
        if node and node.parent and node.parent.type == "list_splat":  # The grammar binds `*f(x)` as `(*f)(x)`.
            node = node.parent
        if node and node.parent and node.parent.type == "call" and front.text(node).lstrip("*") == name:
            yield node


def _dotted(front: FrontEnd, node: Node | None) -> str:
    # The interpreter normalises identifiers before it looks for a file.
    return unicodedata.normalize("NFKC", "".join(front.text(node).replace("\\", " ").split()))


def _statement(front: FrontEnd, node: Node) -> Iterator[Import]:
    if node.has_error:
        return
    kind, guarded = _setting(front, node)
    line, source = line_of(node), node.child_by_field_name("module_name")
    module = _dotted(front, source)
    names = node.children_by_field_name("name")
    if source and not names:
        yield Import(module, "*", "", line, kind, guarded)
    for part in names:
        name = _dotted(front, part.child_by_field_name("name") or part)
        alias = front.text(part.child_by_field_name("alias"))
        if source:
            yield Import(module, name, alias or name, line, kind, guarded)
        else:
            # `import a.b` binds `a`, which the resolver sees from the dotted alias.
            yield Import(name, None, alias or name, line, kind, guarded)


def _dynamic(front: FrontEnd, callee: Node) -> Import | None:
    arguments = parts_of(callee.parent.child_by_field_name("arguments")) if callee.parent else []
    arguments.sort(key=lambda argument: front.text(argument.child_by_field_name("name")) == "package")
    values = [argument.child_by_field_name("value") or argument for argument in arguments]
    name = _literal(front, values[0]) if values else None
    taken = None
    if not name or not _MODULE_NAME.fullmatch(name):
        if not values or not (computed := _COMPUTED_NAME.match(front.text(values[0]))):
            return None
        is_relative_to_unknown = len(values) > 1 and values[1].type != "string" and "__" not in front.text(values[1])
        if computed[2].startswith(".") and not computed[1] and is_relative_to_unknown:
            return None
        name, taken = computed[2], COMPUTED
    if name.startswith(".") and len(values) > 1 and (package := _literal(front, values[1])):
        climbed = len(name) - len(name.lstrip(".")) - 1
        name = f"{package.rsplit('.', climbed)[0]}.{name.lstrip('.')}"
    if taken and name.strip("."):
        name = name.removesuffix(".")
    return Import(name, taken, "", line_of(callee), *_setting(front, callee))


def _literal(front: FrontEnd, node: Node) -> str | None:
    value = front.expressions.value(node)
    return value.value if isinstance(value, b.Const) and isinstance(value.value, str) else None


def _setting(front: FrontEnd, node: Node) -> tuple[EdgeKind, bool]:
    """When the import runs, and whether its failure is handled."""
    lazy = for_types = guarded = False
    if node.start_point[1] == 0 and node.type.startswith("import"):
        return "load", False
    child, parent = node, node.parent
    while parent is not None:
        kind = parent.type
        if kind in ("function_definition", "lambda"):
            lazy = True
        elif kind in ("if_statement", "elif_clause"):
            # The block needs its test to be true, and the clauses after it need it to be false.
            for_types = for_types or _at_run_time(front, parent) is (child.type != "block")
        elif not lazy and child.type == "block":
            guarded = guarded or _guards(front, parent)
        child, parent = parent, parent.parent
    return "type" if for_types else "lazy" if lazy else "load", guarded


def _at_run_time(front: FrontEnd, branch: Node) -> bool | None:
    """What the branch's test comes to outside a type checker, if TYPE_CHECKING alone settles that."""
    if b"TYPE_CHECKING" not in front.source:
        return None
    text = front.text(branch.child_by_field_name("condition"))
    joiners = set(re.findall(r"\b(and|or)\b", text))
    for term in re.split(r"\b(?:and|or)\b", text):
        if (test := _TYPE_CHECKING.fullmatch(term)) and _means_type_checking(front, test[2]):
            value = bool(test[1])
            negates_more = joiners and re.search(r"\bnot\s*\(", text)
            return value if joiners <= {"or" if value else "and"} and not negates_more else None
    return None


def _means_type_checking(front: FrontEnd, name: str) -> bool:
    return name == "TYPE_CHECKING" or name.encode() in _TYPE_CHECKING_ALIAS.findall(front.source)


def _guards(front: FrontEnd, statement: Node) -> bool:
    if statement.type == "with_statement":
        managers = front.text(statement.named_child(0))
        return "suppress" in managers and _CATCHES_IMPORT.search(managers) is not None
    if statement.type != "try_statement":
        return False
    caught = [part.children_by_field_name("value") for part in parts_of(statement) if part.type == "except_clause"]
    return any(not values or _CATCHES_IMPORT.search(" ".join(map(front.text, values))) for values in caught)
