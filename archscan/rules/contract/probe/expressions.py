"""The value of an expression."""

import ast
import builtins
import operator
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from archscan.model.errors import suggestion
from archscan.rules.contract.probe.objects import (
    IMPLICIT,
    SPREAD,
    attribute,
    call,
    open_up,
    set_attribute,
    text_of,
    truth,
)
from archscan.rules.contract.probe.state import MISSING, Run
from archscan.rules.contract.probe.values import (
    DATA,
    TEXT,
    UNKNOWN,
    Box,
    Class,
    Frame,
    Function,
    Instance,
    Method,
    Outside,
    Scope,
    Super,
    Value,
    blurred,
    class_of,
    is_constant,
    joined,
)

_LONGEST_TEXT = 10_000
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_SEQUENCES: dict[type, type] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}
_BUILT: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict, ast.GeneratorExp: map}


def evaluate(run: Run, frame: Frame, node: ast.expr) -> Value:
    run.step()
    value_of = partial(evaluate, run, frame)
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return _look_up(run, frame, node.id)
        case ast.Attribute():
            return attribute(run, value_of(node.value), node.attr)
        case ast.Call():
            return _call(run, frame, node)
        case ast.List() | ast.Tuple() | ast.Set():
            items, more = _spread(run, frame, node.elts)
            return run.box(_SEQUENCES[type(node)], items + more, is_open=bool(more))
        case ast.Dict():
            table = run.box(dict, {})
            for key, item in zip(node.keys, node.values, strict=True):
                if key is None:
                    update(run, table, value_of(item))
                else:
                    run.put(table, value_of(key), value_of(item))
            return table
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _comprehension(run, frame, node)
        case ast.JoinedStr():
            parts = list(map(value_of, node.values))
            is_known = all(isinstance(part, str) for part in parts) and not frame.module.is_rewritten
            return "".join(parts) if is_known and sum(map(len, parts)) < _LONGEST_TEXT else TEXT
        case ast.FormattedValue():
            shown = text_of(value_of(node.value))
            return shown if node.conversion == -1 and not node.format_spec else TEXT
        case ast.BoolOp():
            return _first_that_decides(run, frame, node.values, isinstance(node.op, ast.Or))
        case ast.UnaryOp():
            operand = value_of(node.operand)
            if isinstance(node.op, ast.Not):
                return DATA if (verdict := truth(run, operand)) is None else not verdict
            return -operand if isinstance(node.op, ast.USub) and isinstance(operand, int | float) else DATA
        case ast.IfExp():
            if (verdict := truth(run, value_of(node.test))) is None:
                return run.either(frame, partial(value_of, node.body), partial(value_of, node.orelse))
            return value_of(node.body if verdict else node.orelse)
        case ast.BinOp():
            return combine(run, node.op, value_of(node.left), value_of(node.right))
        case ast.Compare():
            left, right = value_of(node.left), value_of(node.comparators[0])
            return _compare(run, node.ops[0], left, right) if len(node.ops) == 1 else DATA
        case ast.Subscript():
            return _subscript(run, frame, node)
        case ast.Lambda():
            return function_of(run, frame, node, "<lambda>")
        case ast.NamedExpr():
            while frame.parent and frame.function is None and frame.target is None:
                frame = frame.parent  # Out of any comprehension.
            assign(run, frame, node.target, value := value_of(node.value))
            return value
    return UNKNOWN


def function_of(run: Run, frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, name: str) -> Value:
    spec = node.args
    given = [*zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False)]
    given += ((arg, default) for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default)
    defaults = {arg.arg: evaluate(run, frame, default) for arg, default in given}
    return Function(name=name, node=node, closure=frame, defaults=defaults, **run.now())


def _look_up(run: Run, frame: Frame, name: str) -> Value:
    scopes: list[Scope] = [frame.outer.get(name) or frame.target or frame]
    outer = frame.parent
    while outer:
        # A method does not see the names of its class.
        scopes += [outer] if outer.target is None else [outer.target] if frame.function is None else []
        outer = outer.parent
    for scope in (*scopes, frame.module):
        if (value := run.read(scope, name)) is not MISSING:
            return value
    if hasattr(builtins, name) and not name.startswith("__"):
        found = getattr(builtins, name)
        return found if isinstance(found, type) else Outside(f"builtins.{name}")
    if name in IMPLICIT or any(run.may_have(scope, name) for scope in (*scopes, frame.module)):
        return UNKNOWN
    run.fail(NameError, f"{name} is not defined", suggestion(name, frame.module.names, "Import or define it first."))


def assign(run: Run, frame: Frame, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            bind(run, frame, target.id, value)
        case ast.Attribute():
            set_attribute(run, evaluate(run, frame, target.value), target.attr, value)
        case ast.Subscript():
            holder, key = evaluate(run, frame, target.value), evaluate(run, frame, target.slice)
            if isinstance(holder, Box):
                run.put(holder, key if issubclass(holder.kind, dict) else DATA, value)
            elif isinstance(holder, Method) and holder.function == "__dict__":
                set_attribute(run, holder.receiver, key, value, is_direct=True)
            elif not isinstance(holder, Outside):
                run.lose_track()
        case ast.Tuple() | ast.List():
            items, more = run.elements(value)
            fits = more is MISSING and len(items) == len(target.elts)
            fits = fits and not any(isinstance(part, ast.Starred) for part in target.elts)
            for index, part in enumerate(target.elts):
                inner = part.value if isinstance(part, ast.Starred) else part
                assign(run, frame, inner, items[index] if fits else blurred(value))


def bind(run: Run, frame: Frame, name: str, value: Value) -> None:
    run.write(frame.outer.get(name) or frame.target or frame, name, value)


def update(run: Run, table: Box, other: Value) -> None:
    if isinstance(other, Box) and issubclass(other.kind, dict):
        for key, value in list(other.items.items()):
            run.put(table, key, joined(table.items[key], value) if other.is_open and key in table.items else value)
        if not run.is_exact(other):
            run.put(table, DATA, DATA)
    else:
        run.put(table, DATA, blurred(other))


def _spread(run: Run, frame: Frame, nodes: Sequence[ast.expr]) -> tuple[list[Value], list[Value]]:
    """The values whose positions are known, and the rest."""
    known: list[Value] = []
    rest: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items, more = run.elements(evaluate(run, frame, node.value))
        else:
            items, more = [evaluate(run, frame, node)], MISSING
        (rest or known).extend(items)
        rest += [] if more is MISSING else [more]
    return known, rest


def _call(run: Run, frame: Frame, node: ast.Call) -> Value:
    callee = evaluate(run, frame, node.func)
    arguments: list[Value]
    rest: list[Value]
    stops_early = isinstance(callee, Outside) and callee.name in ("builtins.any", "builtins.all", "builtins.next")
    if len(node.args) == 1 and isinstance(only := node.args[0], ast.GeneratorExp) and not stops_early:
        arguments, rest = [_comprehension(run, frame, only, is_used_up=True)], []
    else:
        arguments, rest = _spread(run, frame, node.args)
    keywords = {SPREAD: blurred(*rest)} if rest else {}
    for keyword in node.keywords:
        value = evaluate(run, frame, keyword.value)
        if keyword.arg:
            keywords[keyword.arg] = value
        elif isinstance(value, Box) and run.is_exact(value):
            keywords |= {str(key): item for key, item in value.items.items()}
        else:
            keywords[SPREAD] = blurred(value, keywords.get(SPREAD))
    if callee is super:
        function = frame.function
        first = function and [*function.node.args.posonlyargs, *function.node.args.args][:1]
        owner = arguments[0] if arguments else function and function.owner
        return Super(frame.names.get(first[0].arg), owner) if first and isinstance(owner, Class) else UNKNOWN
    if isinstance(callee, Outside) and callee.name in ("builtins.globals", "builtins.locals", "builtins.exec"):
        return open_up(frame.target or frame.module) and run.lose_track()
    run.way[-1] = (run.way[-1][0], node.lineno, run.way[-1][2])
    return call(run, callee, arguments, keywords)


def _first_that_decides(run: Run, frame: Frame, nodes: Sequence[ast.expr], decides: bool) -> Value:
    value = evaluate(run, frame, nodes[0])
    if not nodes[1:] or (verdict := truth(run, value)) is decides:
        return value
    others = partial(_first_that_decides, run, frame, nodes[1:], decides)
    return run.either(frame, lambda: value, others) if verdict is None else others()


def combine(run: Run, sign: ast.operator, left: Value, right: Value) -> Value:
    if is_constant(left) and is_constant(right) and type(sign) in _OPERATORS:
        try:
            result = _OPERATORS[type(sign)](left, right)
        except TypeError as error:
            run.fail(TypeError, str(error).replace("PurePosix", ""), is_meant=None in (left, right))
        except ArithmeticError:
            return DATA
        return TEXT if isinstance(result, str | bytes) and len(result) > _LONGEST_TEXT else result
    if isinstance(left, Box) and isinstance(right, Box) and isinstance(sign, ast.Add):
        items = [*left.items.values(), *right.items.values()]
        return run.box(left.kind, items[:1000], is_open=not (run.is_exact(left) and run.is_exact(right)))
    if isinstance(left, Box):
        return run.box(left.kind, {DATA: blurred(left, right)}, is_open=True)
    if isinstance(left, Instance) or isinstance(right, Instance):
        return run.lose_track()
    return Outside(kind=PurePosixPath) if class_of(left) is PurePosixPath else DATA


def _compare(run: Run, sign: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(sign, ast.Is | ast.IsNot):
        if class_of(left) is None or class_of(right) is None or (left is not None and right is not None):
            is_plain = all(isinstance(side, bool | Instance | Class) for side in (left, right))
            return (left is right) == isinstance(sign, ast.Is) if is_plain else DATA
        return (left is right) == isinstance(sign, ast.Is)
    if isinstance(sign, ast.In | ast.NotIn) and isinstance(right, Box) and is_constant(left):
        items, more = run.elements(right)
        is_known = left in items or (more is MISSING and all(map(is_constant, items)))
        return (left in items) == isinstance(sign, ast.In) if is_known else DATA
    if isinstance(left, Box) and isinstance(right, Box) and left.kind is right.kind is tuple:
        # Enough for `sys.version_info >= (3, 11)`.
        left, right = (tuple(side.items.values())[:2] for side in (left, right))
        if not all(isinstance(part, int) for part in (*left, *right)) or (left == right and sign != ast.GtE()):
            return DATA
    elif not (is_constant(left) and is_constant(right)):
        return DATA
    try:
        return _OPERATORS[type(sign)](left, right)
    except TypeError:
        return DATA


def _subscript(run: Run, frame: Frame, node: ast.Subscript) -> Value:
    base = evaluate(run, frame, node.value)
    if isinstance(node.slice, ast.Slice):
        if isinstance(base, Box):
            return run.box(base.kind, {DATA: blurred(base)}, is_open=True)
        return TEXT if class_of(base) is str else blurred(base)
    key = evaluate(run, frame, node.slice)
    if isinstance(base, Class | type) or (isinstance(base, Outside) and base.name.startswith("typing.")):
        return base
    if base is None:
        run.fail(TypeError, "None is not subscriptable", is_meant=True)
    if isinstance(base, Instance):
        return call(run, attribute(run, base, "__getitem__"), [key], {})
    if not isinstance(base, Box):
        return blurred(base)
    if not issubclass(base.kind, dict):
        is_known = isinstance(key, int) and run.is_exact(base) and -len(base.items) <= key < len(base.items)
        return list(base.items.values())[key] if is_known else blurred(base)
    if (found := item_of(run, base, key)) is not MISSING:
        return found
    if base is run.environment:
        run.fail(KeyError, f"the gate does not set {key}", "Read it with a default, or only when it is needed.")
    run.fail(KeyError, repr(key), suggestion(str(key), map(str, base.items)))


def item_of(run: Run, table: Box, key: Value) -> Value:
    """MISSING if the key is certainly absent."""
    if not is_constant(key):
        return blurred(table)
    if run.is_exact(table):
        return table.items.get(key, MISSING)
    found = table.items.get(key)
    return blurred(table) if table.is_open or is_constant(found) else found


def for_each(run: Run, frame: Frame, source: Value, target: ast.expr, body: Callable[[], None]) -> None:
    def visit(item: Value) -> None:
        assign(run, frame, target, item)
        body()

    items, more = run.elements(source)
    for item in items:
        visit(item)
    if more is not MISSING:
        run.maybe(frame, partial(visit, more))


def _comprehension(
    run: Run,
    outer: Frame,
    node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp,
    *,
    is_used_up: bool = False,
) -> Box:
    frame = Frame(module=outer.module, parent=outer, **run.now())
    made = run.box(_BUILT[type(node)], {})

    def go(clauses: Sequence[ast.comprehension | ast.expr]) -> None:
        if not clauses:
            key = evaluate(run, frame, node.key) if isinstance(node, ast.DictComp) else len(made.items)
            run.put(made, key, evaluate(run, frame, node.value if isinstance(node, ast.DictComp) else node.elt))
        elif isinstance(first := clauses[0], ast.comprehension):
            for_each(run, frame, evaluate(run, frame, first.iter), first.target, partial(go, clauses[1:]))
        elif (verdict := truth(run, evaluate(run, frame, first))) is None:
            run.maybe(frame, partial(go, clauses[1:]))
        elif verdict:
            go(clauses[1:])

    clauses: list[ast.comprehension | ast.expr] = []
    for clause in node.generators:
        clauses += [clause, *clause.ifs]
    if isinstance(node, ast.GeneratorExp) and not is_used_up:
        run.maybe(frame, partial(go, clauses))
    else:
        go(clauses)
    return made
