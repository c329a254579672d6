"""What the built-ins and the standard library do, as far as building a session depends on it."""

import collections
import posixpath
import re
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

from archscan.link.python_names import normalised
from archscan.rules.contract.machine import HOME, ROOT
from archscan.rules.contract.probe.classes import field_of, make_data_class
from archscan.rules.contract.probe.expressions import item_of, update
from archscan.rules.contract.probe.imports import absolute, load
from archscan.rules.contract.probe.objects import (
    SPREAD,
    attribute,
    is_callable,
    open_up,
    set_attribute,
    text_of,
    truth,
)
from archscan.rules.contract.probe.state import MISSING, Failure, Run
from archscan.rules.contract.probe.values import (
    DATA,
    TEXT,
    UNKNOWN,
    Box,
    Class,
    Foreign,
    Function,
    Instance,
    Method,
    Outside,
    Value,
    blurred,
    class_of,
    holds_code,
    is_constant,
)

_CONTAINERS: dict[Value, type] = {kind: kind for kind in (list, tuple, set, frozenset, dict)} | {
    Outside(f"collections.{name}"): getattr(collections, name) for name in ("deque", "OrderedDict", "defaultdict")
}
_KEEP_THEIR_ARGUMENT = (
    r"functools\.(lru_)?cache|typing\.(final|override|runtime_checkable|overload)|functools\.total_ordering"
)
_ONLY_READ = r"builtins\.(len|print|repr|id|any|all|sum)|json\.dumps|atexit\.register|typing\..*"
_CONNECT = r"""(?x) urllib\.request\.urlopen | socket\.create_connection | (requests|httpx)\.(get|post|head|request)
    | http\.client\.\w+\(\)\.(request|connect)"""
_MAY_WRITE = r"""(?x) (shutil|subprocess|sqlite3|tempfile|zipfile|tarfile|logging)\..* | os\.\w+
    | \?\.(mkdir|touch|open|write_\w+|rename|replace)"""
_TEXT_METHODS = (
    r"(l|r)?strip|lower|upper|casefold|title|(starts|ends)with|remove(pre|suf)fix|replace|r?split|r?partition"
)
_PATH_FUNCTIONS = ("join", "dirname", "basename", "normpath")
_LAZY = "Connect only when a prompt is sent."


def call_library(run: Run, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if SPREAD not in keywords:
        if isinstance(callee, Method):
            found = _method(run, callee.receiver, str(callee.function), arguments, keywords)
        elif callee in _CONTAINERS:
            found = _container(run, _CONTAINERS[callee], arguments, keywords)
        else:
            name = f"builtins.{callee.__name__}" if isinstance(callee, type) else callee.name
            found = _reflection(run, name, arguments, keywords)
            found = _system(run, name, arguments, keywords) if found is MISSING else found
        if found is not MISSING:
            return found
    return _unmodelled(run, callee, [*arguments, *keywords.values()])


def _unmodelled(run: Run, callee: Value, given: list[Value]) -> Value:
    name = callee.name if isinstance(callee, Outside) else ""
    if isinstance(callee, type) and issubclass(callee, BaseException):
        return Outside(kind=callee)
    run.risks += 1
    if re.fullmatch(_ONLY_READ, name):
        return blurred(*given) if name.startswith(("typing", "atexit")) else DATA
    if re.fullmatch(_MAY_WRITE, name) and not re.fullmatch(r"os\.get\w+|logging\.getLogger", name):
        run.machine.is_disk_known = False
    given += [callee.receiver] if isinstance(callee, Method) else []
    for value in given:
        if re.search("__setattr__|parse_(known_)?args|update_wrapper", name):
            open_up(value)
        if isinstance(value, Box) and value.kind is not tuple:
            run.put(value, DATA, blurred(*given))
    if any(map(holds_code, given)):
        return run.lose_track()
    return Outside(f"{name}()") if name.startswith("http.client.") else DATA


def _container(run: Run, kind: type, arguments: list[Value], keywords: dict[str, Value]) -> Box:
    if issubclass(kind, dict):
        table = run.box(kind, {}, is_open=kind is collections.defaultdict)
        for source in (*arguments, run.box(dict, keywords)):
            update(run, table, source)
        return table
    items, more = run.elements(arguments[0]) if arguments else ([], MISSING)
    is_open = more is not MISSING or (bool(items) and kind not in (list, tuple))
    return run.box(kind, items if more is MISSING else [*items, more], is_open=is_open)


def _method(run: Run, receiver: Value, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(receiver, Function) and arguments and isinstance(arguments[0], Function):
        receiver.setter = arguments[0]
        return receiver
    if name == "<dataclass>":
        return make_data_class(run, arguments[0], receiver.items) if arguments else MISSING
    if isinstance(receiver, PurePosixPath):
        return _path_method(run, receiver, name, arguments, keywords)
    if isinstance(receiver, str):
        if not re.fullmatch(_TEXT_METHODS, name) or keywords or not all(map(is_constant, arguments)):
            return TEXT if name in ("join", "format") else DATA
        try:
            result = getattr(receiver, name)(*arguments)
        except (TypeError, ValueError):
            return DATA
        is_long = isinstance(result, str) and len(result) > 10_000
        return run.box(type(result), result) if isinstance(result, list | tuple) else TEXT if is_long else result
    if not isinstance(receiver, Box):
        return open_up(receiver) if isinstance(receiver, Instance) else MISSING
    is_exact, is_table = run.is_exact(receiver), issubclass(receiver.kind, dict)
    if name == "copy":
        return run.box(receiver.kind, dict(receiver.items), is_open=not is_exact)
    if name == "append" and arguments:
        return run.put(receiver, len(receiver.items) if receiver.kind is list else DATA, arguments[0])
    if is_table and name in ("keys", "values", "items"):
        pairs = receiver.items.items()
        views = {"keys": list(receiver.items), "values": list(receiver.items.values())}
        return run.box(
            tuple, views[name] if name in views else [run.box(tuple, p) for p in pairs], is_open=not is_exact
        )
    if is_table and name in ("get", "setdefault") and arguments:
        default, found = [*arguments, None][1], item_of(run, receiver, arguments[0])
        if name == "setdefault" and (found is MISSING or not is_exact or not is_constant(arguments[0])):
            run.put(receiver, arguments[0], default)
        is_known = is_exact and is_constant(arguments[0])
        return default if found is MISSING else found if is_known or not holds_code(default) else UNKNOWN
    if is_table and name == "update":
        for source in (*arguments, run.box(dict, keywords)):
            update(run, receiver, source)
        return None
    if name == "sort":
        receiver.is_open = True
        return None
    result = blurred(receiver, *arguments)
    run.put(receiver, DATA, result)
    return result


def _reflection(run: Run, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    first: Value = arguments[0] if arguments else MISSING
    match name.removeprefix("builtins."), arguments:
        case "property" | "staticmethod" | "classmethod" | "functools.cached_property" as role, [Function()]:
            first.role = role
            return first
        case "abc.abstractmethod", [Function()]:
            first.is_abstract = True
            return first
        case "dataclasses.dataclass", _:
            return (
                make_data_class(run, first, keywords) if arguments else Method(run.box(dict, keywords), "<dataclass>")
            )
        case "dataclasses.field", _:
            return field_of(keywords)
        case "functools.wraps", _:
            return Outside("functools.cache")  # Which also gives back its argument.
        case short, _ if re.fullmatch(_KEEP_THEIR_ARGUMENT, short):
            return first if isinstance(first, Function | Class) else UNKNOWN if holds_code(first) else Outside(name)
        case "typing.cast", [_, value]:
            return value
        case "getattr" | "hasattr" as asks, [holder, str(member), *default]:
            try:
                found = attribute(run, holder, member)
            except Failure as failure:
                if failure.kind is not AttributeError or not (default or asks == "hasattr"):
                    raise
                return default[0] if default else False
            return found if asks == "getattr" else DATA if isinstance(found, Outside) or found is UNKNOWN else True
        case "getattr" | "hasattr", _:
            return blurred(*arguments)
        case "setattr" | "object.__setattr__" as how, [holder, member, value]:
            return set_attribute(run, holder, member, value, is_direct=how != "setattr")
        case "?.__setattr__" | "?.__init__", _:
            return run.lose_track() if name == "?.__setattr__" or any(map(holds_code, arguments)) else None
        case "vars", [holder]:
            return open_up(holder)
        case "isinstance", [value, kinds]:
            return _is_instance(value, kinds)
        case "callable" | "bool" as test, [value]:
            verdict = (is_callable if test == "callable" else truth)(run, value)
            return DATA if verdict is None else verdict
        case "str" | "os.fspath", [value]:
            return text_of(value)
        case "type", [Instance()]:
            return first.kind
        case "object", []:
            return DATA
        case "len", [Box() as box] if run.is_exact(box) and box.kind is not set:
            return len(box.items)
        case "sorted", [value] if not any(map(holds_code, keywords.values())):
            return run.box(list, {DATA: blurred(value)}, is_open=True)
        case "importlib.import_module", [str(module), *rest]:
            package = keywords.get("package", [*rest, ""][0])
            return load(run, absolute(run, module, package)) if isinstance(package, str) else run.lose_track()
        case "importlib.import_module" | "__import__" | "eval" | "?.exec_module" | "runpy.run_path", _:
            return run.lose_track()
    return MISSING


def _is_instance(value: Value, kinds: Value) -> Value:
    listed = list(kinds.items.values()) if isinstance(kinds, Box) else [kinds]
    shadows = tuple(kind.shadow if isinstance(kind, Class) else kind for kind in listed)
    kind = class_of(value)
    if kind is None or issubclass(kind, Foreign) or not all(isinstance(shadow, type) for shadow in shadows):
        return DATA
    is_protocol = any(isinstance(each, Class) and each.node.decorator_list and each.fields is None for each in listed)
    return issubclass(kind, shadows) or (DATA if is_protocol else False)


def _system(run: Run, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if re.fullmatch(_CONNECT, name):
        run.fail(None, "it contacts a server, and the gate's model cannot be reached", _LAZY)
    paths = [PurePosixPath(each) for each in arguments if isinstance(each, str | PurePosixPath)]
    is_known = len(paths) == len(arguments)
    match name.removeprefix("builtins.").replace("pathlib.PurePath", "pathlib.Path"):
        case "input" | "getpass.getpass":
            run.fail(EOFError, "it asks for input, and the gate gives none", "Ask only in the interactive mode.")
        case "sys.exit" | "exit" | "quit":
            run.fail(SystemExit, "it ends the process", "Put off this check until the feature is used.", is_meant=True)
        case "os.getenv":
            return _method(run, run.environment, "get", [*arguments, *keywords.values()], {})
        case "importlib.metadata.version" if arguments and isinstance(arguments[0], str):
            if normalised(arguments[0]) not in run.machine.distributions and run.machine.knows_distributions():
                run.fail(
                    None, f"PackageNotFoundError: {arguments[0]} is not installed", "Keep the version in the code."
                )
        case "re.compile" if len(arguments) == 1 and isinstance(arguments[0], str) and not keywords:
            try:
                with warnings.catch_warnings(action="ignore"):
                    re.compile(arguments[0])
            except (re.error, OverflowError) as error:
                run.fail(None, f"re.error: {error}", "Correct the pattern.")
        case "os.getcwd":
            return ROOT
        case "pathlib.Path.cwd" | "pathlib.Path.home" as which:
            return PurePosixPath(ROOT if which.endswith("cwd") else HOME)
        case "pathlib.Path":
            if None in arguments:
                run.fail(TypeError, "Path() is given None", "Fall back on a default first.", is_meant=True)
            return PurePosixPath(*paths) if is_known else Outside(kind=PurePosixPath)
        case "open" | "os.makedirs" | "os.mkdir" as action if paths and arguments[0] in (paths[0], str(paths[0])):
            if action == "open":
                return _path_method(run, paths[0], "open", arguments[1:], keywords)
            return _path_method(run, paths[0], "mkdir", [], {"parents": action == "os.makedirs"})
        case "open":
            run.machine.is_disk_known = False
        case function if function.startswith("os.path."):
            return _os_path(run, function.removeprefix("os.path."), arguments, is_known=is_known)
    return MISSING


def _os_path(run: Run, name: str, arguments: list[Value], *, is_known: bool) -> Value:
    if arguments[:1] == [None]:
        run.fail(TypeError, f"os.path.{name}() is given None", "Fall back on a default first.", is_meant=True)
    if not is_known or not arguments:
        return DATA
    if name in _PATH_FUNCTIONS and (name == "join" or len(arguments) == 1):
        return getattr(posixpath, name)(*map(str, arguments))
    method = {"abspath": "resolve", "realpath": "resolve", "isfile": "is_file", "isdir": "is_dir"}.get(name, name)
    found = _path_method(run, PurePosixPath(arguments[0]), method, [], {})
    return str(found) if isinstance(found, PurePosixPath) else found


def _path_method(run: Run, path: PurePosixPath, name: str, given: list[Value], keywords: dict[str, Value]) -> Value:
    machine, whole = run.machine, posixpath.normpath(posixpath.join(ROOT, path))
    exists: Callable[[str], bool | None] = lambda place: machine.exists(place) if not run.epoch else None  # noqa: E731
    mode = keywords.get("mode", [*given, "r"][0]) if name == "open" else "r" if name.startswith("read_") else "w"
    match name:
        case "resolve" | "absolute":
            return PurePosixPath(whole)
        case "expanduser":
            return PurePosixPath(re.sub(r"^~(?=/|$)", HOME, str(path)))
        case "joinpath" if all(isinstance(part, str | PurePosixPath) for part in given):
            return path.joinpath(*given)
        case "exists" | "is_file" | "is_dir":
            is_there = exists(whole)
            return DATA if is_there is None or (is_there and name != "exists") else is_there
        case "open" | "read_text" | "read_bytes" | "write_text" | "write_bytes" | "touch" | "mkdir":
            reads = isinstance(mode, str) and "r" in mode
            needed = whole if reads else posixpath.dirname(whole)
            if exists(needed) is False and keywords.get("parents", False) is False and isinstance(mode, str):
                shown = needed.replace(f"{ROOT}/", "").replace(HOME, "~")
                run.fail(FileNotFoundError, f"{shown} does not exist on a clean machine", "Handle its absence.")
            if not reads:
                machine.files.setdefault(whole, False)
        case "rename" | "replace" | "symlink_to":
            machine.is_disk_known = False
    run.risks += 1
    return DATA
