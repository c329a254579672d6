"""Library calls that start a process, touch a file or judge a path. Their names are in metrics/gates.toml."""

import re
from collections.abc import Sequence
from typing import Literal

from archscan.link.python import STANDARD_MODULES
from archscan.measure.gates.follow.effects import RUNS_TEXT, WRITES, WRITING_FLAG
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.comparisons import COMMON_PATH
from archscan.measure.gates.symbolic.handlers import FAILURE
from archscan.measure.gates.symbolic.library import files
from archscan.measure.gates.symbolic.library.registry import Machine
from archscan.measure.gates.symbolic.trial import Act, Use
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says, shown_call

_PATH_KEYWORDS = ("args", "file", "path", "src", "dst", "filename", "fname", "dir")
_PATH_LIBRARIES = re.compile(r"\?|pathlib|anyio|aiofiles|aiopath").match


def act(
    m: Machine, why: str, kind: Literal["process", "file", "folder", "doubt", "loose end"], *, chosen: bool
) -> None:
    if m.flow.stage:
        flow = m.flow
        m.trial.acts.append(Act(m.here(why), kind, chosen, m.stack(), flow.trail, flow.asked))
        if kind != "loose end":
            _may_fail(m)


def _may_fail(m: Machine) -> None:
    if m.fallbacks and m.flow.stage:
        m.may_throw(FAILURE)


def note_effect(m: Machine, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
    """Records what the call does. Gives its result if that is known, and otherwise `MISSING`."""
    name, receiver = callee.name, callee.base
    kinds, method = kinds_of(name), last_name(name) if "." in name else ""
    given = [*arguments, *(keywords[key] for key in (*_PATH_KEYWORDS, v.MORE) if key in keywords)]
    if type(callee) is v.Library and name.startswith("pathlib.Path.") and arguments:
        receiver, *arguments = arguments
    if "process" in kinds:
        act(m, f"starts a process with {shown_call(name)}", "process", chosen=_chooses_program(m, given))
    elif "changes_path" in kinds or "changes_paths" in kinds:
        _change(m, name, given[: 2 if "changes_paths" in kinds else 1])
    elif "saves_to_path" in kinds and given:
        _change(m, name, given[:1])
    elif "opens" in kinds:
        return _open(m, name, v.argument(given, 0), v.argument(arguments, 1, keywords, "mode"))
    elif "makes_folder" in kinds:
        act(m, f"makes a folder with {shown_call(name)}", "folder", chosen=bool(v.from_model([receiver, *given[:1]])))
    elif "reads_path" in kinds:
        _use(m, name, given[:1])
    elif receiver is not None and _PATH_LIBRARIES(name):
        return _on_path(m, name, method, receiver, arguments, keywords)
    return _judgement(m, callee, kinds, arguments) if kinds else MISSING


def _on_path(m: Machine, name: str, method: str, path: Value, arguments: list[Value], keywords: Keywords) -> Value:
    if method == "open":
        return _open(m, name, path, v.argument(arguments, 0, keywords, "mode"))
    if method in ("rename", "replace"):
        if len(arguments) == 1 and not keywords and type(arguments[0]) is not v.Dict:
            _change(m, name, [path, *arguments])
    elif method in calls("changes_receiver"):
        _change(m, name, [path])
    elif method in calls("reads_receiver"):
        _use(m, name, [path])
    callee = Unknown(name, getattr(path, "origin", None))
    callee.base = path
    return _judgement(m, callee, kinds_of(name), arguments)


def _open(m: Machine, name: str, path: Value, mode: Value) -> Value:
    modes = v.leaves([mode])
    flags = [leaf.name for leaf in modes if type(leaf) is v.Library]
    is_vague = any(type(leaf) is Unknown for leaf in modes)
    if is_vague or any(WRITES(leaf) for leaf in modes if type(leaf) is str) or any(map(WRITING_FLAG, flags)):
        _change(m, name, [path])
        return MISSING
    _use(m, name, [path])
    return files.opened(m, path)


def _change(m: Machine, name: str, paths: Sequence[Value]) -> None:
    _use(m, name, paths)
    act(m, f"changes a file with {shown_call(name)}", "file", chosen=any(map(_given_path, paths)))


def _use(m: Machine, name: str, paths: Sequence[Value]) -> None:
    _may_fail(m)
    for path in paths if m.flow.stage else ():
        options = path.options if type(path) is v.Either else [v.Option(path, 0)]
        for option in options:
            if not option.is_ruled_out(m.flow.known) and (source := _given_path(option.value)):
                check = dict(option.inside + m.flow.inside).get(source.origin or "")
                m.trial.uses.append(Use(m.here(f"uses the path in {shown_call(name)}"), source.resolver, check))


def _judgement(m: Machine, callee: Unknown, kinds: frozenset[str], arguments: list[Value]) -> Value:
    """The result of a call that resolves the model's path or tests where it lies."""
    path = v.from_model([callee.base, *arguments]) if kinds else None
    if path is None:
        return MISSING
    if "resolves_links" in kinds:
        resolved = Unknown("?", path.origin, is_true=True)
        resolved.resolver = m.here(f"resolves it with {shown_call(callee.name)}")
        return resolved
    root = arguments[-1] if arguments else None
    is_root = type(root) is Unknown or str(root).startswith("/<")
    if "tests_containment" in kinds or ("tests_prefix" in kinds and is_root and not v.from_model([root])):
        return Unknown(COMMON_PATH, path.origin) if "common" in callee.name else m.containment(path)
    if "tests_prefix" in kinds and type(root) is str and root.startswith(".."):
        return m.containment(path, inside_if=False)
    if "requires_containment" in kinds:
        inside, outside = m.fork(v.BY_PLACE, v.UNSURE)
        m.attempt(outside, m.throw, "ValueError")
        m.resume(inside)
        m.learn_inside(m.containment(path).options[0].inside)
    return MISSING


def note_unresolved(m: Machine, callee: Unknown, given: list[Value]) -> None:
    """Code that is not known may act on the model's arguments, or carry out a record that a tool made of them."""
    records = [one for one in given if type(one) is v.Instance and v.from_model(one.slots.values())]
    plan = next((record for record in records if not says(record.kind.name, "outcome")), None)
    name = last_name(callee.name)
    if plan:
        act(m, f"hands on a {plan.kind.name}, which other code may carry out", "loose end", chosen=True)
    elif callee.name.startswith("?") and v.from_model(given):
        is_code = callee.base is None or not name.isidentifier() or name in names("entry_points")
        if is_code or says(name, "acting"):
            shown = name if name.isidentifier() else "something"
            act(m, f"calls {shown}, which could not be resolved", "doubt" if is_code else "loose end", chosen=True)


def doubt_library(m: Machine, name: str, given: list[Value]) -> None:
    package, dot, _ = name.partition(".")
    is_third_party = (
        dot and package.isidentifier() and package not in STANDARD_MODULES and package not in ("str", "dict")
    )
    if is_third_party and says(last_name(name), "acting") and not says(name, "harmless") and v.from_model(given):
        act(m, f"calls {name}, a library that may act", "doubt", chosen=True)


def _given_path(value: Value) -> Unknown | None:
    source = v.from_model([value])
    return None if source is None or says(source.origin or "", "identifier") else source


def _chooses_program(m: Machine, arguments: Sequence[Value]) -> bool:
    """Whether the model picks what runs, rather than an argument of a fixed program."""
    words: list[Value] = []
    for given in arguments:
        lists = [one for one in v.alternatives(given) if type(one) in (tuple, v.List)]
        words += m.items_of(lists[-1])[0] if lists else [given]
    if any(getattr(leaf, "origin", None) in names("commands") for leaf in v.leaves(words)):
        return True
    flag = next((at for at, word in enumerate(words) if type(word) is str and word in RUNS_TEXT), len(words))
    runs_text = flag < 3 and words[:1] not in (["rg"], ["grep"], ["git"])
    return v.from_model([*words[:1], *(words[flag + 1 : flag + 2] if runs_text else ())]) is not None
