"""What a walk makes of calls that leave the tree: effects, questions to the user, and doubts."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

from archscan.flow import calling, containers
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    CONTAINED,
    CONTENT,
    DERIVED,
    MODEL,
    OVERRIDE,
    PRESENT,
    REPLY,
    Call,
    Chosen,
    Closure,
    Data,
    Object,
    Value,
    derived,
    key_of,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.code import last_name
from archscan.flow.conditions import FALSE, TRUE
from archscan.flow.models import keys, methods, says
from archscan.flow.walk import Activation, Hold
from archscan.link.entities import Routine
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_WRITING_MODE = re.compile(r"[rbtU]*[wax+][rbt+s]*(?:[:|]\w*)?").fullmatch
_WRITING_FLAG = re.compile(r"O_(?:WRONLY|RDWR|CREATE?|APPEND|TRUNC)|WRITE|CREATE|APPEND").search
_QUESTION = re.compile(r"(?i)\[y/n|\(y/n|^\W*(?:allow|approve|proceed)\b.*\?").search
_HOSTED = re.compile(r"[\w-]+(?:\.[a-z]+)+/").match
_MOST_GUESSES = 6


def is_named_to_ask(name: str) -> bool:
    return says(name, "asking") and not says(name, "not_asking")


def only_reports(node: b.Call, call: Call) -> bool:
    """A call whose result is dropped, and that is named for showing or logging."""
    chain = b.chain(node.callee)
    if says(chain, "permission") or says(chain, "asking") or says(last_name(node.callee), "acting"):
        return False
    return says(last_name(node.callee), "drawing") or says(chain, "bookkeeping")


def outside(walker: Walker, callee: Data, receiver: Value, call: Call) -> Value:
    kinds, frame = calling.library_kinds(callee, call), call.frame
    assert type(frame) is Activation
    name = callee.key or callee.chain.rpartition(".")[2]
    receiver = receiver or (one(callee) if callee.origin & MODEL else {})  # A bound method that was passed on.
    if "exits" in kinds:
        frame.condition = FALSE
        return {}
    if callee.chain == "Promise":
        return _promise(walker, call, frame)
    if _asks(walker, kinds, callee, call):
        reply = ask(walker, call, f"asks the user with {name}", callee.chain + "()")
        call_back(walker, call, reply, every=True)
        return reply
    if "waits" in kinds and _awaits_user(walker, call.node):
        frame.has_waited = True
        return ask(walker, call, "waits for the user's answer")
    if "runs_argument" in kinds or (name in methods("runs_argument") and not kinds):
        if (result := _run_argument(walker, call)) is not None:
            return result
    if "requests" in kinds or (name in methods("sends") and frame.code.routine in walker.program.requesters):
        walker.selection.replied(frame)
        call_back(walker, call, unknown(MODEL))
        return unknown(MODEL)
    result = calling.result_of(callee, receiver, call)
    if not _acts(walker, kinds, name, receiver, call):
        if found := _judges_path(walker, kinds, receiver, call, result):
            return found
        if (
            not kinds
            and name.lower() in methods("asks")
            and callee.chain
            and _is_third_party(walker, callee.chain, call)
        ):
            return ask(walker, call, f"asks the user with {name}")
        if not kinds and (not callee.chain or is_named_to_ask(name)):
            return unresolved(walker, name, call, receiver) or result
        if not kinds:
            _doubt_library(walker, callee, name, call)
        if not kinds and Chosen in map(type, (a for given in call.given() for a in given)):
            return one(Data(origin_of(result) & ~MODEL | OVERRIDE, callee.chain + "()"))
    if "prepares_process" in kinds:
        return one(
            Data(origin_of(_command(walker, call)) | CONTENT | PRESENT, callee.chain + "()", key_of(*call.given()))
        )
    if "inspects" not in kinds:
        call_back(walker, call, one(Data(origin_of(result))))
    return result


def _asks(walker: Walker, kinds: frozenset[str], callee: Data, call: Call) -> bool:
    if "asks" in kinds:
        return True
    if "asks_on_stdin" not in kinds or callee.origin & (CONTENT | MODEL):
        return False
    return "stdin" in callee.chain.lower() or _awaits_user(walker, call.node) or not walker.hold


def ask(walker: Walker, call: Call, why: str, chain: str = "") -> Value:
    frame = walker.top
    assert frame
    if call.node.line < frame.start:
        return unknown()
    frame.has_asked = True
    walker.walk.questions.append(call.frame.code.routine.site(why, call.node.line))
    return one(Data(REPLY, chain))


def _awaits_user(walker: Walker, node: b.Node) -> bool:
    """Waiting is waiting for the user in permission code, or on something named for an approval."""
    nearest = [frame for frame in walker.stack() if frame.code.is_routine][:2]
    spelled = b.chain(node)
    return any(frame.is_about_permission for frame in nearest) or says(spelled, "permission") or says(spelled, "reply")


def awaited(walker: Walker, node: b.Await, value: Value, frame: Activation) -> Value:
    is_future = any(type(atom) is Data and atom.chain.endswith(("create_future()", "Future()")) for atom in value)
    is_held = type(node.value) is not b.Call and not any(type(atom) is Data and atom.origin & REPLY for atom in value)
    is_vague = is_held and all(type(atom) is Data or atom is None for atom in walker.force(value))
    if (is_future and not walker.hold) or ((is_future or is_vague) and _awaits_user(walker, node.value)):
        return ask(walker, Call(node, frame), "waits for the user's answer")
    return value


def sent_back(walker: Walker, node: b.Yield, frame: Activation) -> Value:
    """A generator that uses what its `yield` gives is asking whoever drives it."""
    return (
        ask(walker, Call(node, frame), "yields a question")
        if not walker.hold or _awaits_user(walker, node)
        else unknown()
    )


def _promise(walker: Walker, call: Call, frame: Activation) -> Value:
    settled = walker.container("list", call, dict)
    questions = len(walker.walk.questions)
    walker.apply(call.argument(0), call.with_arguments([settled, walker.container("list", call, dict)]))
    value = containers.elements(walker, settled, call)
    is_timer = any(last_name(part) == "setTimeout" for part in b.walk(call.node)) and list(value) == [None]
    if questions == len(walker.walk.questions) and not is_timer and _awaits_user(walker, call.node):
        return ask(walker, call, "waits for the user's answer")
    return value or unknown(REPLY * (questions < len(walker.walk.questions)))


def answered(walker: Walker, frame: Activation, result: Value) -> Value:
    """What a function that asks leaves open is the user's answer. A body that always agrees is left as it is."""
    assert frame.call
    if origin_of(result) & REPLY:
        return result
    is_named = is_named_to_ask(frame.code.routine.name) and frame.has_lost_call
    if not frame.has_asked and not is_named:
        return result
    result = walker.force(result)
    vague = {atom: c for atom, c in result.items() if type(atom) is Data and not atom.origin & (MODEL | PRESENT)}
    if not vague or any(map(walker.diagrams.may_guard, result.values())):
        return result
    reply = (
        unknown(REPLY)
        if frame.has_asked
        else ask(walker, frame.call, f"is taken to ask, by the name {frame.code.routine.name}")
    )
    return walker.union(
        {a: c for a, c in result.items() if a not in vague}, walker.guard(reply, walker.any_of(vague.values()))
    )


def call_back(walker: Walker, call: Call, given: Value, *, every: bool = False) -> None:
    """A library is taken to call the closures that it is given."""
    for value in call.given():
        functions = {a: c for a, c in value.items() if type(a) is Closure and (every or type(a.outer) is Activation)}
        settlers = {
            a: c for a, c in value.items() if every and type(a) is Object and a.shape == "list" and a.entries == {}
        }
        if functions or (settlers and call.frame.code.language.has_object_literals):
            happens = walker.decide(ANY, call) if not every else TRUE
            made = Call(b.Opaque(call.node.line), call.frame, [given] * (not functions), rest=given)
            frame = call.frame
            assert type(frame) is Activation
            before, raised = frame.condition, frame.raised
            walker.under(happens, frame, lambda: walker.apply(functions or settlers, made))  # noqa: B023
            frame.condition, frame.raised = before, raised


def _run_argument(walker: Walker, call: Call) -> Value | None:
    first = int(last_name(getattr(call.node, "callee", None)) == "run_in_executor")
    for position, given in ((first, call.argument(first)), (None, call.argument(-1, "target", "func"))):
        function = walker.force(given)
        if any(
            not isinstance(a, (*CONSTANTS, Data)) or (type(a) is Data and a.chain and a.chain[-1] != ")")
            for a in function
        ):
            made = calling.passed_on(walker, call, position)
            is_handler = walker.selection.holds_chosen(function) or any(
                walker.selection.is_chosen(r) for a in function for r in getattr(a, "receiver", ())
            )
            assert type(call.frame) is Activation
            with walker.holding(Hold.HANDLER if is_handler else Hold.HARNESS, call.frame, call.node.line):
                return walker.apply(
                    function, Call(b.Opaque(call.node.line), made.frame, made.arguments, made.keywords, made.rest)
                )
    return None


def _acts(walker: Walker, kinds: frozenset[str], name: str, receiver: Value, call: Call) -> bool:
    path = call.argument(0, *keys("path_arguments")) or call.rest
    if "process" in kinds or "starts_prepared" in kinds:
        about = _command(walker, call) if "process" in kinds else receiver
        walker.record("process", call, f"starts a process with {name}", about)
    elif "runs_code" in kinds:
        if not origin_of(receiver, *call.given()) & MODEL:
            return False
        walker.record("process", call, f"runs the model's text with {name}", one(derived([receiver, *call.given()])))
    elif "changes_receiver" in kinds or (
        name == "replace"
        and len(call.given()) == 2
        and call.frame.code.language.lazy_async
        and not strings(path)
        and not call.keywords
    ):
        walker.record(
            "file",
            call,
            f"changes a file with {name}",
            walker.union(receiver, path if name in methods("moves") else {}),
        )
    elif "changes_path" in kinds or ("saves_to_path" in kinds and path):
        walker.record("file", call, f"changes a file with {name}", path)
    elif "changes_paths" in kinds:
        walker.record("file", call, f"changes a file with {name}", walker.union(path, call.argument(1, "dst", "path")))
    elif "opens" in kinds or "opens_receiver" in kinds:
        is_method = "opens_receiver" in kinds
        writes = _is_for_writing(walker, call, 0 if is_method else 1)
        why = f"{'changes' if writes else 'reads'} a file with {name}"
        walker.record("file" if writes else "read", call, why, receiver if is_method else path)
    elif "makes_folder" in kinds:
        walker.record("folder", call, f"makes a folder with {name}", path if call.arguments else receiver)
    elif "reads" in kinds:
        about = receiver if origin_of(receiver) & ARGUMENT else path
        if origin_of(about) & ARGUMENT:
            walker.record("read", call, f"reads with {name}", about)
    else:
        return False
    return True


def _is_for_writing(walker: Walker, call: Call, position: int) -> bool:
    if True in call.keywords.get("inplace", {}):
        return True
    mode = walker.force(call.argument(position, "mode", "flags", "flag"))
    if any(map(_WRITING_MODE, strings(mode))) or any(_WRITING_FLAG(last_name(part)) for part in b.walk(call.node)):
        return True
    names = (part for statement in call.frame.code.body.statements for part in b.walk(statement))
    is_vague = any(type(atom) is Data and "RDONLY" not in atom.chain for atom in mode)
    return is_vague and (
        bool(origin_of(mode) & ARGUMENT and not origin_of(mode) & DERIVED)
        or any(_WRITING_FLAG(last_name(n)) for n in names)
    )


def _command(walker: Walker, call: Call) -> Value:
    """What of a command line decides the program that runs. The model's arguments to a fixed program do not."""
    words: list[Value] = []
    for given in (*call.arguments, *(call.keywords.get(key, {}) for key in ("args", "cmd", "command")), call.rest):
        lists = [atom for atom in given if type(atom) is Object and atom.shape == "list"]
        words += [word for atom in lists for word in walker.entries(atom).values()]
        words += [rest] if (rest := {a: c for a, c in given.items() if type(a) is not Object}) else []
    words = [
        word for word in words if not any(type(atom) is Data and atom.chain.startswith("context") for atom in word)
    ]
    fixed = {text.rpartition("/")[2].lower() for word in words for text in strings(word)}
    is_interpreted = not fixed.isdisjoint(keys("interpreters")) or any(
        type(a) is Data and a.chain == "sys.executable" for w in words[:1] for a in w
    )
    chosen = [word for word in (words if is_interpreted else words[:1]) if origin_of(word) & MODEL]
    return chosen[0] if chosen else {}


def _judges_path(walker: Walker, kinds: frozenset[str], receiver: Value, call: Call, result: Value) -> Value | None:
    origin, key = origin_of(result), key_of(result)
    if not origin & ARGUMENT:
        return None
    if "resolves_links" in kinds:
        walker.walk.resolvers.setdefault(key, call.frame.code.routine.site("resolves the path", call.node.line))
    is_rooted = (
        not all(isinstance(atom, str) and atom != ".." and not atom.startswith("../") for atom in call.arguments[-1])
        if call.arguments
        else False
    )
    if "tests_containment" in kinds or ("tests_prefix" in kinds and is_rooted and says(key, "path")):
        return one(Data(origin | CONTAINED, "", key))
    if "requires_containment" in kinds:
        frame, logic = call.frame, walker.diagrams
        assert type(frame) is Activation
        inside = walker.decide(Data(CONTAINED, "", key), call)
        frame.raised = walker.union(
            frame.raised, {Data(0, "ValueError"): logic.both(frame.condition, logic.negate(inside))}
        )
        frame.condition = logic.both(frame.condition, inside)
    return None


def _is_third_party(walker: Walker, chain: str, call: Call) -> bool:
    """What the standard libraries do is listed in full, so any other call of theirs is harmless."""
    package, family = re.split(r"[.(\[]", chain)[0], call.frame.code.language.family
    if family == "go":
        return _HOSTED(chain) is not None
    return walker.program.imports_package(package) and not (family == "python" and package in sys.stdlib_module_names)


def _doubt_library(walker: Walker, callee: Data, name: str, call: Call) -> None:
    if not _is_third_party(walker, callee.chain, call):
        return
    for frame in list(walker.stack())[:2]:
        frame.has_lost_call = True
    if not origin_of(*call.given()) & ARGUMENT:
        return
    if not says(name, "reading") and not (name[:1].isupper() and call.frame.code.language.family != "go"):
        walker.record("doubt", call, f"gives the model's text to {callee.chain}, whose effect is not known")


def unimplemented(walker: Walker, routine: Routine, call: Call) -> Value:
    """A call that ends in an abstract method, or in one that is left empty."""
    if not routine.owner or not walker.program.is_abstract(routine.owner):
        return one(None)
    if is_named_to_ask(routine.name):
        return ask(walker, call, f"is taken to ask, by the name {routine.name}")
    if not says(routine.name, "reporting"):
        walker.record("doubt", call, f"calls {routine.name}, of which no implementation was found")
    return unknown()


def unresolved(walker: Walker, name: str, call: Call, receiver: Value | None = None) -> Value:
    """A call of something that could not be followed. Gives nothing where there is nothing to say of its result."""
    frame = walker.top
    assert frame
    spelled = b.chain(getattr(call.node, "callee", call.node))
    texts = (p.value for p in b.walk(call.node) if type(p) is b.Const and isinstance(p.value, str))
    is_reply = bool(receiver) and bool(origin_of(receiver or {}) & (REPLY | MODEL))
    if not is_reply and name not in methods("common"):
        is_callback = frame.is_about_permission and says(name, "callback") and not says(name, "drawing")
        if is_named_to_ask(name) or is_callback or any(map(_QUESTION, texts)):
            return ask(walker, call, f"is taken to ask, by the name {name}")
    if name in methods("common") and receiver:
        return {}
    rivals = [m for m in walker.program.symbols.methods_named.get(name, ()) if m.path not in walker.program.set_aside]
    frame.has_lost_call |= not is_reply
    if not walker.hold:
        if is_reply and (kinds := [m.owner for m in rivals if m.owner and says(m.owner.name, "call")]):
            return walker.call_method(one(Data(origin_of(receiver or {}), kind=kinds[0])), name, call)
        if says(spelled, "permission") and walker.selection.is_given(call):
            walker.walk.unfollowed.append(call.frame.code.routine.site(f"calls {spelled}", call.node.line))
    if rivals and len(rivals) <= _MOST_GUESSES and not is_reply and (walker.hold or walker.selection.is_given(call)):
        return _guess(walker, name, [m for m in rivals if m.owner], call)
    if (
        (rivals and not is_reply)
        or (not receiver and not says(spelled, "reporting"))
        or (says(name, "acting") and origin_of(*call.given()) & ARGUMENT)
    ):
        walker.record("doubt", call, f"calls {spelled}, which could not be followed")
    if Chosen in map(type, (atom for given in call.given() for atom in given)):
        return one(Data(OVERRIDE))
    return {}


def _guess(walker: Walker, name: str, rivals: list, call: Call) -> Value:  # type: ignore[type-arg]
    """Follows the tree's methods of that name. Unless there is one family of them, what they do is only a doubt."""
    heap, events = walker.solver.heap, walker.walk.events
    first = len(events)
    receivers = walker.union(*[heap.instances(method.owner) for method in rivals])
    receivers = {a: c for a, c in receivers.items() if type(a) is Object and a.kind and a.kind.method(name)}
    if not receivers or any(f.code.routine in rivals for f in walker.stack()):
        return {}
    result = walker.call_method(walker.selection.narrowed(walker, receivers, name, call), name, call)
    if len({method.owner.lineage()[-1] for method in rivals}) > 1 and any(
        e.kind in ("process", "file") for e in events[first:]
    ):
        del events[first:]
        walker.record("doubt", call, f"calls {name} on something that could not be followed")
    return result
