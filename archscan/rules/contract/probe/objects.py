"""Attributes and calls, by Python's rules for classes."""

import abc
import ast
import types
from functools import lru_cache
from pathlib import PosixPath, PurePosixPath

from archscan.model.errors import suggestion
from archscan.rules.contract.probe.state import MISSING, Failure, Return, Run
from archscan.rules.contract.probe.values import (
    DATA,
    NOT_CODE,
    TEXT,
    UNKNOWN,
    Box,
    Class,
    Field,
    Foreign,
    Frame,
    Function,
    Instance,
    Method,
    Module,
    Outside,
    Scope,
    Super,
    Value,
    class_of,
    described,
    is_constant,
    joined,
)

SPREAD = "*"  # Among the keywords: there may be more arguments than are listed.
IMPLICIT = {*dir(types.ModuleType("")), "__annotations__", "__builtins__", "__class__", "__debug__", "__path__"}
IMPLICIT |= {"__cached__", "__import__", "__module__", "__qualname__"}
_DEEPEST_CALL = 30
_PATH_PARTS = ("name", "parent", "stem", "suffix")


def attribute(run: Run, base: Value, name: str) -> Value:
    if isinstance(base, Instance | Class | Super):
        return _member(run, base, name)
    if isinstance(base, Module):
        return _of_module(run, base, name)
    if isinstance(base, Function):
        if name == "setter":
            return Method(base, name)
        return base.names.get(name, base.name if name == "__name__" else DATA if name == "__doc__" else UNKNOWN)
    if isinstance(base, Outside) and base.name:
        return library_name(run, base.name, name)
    if isinstance(base, Outside) and base.members and name.isupper() and name not in base.members:
        run.fail(AttributeError, f"the enumeration has no member {name}", suggestion(name, base.members))
    if isinstance(base, PurePosixPath) and name in (*_PATH_PARTS, "parents"):
        return run.box(tuple, base.parents) if name == "parents" else getattr(base, name)
    if is_constant(base) or isinstance(base, Box):
        kind = PosixPath if isinstance(base, PurePosixPath) else class_of(base)
        if not hasattr(kind, name) and kind is not PosixPath:
            run.fail(AttributeError, f"{described(base)} has no attribute {name}", is_meant=base is None)
        return Method(base, name) if callable(getattr(kind, name, None)) else DATA
    if isinstance(base, type):
        return base.__name__ if name == "__name__" else Outside(f"builtins.{base.__name__}.{name}")
    return Outside(f"?.{name}") if isinstance(base, Outside) else UNKNOWN


def library_name(run: Run, holder: str, name: str, lack: type = AttributeError) -> Value:
    dotted, listed = f"{holder}.{name}", run.machine.standard_names.get(holder)
    if listed is not None and name not in listed and not name.startswith("_") and not run.edits_modules:
        hint = suggestion(name, listed)
        run.fail(lack, f"{holder} has no {name} in Python 3.{run.machine.candidate.minor}", hint)
    run.edits_search_path |= dotted in ("sys.path", "site.addsitedir")
    run.edits_modules |= dotted in ("sys.modules", "sys.meta_path")
    if dotted == "sys.version_info":
        return run.box(tuple, (3, run.machine.candidate.minor, DATA, DATA, DATA))
    known = {"os.environ": run.environment, "sys.platform": "linux", "os.name": "posix", "os.sep": "/"}
    known |= {"typing.TYPE_CHECKING": False, "abc.ABC": abc.ABC, "builtins.object": object}
    return known.get(dotted, Outside(dotted if dotted.count(".") < 8 else f"?.{name}"))


def _of_module(run: Run, module: Module, name: str) -> Value:
    if (value := run.read(module, name)) is not MISSING:
        return value
    if "__getattr__" in module.names:
        return call(run, module.names["__getattr__"], [name], {})
    run.edits_search_path |= name == "__path__"
    if run.may_have(module, name) or name in IMPLICIT or (module.folders and module.epoch != run.epoch):
        return UNKNOWN
    if module.is_loading:
        remedy = "Import it inside the function that needs it, or move what both need into a third module."
        run.fail(AttributeError, f"{module.name} is still loading and has no {name} yet, in an import cycle", remedy)
    run.fail(AttributeError, f"{module.name} has no {name}", suggestion(name, module.names))


def in_classes(run: Run, lineage: list[Class], name: str) -> Value:
    return next((run.read(kind, name) for kind in lineage if name in kind.names), MISSING)


def _member(run: Run, base: Instance | Class | Super, name: str) -> Value:
    receiver = base.receiver if isinstance(base, Super) else base
    kind = receiver.kind if isinstance(receiver, Instance) else receiver
    if not isinstance(kind, Class) or (isinstance(base, Super) and base.after not in kind.lineage):
        return UNKNOWN
    lineage = kind.lineage[kind.lineage.index(base.after) + 1 :] if isinstance(base, Super) else kind.lineage
    found, is_instance = in_classes(run, lineage, name), isinstance(receiver, Instance)
    is_foreign = issubclass(kind.shadow, Foreign)
    is_property = isinstance(found, Function) and found.role == "property"
    if isinstance(base, Instance) and not is_property and (own := run.read(base, name)) is not MISSING:
        return own
    if isinstance(found, Function):
        if found.role == "classmethod":
            return Method(kind, found)
        if not is_instance or found.role == "staticmethod":
            return found
        if not found.role:
            return Method(receiver, found)
        try:
            return call(run, found, [receiver], {})
        except Failure as failure:
            if failure.kind is not AttributeError or in_classes(run, lineage, "__getattr__") is MISSING:
                raise
            return UNKNOWN
    if found is not MISSING:
        is_descriptor = isinstance(found, Instance) and in_classes(run, found.kind.lineage, "__get__") is not MISSING
        may_be_hidden = isinstance(receiver, Instance) and (receiver.has_any_data or run.may_have(receiver, name))
        return UNKNOWN if is_foreign or is_descriptor or may_be_hidden else found
    if name in ("__class__", "__name__"):
        return kind if name == "__class__" else kind.node.name
    if name == "__dict__":
        return Method(receiver, name) if is_instance else open_up(kind)
    if is_foreign or any(run.may_have(scope, name) for scope in (receiver, *kind.lineage)):
        return UNKNOWN
    if hasattr(kind.shadow, name) or "__" in name:
        return Outside(f"?.{name}")
    if isinstance(base, Instance) and (fallback := in_classes(run, lineage, "__getattr__")) is not MISSING:
        return call(run, fallback, [base, name], {})
    if isinstance(receiver, Instance) and receiver.has_any_data:
        return NOT_CODE
    names = [known for scope in (receiver, *kind.lineage) for known in scope.names]
    run.fail(AttributeError, f"{kind.node.name} has no attribute {name}", suggestion(name, names))


def open_up(value: Value) -> Value:
    """Its names are reached in a way that is not followed."""
    if isinstance(value, Scope):
        value.is_open = True
        value.names = {name: UNKNOWN if is_constant(held) else held for name, held in value.names.items()}
    return UNKNOWN


def set_attribute(run: Run, base: Value, name: Value, value: Value, *, is_direct: bool = False) -> None:
    if base is None:
        run.fail(AttributeError, "None takes no attribute", is_meant=True)
    if not isinstance(base, Scope):
        run.edits_modules |= isinstance(base, Outside) and base.name in run.machine.standard_names
        if base is UNKNOWN:
            run.lose_track()
    elif not isinstance(name, str):
        if isinstance(base, Instance) and not base.is_open and (is_constant(value) or isinstance(value, Outside | Box)):
            base.has_any_data = True
            base.names = {key: DATA if is_constant(held) else held for key, held in base.names.items()}
        else:
            open_up(base)
    elif not isinstance(base, Instance):
        run.write(base, name, value)
    elif not is_direct and (hook := in_classes(run, base.kind.lineage, "__setattr__")) is not MISSING:
        call(run, hook, [base, name, value], {})
    elif isinstance(found := in_classes(run, base.kind.lineage, name), Function) and found.role == "property":
        if found.setter is None:
            remedy = f"Assign to another name, or add @{name}.setter."
            run.fail(AttributeError, f"{base.kind.node.name}.{name} is a property with no setter", remedy)
        call(run, found.setter, [base, value], {})
    elif base.kind.is_frozen and not is_direct:
        run.fail(AttributeError, f"{base.kind.node.name} is frozen, so {name} cannot be assigned")
    elif found is MISSING and _lacks_slot(run, base.kind, name):
        run.fail(AttributeError, f"{base.kind.node.name} has slots, and none for {name}", "Declare it in the class.")
    else:
        run.write(base, name, value)
        base.sites[name] = run.way[-1][:2]


def _lacks_slot(run: Run, kind: Class, name: str) -> bool:
    if issubclass(kind.shadow, Foreign) or _has_built_in_base(kind):
        return False
    slots = (each.names.get("__slots__") for each in kind.lineage)
    listed = (each.items.values() if isinstance(each, Box) and run.is_exact(each) else [DATA] for each in slots)
    return all(isinstance(slot, str) and slot not in (name, "__dict__") for names in listed for slot in names)


def call(run: Run, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    run.step()
    if isinstance(callee, Method) and isinstance(callee.function, Function):
        callee, arguments = callee.function, [callee.receiver, *arguments]
    if isinstance(callee, Function):
        return _run_function(run, callee, arguments, keywords)
    if isinstance(callee, Class):
        return _construct(run, callee, arguments, keywords)
    if isinstance(callee, Instance):
        method = in_classes(run, callee.kind.lineage, "__call__")
        if method is not MISSING:
            return call(run, method, [callee, *arguments], keywords)
    if is_callable(run, callee) is False:
        run.fail(TypeError, f"{described(callee)} is not callable", is_meant=callee is None)
    if isinstance(callee, Method | type) or (isinstance(callee, Outside) and callee.name):
        return run.semantics.call_library(run, callee, arguments, keywords)
    return run.lose_track()


def is_callable(run: Run, value: Value) -> bool | None:
    if isinstance(value, Instance):
        is_foreign = issubclass(value.kind.shadow, Foreign)
        return in_classes(run, value.kind.lineage, "__call__") is not MISSING or (None if is_foreign else False)
    if isinstance(value, Outside) and value.name:
        return False if value == NOT_CODE else None
    kind = Module if isinstance(value, Module) else class_of(value)
    return None if kind is None else kind in (type, types.FunctionType)


def _run_function(run: Run, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    node, closure = function.node, function.closure
    frame = Frame(module=closure.module, parent=closure, function=function, **run.now())
    title = ".".join([*([function.owner.node.name] if function.owner else []), function.name])
    frame.names = _bind(run, title, node.args, function.defaults, arguments, keywords)
    if isinstance(node, ast.AsyncFunctionDef) or _yields(node):
        run.lose_track()
        return Outside(kind=types.CoroutineType if isinstance(node, ast.AsyncFunctionDef) else types.GeneratorType)
    active = [(given, region) for other, given, region in run.calls if other is function]
    if len(active) > 4 and all(given == arguments and region is run.region for given, region in active):
        run.fail(RecursionError, f"{title} calls itself without end")
    if len(run.calls) > _DEEPEST_CALL or sum(region is not run.region for _, region in active) > 1:
        return run.lose_track()
    region = run.region
    run.calls.append((function, arguments, region))
    run.way.append((closure.module.path, node.lineno, function.name))
    try:
        body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
        run.semantics.block(run, frame, body)
        frame.results.append(None)
    except Return as result:
        frame.results.append(result.value)
    except Failure as failure:
        if not frame.results:
            raise
        run.suspect(failure)
    finally:
        run.region = region
        run.calls.pop()
        run.way.pop()
    return joined(*frame.results)


@lru_cache(maxsize=4096)
def _yields(function: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(function))
    for node in pending:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in pending)


def _bind(
    run: Run, title: str, spec: ast.arguments, defaults: dict[str, Value], given: list[Value], named: dict[str, Value]
) -> dict[str, Value]:
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    by_name = [parameter.arg for parameter in (*spec.args, *spec.kwonlyargs)]
    bound, is_open = dict(zip(positional, given, strict=False)), SPREAD in named
    extra: dict[str, Value] = {}
    if len(given) > len(positional) and not spec.vararg:
        run.fail(TypeError, f"{title}() takes {len(positional)} positional arguments, but is given {len(given)}")
    for name, value in named.items():
        if name in by_name and name in bound:
            run.fail(TypeError, f"{title}() is given {name} twice")
        if name not in by_name and name != SPREAD and not spec.kwarg:
            run.fail(TypeError, f"{title}() takes no keyword {name}", suggestion(name, by_name))
        (bound if name in by_name else extra)[name] = value
    absent = [name for name in dict.fromkeys((*positional, *by_name)) if name not in bound]
    if not is_open and (needed := [name for name in absent if name not in defaults]):
        run.fail(TypeError, f"{title}() needs {', '.join(needed)}", "Pass each one, or give it a default.")
    bound |= {name: joined(named[SPREAD], defaults.get(name, DATA)) if is_open else defaults[name] for name in absent}
    if spec.vararg:
        bound[spec.vararg.arg] = run.box(tuple, given[len(positional) :] + [UNKNOWN] * is_open, is_open=is_open)
    if spec.kwarg:
        bound[spec.kwarg.arg] = run.box(dict, extra, is_open=is_open)
    return bound


def _construct(run: Run, kind: Class, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if any(in_classes(run, kind.lineage, hook) is not MISSING for hook in ("__new__", "__getattribute__")):
        return run.lose_track()
    is_foreign = issubclass(kind.shadow, Foreign)
    if issubclass(kind.shadow, abc.ABC) and not is_foreign:
        members = {name: in_classes(run, kind.lineage, name) for each in kind.lineage for name in each.names}
        if abstract := [name for name, found in members.items() if isinstance(found, Function) and found.is_abstract]:
            run.fail(TypeError, f"{kind.node.name} does not define the abstract {', '.join(abstract)}")
    instance = Instance(kind=kind, **run.now())
    initialise(run, instance, kind.lineage, arguments, keywords)
    return instance


def initialise(run: Run, instance: Instance, lineage: list[Class], given: list[Value], named: dict[str, Value]) -> None:
    kind = next((each for each in lineage if "__init__" in each.names or each.fields is not None), None)
    if kind is None:
        if issubclass(instance.kind.shadow, Foreign):
            run.lose_track()
        elif (given or named.keys() - {SPREAD}) and not _has_built_in_base(instance.kind):
            run.fail(TypeError, f"{instance.kind.node.name}() takes no arguments")
    elif kind.fields is None or "__init__" in kind.names:
        call(run, kind.names["__init__"], [instance, *given], named)
    else:
        _fill_fields(run, instance, kind.node.name, kind.fields, given, named)


def _has_built_in_base(kind: Class) -> bool:
    return any(base.__module__ == "builtins" for base in kind.shadow.__mro__[:-1])


def _fill_fields(
    run: Run, instance: Instance, title: str, fields: dict[str, Field], given: list[Value], named: dict[str, Value]
) -> None:
    taken = [(ast.arg(name), field.is_keyword_only) for name, field in fields.items() if field.is_parameter]
    ordered, keyword_only = ([arg for arg, only in taken if only is wanted] for wanted in (False, True))
    spec = ast.arguments(posonlyargs=[], args=ordered, kwonlyargs=keyword_only, kw_defaults=[], defaults=[])
    optional = {name: MISSING for name, field in fields.items() if not field.is_required}
    bound = _bind(run, title, spec, optional, given, named)
    for name, field in fields.items():
        value = bound.get(name, MISSING)
        if value is MISSING and not field.is_required:
            value = field.default if field.factory is None else call(run, field.factory, [], {})
        if value is not MISSING:
            run.write(instance, name, value)
    if (finish := in_classes(run, instance.kind.lineage, "__post_init__")) is not MISSING:
        call(run, finish, [instance], {})


def truth(run: Run, value: Value) -> bool | None:
    if isinstance(value, Box):
        return bool(value.items) if run.is_exact(value) else None
    if isinstance(value, Instance):
        hooks = ("__bool__", "__len__")
        is_plain = not issubclass(value.kind.shadow, Foreign) and not hasattr(value.kind.shadow, "__len__")
        return (
            True if is_plain and all(in_classes(run, value.kind.lineage, hook) is MISSING for hook in hooks) else None
        )
    return bool(value) if is_constant(value) else True if isinstance(value, Scope | Method | type) else None


def text_of(value: Value) -> Value:
    return str(value) if is_constant(value) else TEXT
