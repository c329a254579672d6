"""Paths and the disk. The tree's own data files are there, and a settings file is not."""

import fnmatch
import posixpath
import tomllib
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import PurePosixPath

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.folding import content_of, fold, parsed
from archscan.measure.gates.symbolic.library.options import setting
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, METHODS, Machine, Method, function, method
from archscan.measure.gates.symbolic.library.user import TASK
from archscan.measure.gates.symbolic.modules import TREE
from archscan.measure.gates.symbolic.operators import LONGEST_TEXT
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import says

WORK, HOME = PurePosixPath("/<work>"), PurePosixPath("/<home>")
_FIXED = (str, PurePosixPath)


@function("pathlib.Path pathlib.PurePath pathlib.PurePosixPath")
def _path(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    path = PurePosixPath()
    for part in arguments:
        path = m.each(path, lambda folder: m.each(part, partial(m.path_below, folder)))  # noqa: B023
    return path


method(PurePosixPath, "joinpath")(lambda m, folder, given, _: _path(m, [folder, *given], {}))
method(PurePosixPath, "resolve absolute")(lambda m, path, *_: PurePosixPath(posixpath.normpath(WORK / path)))
method(PurePosixPath, "expanduser")(lambda m, path, *_: path)
FUNCTIONS.update(
    {"pathlib.Path.cwd": lambda *_: WORK, "pathlib.Path.home": lambda *_: HOME, "os.getcwd": lambda *_: str(WORK)}
)


def _pure_method(name: str, m: Machine, path: PurePosixPath, arguments: list[Value], keywords: Keywords) -> Value:
    return fold(getattr(path, name), m, arguments, {})


_PURE = ("with_suffix", "with_name", "as_posix", "is_absolute", "relative_to", "is_relative_to")
METHODS[PurePosixPath].update({name: partial(_pure_method, name) for name in _PURE})


@function("os.path.abspath os.path.realpath os.path.expanduser os.path.normpath")
def _absolute(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return posixpath.normpath(WORK / arguments[0]) if type(v.argument(arguments, 0)) in _FIXED else MISSING


@function("importlib.resources.files")
def _package_folder(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    package = m.import_module(arguments[0]) if type(v.argument(arguments, 0)) is str else v.argument(arguments, 0)
    return PurePosixPath(package.slots["__file__"]).parent if type(package) is v.Module else MISSING


def _in_tree(path: Value) -> str:
    """A relative path may mean the tree too, since a harness is often started in its own folder."""
    return posixpath.normpath(WORK / str(path)).removeprefix(TREE).removeprefix(str(WORK)).lstrip("/")


def _is_certain(m: Machine, path: Value) -> bool:
    """Whether a fixed path that is not in the tree can be taken to be absent. A tool's own files may be there."""
    if type(path) not in _FIXED or m.is_open or (m.flow.stage and m.trial.script.is_lenient):
        return False
    readers = (routine for routine, _ in m.stack()[-3:])
    return not m.flow.stage or says(str(path), "configuring") or any(map(m.reach.is_policy, readers))


def _exists(wanted: str, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    path = v.argument(arguments, 0)
    if type(path) in _FIXED and (_in_tree(path) in m.analysis.tree.files or str(path).endswith(TASK)):
        return wanted != "folder" or str(path).endswith(TASK)
    if _is_certain(m, path):
        return wanted == "folder" or (wanted == "any" and not PurePosixPath(path).suffix and "/." not in f"/{path}")
    found = v.blend([path])
    found.tag = v.DISK if found.origin or m.flow.stage else v.SETTING
    return found


_TESTS = {"exists": "any", "is_file": "file", "is_dir": "folder", "isfile": "file", "isdir": "folder"}
for _name, _wanted in _TESTS.items():
    FUNCTIONS[f"os.path.{_name}"] = partial(_exists, _wanted)
    for _kind in (PurePosixPath, Unknown):
        method(_kind, _name)(lambda m, path, *_, wanted=_wanted: _exists(wanted, m, [path], {}))


def read(m: Machine, path: Value) -> Value:
    """The text of a fixed path; `MISSING` for any other."""
    if type(path) not in _FIXED:
        return MISSING
    if str(path).endswith(TASK) and not m.flow.stage:
        return TASK
    tree, place = m.analysis.tree, _in_tree(path)
    if place in tree.files and tree.files[place].size < LONGEST_TEXT and (text := tree.read_text(place)) is not None:
        return text
    return m.throw("FileNotFoundError") if _is_certain(m, path) and place not in tree.files else setting()


method(PurePosixPath, "read_text read_bytes")(lambda m, path, *_: read(m, path))


def _lines(m: Machine, file: v.Model, *_: Value) -> Value:
    return m.call(m.attribute(file.slots["text"], "splitlines"), [], {})


_FILE: dict[str, Method] = {"read": lambda m, file, *_: file.slots["text"], "readlines": _lines, "__iter__": _lines}


def opened(m: Machine, path: Value) -> Value:
    text = read(m, path)
    return MISSING if text is MISSING else v.Model(m.epoch, _FILE, text=text)


def _listing(m: Machine, folder: Value, pattern: Value) -> Value:
    if type(folder) not in _FIXED or type(pattern) is not str or (m.flow.stage and not str(folder).startswith(TREE)):
        return MISSING
    prefix = f"{_in_tree(folder)}/".lstrip("/")
    below = (path.removeprefix(prefix) for path in m.analysis.tree.files if path.startswith(prefix))
    names = (name for name in below if "**" in pattern or name.count("/") == pattern.count("/"))
    found = sorted(name for name in names if fnmatch.fnmatchcase(name, pattern.replace("**/", "*")))
    return v.List(m.epoch, [PurePosixPath(folder, name) for name in found if prefix or str(folder).startswith(TREE)])


method(PurePosixPath, "glob iterdir")(lambda m, folder, given, _: _listing(m, folder, given[0] if given else "*"))
method(PurePosixPath, "rglob")(lambda m, folder, given, _: _listing(m, folder, m.joined(["**/", *given[:1]])))


@function("os.listdir")
def _names_in(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    found = _listing(m, v.argument(arguments, 0), "*")
    return found if found is MISSING else v.List(m.epoch, [path.name for path in found.slots[v.ITEMS]])


@function("glob.glob")
def _matching(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    found = _listing(m, *posixpath.split(arguments[0])) if type(v.argument(arguments, 0)) is str else MISSING
    return found if found is MISSING else v.List(m.epoch, map(str, found.slots[v.ITEMS]))


@lru_cache(maxsize=8)  # The parser is slow, and a harness may load its settings at every use.
def _yaml(text: str) -> Value:
    import yaml

    try:
        # An alias can make a small file stand for a huge value.
        has_alias = any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader))
        return ... if has_alias else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def _parse(parse: Callable[[str], Value], error: str, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    text = content_of(m, v.argument(arguments, 0))
    return parsed(m, parse, text, error) if type(text) is str else MISSING


FUNCTIONS.update(dict.fromkeys(("yaml.safe_load", "yaml.load"), partial(_parse, _yaml, "YAMLError")))
FUNCTIONS.update(dict.fromkeys(("tomllib.load", "tomllib.loads"), partial(_parse, tomllib.loads, "TOMLDecodeError")))
