"""What a statement does."""

import ast
import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from archscan.rules.contract.probe.classes import define_class
from archscan.rules.contract.probe.expressions import assign, bind, combine, evaluate, for_each, function_of
from archscan.rules.contract.probe.imports import import_from, import_names
from archscan.rules.contract.probe.objects import call, truth
from archscan.rules.contract.probe.state import Break, Continue, Failure, Return, Run
from archscan.rules.contract.probe.values import (
    DATA,
    UNKNOWN,
    Box,
    Class,
    Foreign,
    Frame,
    Outside,
    Scope,
    Value,
    blurred,
    class_of,
)

_MOST_TURNS = 50
_SLIPS = (AttributeError, ImportError, KeyError, NameError, TypeError)  # No library's class catches these.


def block(run: Run, frame: Frame, statements: Sequence[ast.stmt]) -> None:
    for statement in statements:
        run.way[-1] = (frame.module.path, statement.lineno, run.way[-1][2])
        _execute(run, frame, statement)


def _execute(run: Run, frame: Frame, node: ast.stmt) -> None:
    value_of, way = partial(evaluate, run, frame), partial(partial, block, run, frame)
    match node:
        case ast.Expr():
            value_of(node.value)
        case ast.Assign(targets=[ast.Name(id="_")]) if frame.module.is_rewritten:
            pass  # It was a `type` statement, whose value is not evaluated.
        case ast.Assign():
            value = value_of(node.value)
            for target in node.targets:
                assign(run, frame, target, value)
        case ast.AnnAssign():
            if node.value:
                assign(run, frame, node.target, value_of(node.value))
            if frame.target and frame.module.reads_annotations:
                value_of(node.annotation)
        case ast.AugAssign():
            old, added = value_of(node.target), value_of(node.value)
            if isinstance(old, Box):
                run.put(old, DATA, blurred(added))  # It changes in place.
            else:
                assign(run, frame, node.target, combine(run, node.op, old, added))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            _define(run, frame, node)
        case ast.Import():
            import_names(run, node, partial(bind, run, frame))
        case ast.ImportFrom():
            import_from(run, frame.module, node, partial(bind, run, frame))
        case ast.Return():
            raise Return(value_of(node.value) if node.value else None)
        case ast.Break() | ast.Continue():
            raise Break if isinstance(node, ast.Break) else Continue
        case ast.Raise():
            _raise(run, frame, node)
        case ast.Assert():
            if truth(run, value_of(node.test)) is False:
                run.fail(AssertionError, "this assertion does not hold", is_meant=True)
        case ast.If():
            if (verdict := truth(run, value_of(node.test))) is None:
                run.either(frame, way(node.body), way(node.orelse))
            else:
                block(run, frame, node.body if verdict else node.orelse)
        case ast.For() | ast.While():
            _loop(run, frame, node)
        case ast.Try():
            try:
                _attempt(run, frame, node.body, node.handlers, node.orelse)
            except (Failure, Return, Break, Continue):
                block(run, frame, node.finalbody)
                raise
            block(run, frame, node.finalbody)
        case ast.With():
            _with(run, frame, node)
        case ast.Global() | ast.Nonlocal():
            frame.outer |= {name: _home_of(frame, name, is_global=isinstance(node, ast.Global)) for name in node.names}
        case ast.Delete():
            for target in node.targets:
                if isinstance(target, ast.Subscript):
                    assign(run, frame, target, DATA)
                    if isinstance(holder := value_of(target.value), Box):
                        holder.is_open = True
        case ast.Pass():
            pass
        case _:
            _skip(run, frame, node)


def _skip(run: Run, frame: Frame, node: ast.stmt) -> None:
    """Such as `match`: it may bind any name, and may return."""
    (frame.target or frame).is_open = True
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            bind(run, frame, part.id, UNKNOWN)
        elif isinstance(part, ast.Return):
            frame.results.append(UNKNOWN)
    run.lose_track()


def _home_of(frame: Frame, name: str, *, is_global: bool) -> Scope:
    outer = None if is_global else frame.parent
    while outer and name not in outer.names:
        outer = outer.parent
    return outer or frame.module


def _define(run: Run, frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    value_of = partial(evaluate, run, frame)
    decorators = list(map(value_of, node.decorator_list))
    if isinstance(node, ast.ClassDef):
        keywords = {keyword.arg or "metaclass": value_of(keyword.value) for keyword in node.keywords}
        defined = define_class(run, frame, node, list(map(value_of, node.bases)), keywords)
    else:
        defined = function_of(run, frame, node, node.name)
        annotations = [arg.annotation for arg in ast.walk(node.args) if isinstance(arg, ast.arg)] + [node.returns]
        for annotation in filter(None, annotations if frame.module.reads_annotations else ()):
            value_of(annotation)
    run.way[-1] = (frame.module.path, node.lineno, run.way[-1][2])
    for decorator in reversed(decorators):
        defined = call(run, decorator, [defined], {})
    bind(run, frame, node.name, defined)


def _raise(run: Run, frame: Frame, node: ast.Raise) -> None:
    if node.exc is None:
        raise frame.names.get("<caught>") or Failure(None, "raises", run.sites(), "", is_meant=True)
    raised = evaluate(run, frame, node.exc)
    kind = raised.shadow if isinstance(raised, Class) else raised if isinstance(raised, type) else class_of(raised)
    is_known = kind is not None and issubclass(kind, BaseException) and not issubclass(kind, Foreign)
    name = ast.unparse(node.exc.func if isinstance(node.exc, ast.Call) else node.exc)
    way = [*run.sites()[:-1], *(caught.way[-1:] if (caught := frame.names.get("<caught>")) else ()), run.sites()[-1]]
    cause = f", after {caught.text}" if caught else ""
    remedy = caught.remedy if caught else "Put off this check until the feature is used."
    raise Failure(kind if is_known else None, f"it raises {name}{cause}", way, remedy, is_meant=True)


def _loop(run: Run, frame: Frame, node: ast.For | ast.While) -> None:
    def turn() -> None:
        with contextlib.suppress(Continue):
            block(run, frame, node.body)

    region, jumped, frame.may_have_jumped = run.region, frame.may_have_jumped, False
    try:
        if isinstance(node, ast.For):
            for_each(run, frame, evaluate(run, frame, node.iter), node.target, turn)
        else:
            _repeat(run, frame, node.test, turn)
        block(run, frame, node.orelse)
    except Break:
        pass
    except (Failure, Return) as ending:
        if not frame.may_have_jumped:
            raise
        if isinstance(ending, Return):
            frame.results.append(ending.value)
        else:
            run.suspect(ending)
    finally:
        frame.may_have_jumped = jumped
        run.region = run.region if frame.results else region


def _repeat(run: Run, frame: Frame, test: ast.expr, turn: Callable[[], None]) -> None:
    for _ in range(_MOST_TURNS):
        if (verdict := truth(run, evaluate(run, frame, test))) is False:
            return
        if verdict is None or frame.may_have_jumped or frame.results:
            break
        turn()
    run.maybe(frame, turn)


def _attempt(
    run: Run,
    frame: Frame,
    body: Sequence[ast.stmt],
    handlers: Sequence[ast.ExceptHandler],
    otherwise: Sequence[ast.stmt],
) -> None:
    def handler_for(failure: Failure) -> ast.ExceptHandler | None:
        return next((h for h in handlers if not h.type or _catches(evaluate(run, frame, h.type), failure.kind)), None)

    def handle(handler: ast.ExceptHandler, failure: Failure | None) -> None:
        if handler.name:
            bind(run, frame, handler.name, blurred() if failure and failure.kind in _SLIPS else UNKNOWN)
        frame.names["<caught>"] = failure or Failure(None, "an error", run.sites(), "", is_meant=True)
        try:
            block(run, frame, handler.body)
        finally:
            frame.names.pop("<caught>", None)

    def go_on() -> None:
        if ending:
            raise ending
        block(run, frame, otherwise)

    risks, suspects, ending = run.risks, len(run.suspects), None
    try:
        block(run, frame, body)
    except (Failure, Return, Break, Continue) as abrupt:
        ending = abrupt
    run.suspects[suspects:] = [failure for failure in run.suspects[suspects:] if not handler_for(failure)]
    if isinstance(ending, Failure) and (handler := handler_for(ending)):
        handle(handler, ending)
    elif run.risks == risks or not handlers:
        go_on()
    else:
        # A call in the body may have raised. The handlers are written for that, so their failures are no suspects.
        run.either(frame, go_on, *(partial(_quietly, run, partial(handle, handler, None)) for handler in handlers))


def _quietly(run: Run, way: Callable[[], None]) -> None:
    suspects = len(run.suspects)
    try:
        way()
    except Failure as failure:
        failure.is_meant = True
        raise
    finally:
        del run.suspects[suspects:]


def _catches(caught: Value, kind: type | None) -> bool:
    if isinstance(caught, Box):
        return any(_catches(item, kind) for item in caught.items.values())
    shadow = caught.shadow if isinstance(caught, Class) else caught
    if isinstance(shadow, type):
        return kind is None or issubclass(kind, shadow)
    return not (isinstance(caught, Outside) and kind and issubclass(kind, _SLIPS))


def _with(run: Run, frame: Frame, node: ast.With) -> None:
    swallowed: list[ast.ExceptHandler] = []
    for item in node.items:
        manager = evaluate(run, frame, item.context_expr)
        is_own = not isinstance(manager, Outside)
        if item.optional_vars:
            assign(run, frame, item.optional_vars, UNKNOWN if is_own else DATA)
        if is_own:
            run.lose_track()
            swallowed.append(ast.ExceptHandler(body=[]))
        elif isinstance(maker := item.context_expr, ast.Call) and ast.unparse(maker.func).endswith("suppress"):
            swallowed += (ast.ExceptHandler(type=kind, body=[]) for kind in maker.args)
    _attempt(run, frame, node.body, swallowed, ())
