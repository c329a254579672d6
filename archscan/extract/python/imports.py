"""Python's imports, with when each one runs."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.front_end import Captures, FrontEnd, line_of
from archscan.extract.python.nodes import parts_of, plain_string
from archscan.model.facts import Import
from archscan.model.scan import EdgeKind

_TYPE_CHECKING = re.compile(r"\(?(not\s+)?(?:\w+\.)?TYPE_CHECKING\)?(\s+and\s.*)?", re.DOTALL)
_CATCHES_IMPORT = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
_MODULE_NAME = re.compile(r"\.*\w[\w.-]*")


def read_imports(front: FrontEnd, captures: Captures) -> list[Import]:
    found = [item for node in captures.get("import", ()) for item in _statement(front, node)]
    if b"import_module" in front.source or b"__import__" in front.source:
        loaders = {item.alias for item in found if (item.module, item.name) == ("importlib", "import_module")}
        loaders |= {f"{item.alias}.import_module" for item in found if (item.module, item.name) == ("importlib", None)}
        loaders |= {"importlib.import_module", "__import__"}
        callees = (callee for callee in captures.get("call", ()) if front.text(callee).lstrip("*") in loaders)
        found += filter(None, (_dynamic(front, callee) for callee in callees))
    return found


def _dotted(front: FrontEnd, node: Node | None) -> str:
    return "".join(front.text(node).replace("\\", " ").split())


def _statement(front: FrontEnd, node: Node) -> Iterator[Import]:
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
    values = [argument.child_by_field_name("value") or argument for argument in arguments]
    name = plain_string(values[0], front.source) if values else None
    if not name or not _MODULE_NAME.fullmatch(name):
        return None
    if name.startswith(".") and len(values) > 1 and (package := plain_string(values[1], front.source)):
        climbed = len(name) - len(name.lstrip(".")) - 1
        name = f"{package.rsplit('.', climbed)[0]}.{name.lstrip('.')}"
    return Import(name, None, "", line_of(callee), *_setting(front, callee))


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
            test = _TYPE_CHECKING.fullmatch(front.text(parent.child_by_field_name("condition")))
            if test and child.type == "block":
                for_types = for_types or not test[1]
            elif test and test[1] and not test[2]:
                for_types = True
        elif not lazy and child.type == "block":
            guarded = guarded or _guards(front, parent)
        child, parent = parent, parent.parent
    return "type" if for_types else "lazy" if lazy else "load", guarded


def _guards(front: FrontEnd, statement: Node) -> bool:
    if statement.type == "with_statement":
        managers = front.text(statement.named_child(0))
        return "suppress" in managers and _CATCHES_IMPORT.search(managers) is not None
    if statement.type != "try_statement":
        return False
    caught = [part.children_by_field_name("value") for part in parts_of(statement) if part.type == "except_clause"]
    return any(not values or _CATCHES_IMPORT.search(" ".join(map(front.text, values))) for values in caught)
