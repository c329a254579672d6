"""What a walk makes of calls that leave the tree: effects, tests of paths, and doubts."""

from __future__ import annotations

import re
import sys
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from archscan.flow import calling, idioms, members, questions, tags
from archscan.flow.atoms import (
    ARGUMENT,
    CONSTANTS,
    CONTAINED,
    CONTENT,
    DERIVED,
    MODEL,
    NAMED,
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
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import FALSE, TRUE
from archscan.flow.models import is_named_to_ask, keys, methods, says
from archscan.flow.walk import Activation, Hold
from archscan.link.entities import Routine
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_WRITING_MODE = re.compile(r"[rbtU]*[wax+][rbt+s]*(?:[:|]\w*)?").fullmatch
_WRITING_FLAG = re.compile(r"O_(?:WRONLY|RDWR|CREATE?|APPEND|TRUNC)|WRITE|CREATE|APPEND").search
_HOSTED = re.compile(r"[\w-]+(?:\.[a-z]+)+/").match
_MOST_GUESSES = 6


def outside(walker: Walker, callee: Data, receiver: Value, call: Call) -> Value:
    kinds, frame = calling.library_kinds(callee, call), call.frame
    assert type(frame) is Activation
    name = callee.chain.rpartition(".")[2] or callee.key or last_name(getattr(call.node, "callee", None))
    receiver = receiver or (one(callee) if callee.origin & MODEL else {})  # A bound method that was passed on.
    if "exits" in kinds:
        frame.condition = FALSE
        return {}
    if walker.selection.reads_tags and (found := tags.patterns(walker, callee, receiver, call)) is not None:
        return found
    if callee.chain == "Promise":
        return questions.promised(walker, call)
    is_sent = frame.code.routine in walker.program.requesters and (
        name in methods("sends") or idioms.sends_messages(call.node)
    )
    if "requests" in kinds or (is_sent and not any(Chosen in map(type, given) for given in call.given())):
        return request(walker, call)
    if (reply := questions.by_library(walker, kinds, callee, name, call)) is not None:
        return reply
    is_runner = "runs_argument" in kinds or (name in methods("runs_argument") and kinds <= {"harmless"})
    if is_runner and (ran := _run_argument(walker, name, call)) is not None:
        return ran
    if name in methods("hands_off") and any(
        getattr(a, "kind", None) and walker.selection.is_chosen(a) for a in call.argument(0)
    ):
        with walker.holding(Hold.HANDLER, frame, call.node.line):
            walker.recorder.record("doubt", call, f"leaves the tool's work to {name}, which could not be followed")
    if (handler := walker.lookups.namesake(callee, kinds, call)) is not None:
        with walker.holding(Hold.HANDLER, frame, call.node.line):
            return walker.apply(handler, call)
    owners = (rival.owner for rival in walker.program.symbols.methods_named.get(name, ()) if rival.owner)
    if not kinds and (named := walker.solver.heap.by_holders_name(receiver, owners)):
        return walker.call_method(named, name, call)
    result = calling.result_of(callee, receiver, call)
    if "prepares_process" in kinds:
        origin = origin_of(_command(walker, call)) | CONTENT | PRESENT
        return one(Data(origin, callee.chain + "()", key_of(*call.given())))
    if not _acts(walker, kinds, name, receiver, call):
        if kinds:
            result = _judges_path(walker, kinds, call, result) or result
        elif callee.chain and not is_named_to_ask(name):
            result = _unlisted(walker, callee, name, call) or result
        elif callee.origin != OVERRIDE or is_named_to_ask(name):  # Otherwise it is a hook that the user may add.
            result = _unresolved(walker, name, receiver, call) or result
    if "inspects" not in kinds and name not in methods("changes"):
        questions.call_back(walker, call, unknown(origin_of(result)))
    return result


def request(walker: Walker, call: Call, client: Code | None = None) -> Value:
    """A request to a model, by a library or by a function of the tree."""
    assert walker.top
    if not walker.selection.has_call:  # What the user answered so far was about something else.
        walker.selection.dependence += 1
        walker.walk.questions.clear()
        for frame in walker.stack():
            frame.condition = TRUE if walker.diagrams.may_guard(frame.condition) else frame.condition
    walker.walk.asks_model |= bool(walker.hold)
    walker.selection.dependence += bool(walker.hold)
    walker.selection.replied(walker.top)
    given = dict(zip((p.name for p in client.body.parameters), call.arguments, strict=False)) if client else {}
    if tools := (given | call.keywords).get("tools"):
        walker.selection.offered(tools, call)
    questions.call_back(walker, call, unknown(MODEL), every=client is not None)
    return unknown(MODEL)


def _run_argument(walker: Walker, name: str, call: Call) -> Value | None:
    """What a thread or an executor gives. None if it is given no function."""
    first, selection = int(name == "run_in_executor"), walker.selection
    for position, given in ((first, call.argument(first)), (None, call.argument(-1, "target", "func"))):
        function = walker.force(given)
        if all(isinstance(a, CONSTANTS) or (type(a) is Data and a.chain[-1:] in ("", ")")) for a in function):
            continue
        made = replace(calling.passed_on(walker, call, position), node=b.Opaque(call.node.line))
        owners = (owner for atom in function for owner in (atom, *getattr(atom, "receiver", ())))
        names = (atom.code.routine.name for atom in function if type(atom) is Closure and atom.receiver)
        is_handler = any(map(selection.is_chosen, owners)) and all(says(name, "running") for name in names)
        assert type(call.frame) is Activation
        with walker.holding(Hold.HANDLER if is_handler else Hold.HARNESS, call.frame, call.node.line):
            return walker.apply(function, made)
    return None


def _acts(walker: Walker, kinds: frozenset[str], name: str, receiver: Value, call: Call) -> bool:
    path = call.argument(0, *keys("path_arguments")) or call.rest
    changes = partial(walker.recorder.record, "file", call, f"changes a file with {name}")
    # Python's `str.replace` takes two arguments, and a path's one.
    moves = name == "replace" and len(call.given()) == 2 and call.frame.code.language.has_unbound_methods
    if "process" in kinds or "starts_prepared" in kinds:
        about = _command(walker, call) if "process" in kinds else receiver
        walker.recorder.record("process", call, f"starts a process with {name}", about)
    elif "runs_code" in kinds and (origin_of(receiver, *call.given()) & MODEL or _is_tools_field(walker, call)):
        walker.recorder.record(
            "process", call, f"runs the model's text with {name}", one(derived([receiver, *call.given()]))
        )
    elif "changes_receiver" in kinds or (moves and call.arguments and not strings(path)):
        changes(walker.union(receiver, path if name in methods("moves") else {}))
    elif "changes_path" in kinds or ("saves_to_path" in kinds and path and not _is_buffer(walker.force(path))):
        changes(path)
    elif "changes_paths" in kinds:
        changes(path)
        changes(call.argument(1, "dst", "path"))
    elif "opens" in kinds or "opens_receiver" in kinds:
        about = path if "opens" in kinds else receiver
        if _is_for_writing(walker, call, int("opens" in kinds)):
            changes(about)
        elif origin_of(about) & ARGUMENT:
            walker.recorder.record("read", call, f"reads a file with {name}", about)
    elif "makes_folder" in kinds:
        walker.recorder.record("folder", call, f"makes a folder with {name}", path if call.arguments else receiver)
    elif "runs_query" in kinds and origin_of(receiver) & origin_of(path) & ARGUMENT:
        walker.recorder.record("file", call, f"changes a database with {name}", receiver)
    elif "reads" in kinds and origin_of(receiver, path) & ARGUMENT:
        walker.recorder.record("read", call, f"reads with {name}", receiver if origin_of(receiver) & ARGUMENT else path)
    else:
        return False
    return True


def _is_tools_field(walker: Walker, call: Call) -> bool:
    """A tool's class may be made from the arguments by a way that was lost."""
    given = next(iter(getattr(call.node, "arguments", ())), None)
    is_field = type(given) is b.Attribute and last_name(given.base) == call.frame.code.receiver
    return is_field and walker.hold == Hold.HANDLER and Data in map(type, walker.force(call.argument(0)))


def _is_buffer(target: Value) -> bool:
    return all(type(atom) is Data and atom.chain.endswith(("BytesIO()", "StringIO()")) for atom in target)


def _is_for_writing(walker: Walker, call: Call, position: int) -> bool:
    mode = walker.force(call.argument(position, "mode", "flags", "flag"))
    if True in call.keywords.get("inplace", {}) or any(map(_WRITING_MODE, strings(mode))):
        return True
    if origin_of(mode) & (ARGUMENT | DERIVED) == ARGUMENT:
        return True
    # Flags are often gathered in a variable first.
    is_vague = any(type(atom) is Data and "RDONLY" not in atom.chain for atom in mode)
    parts = b.walk(call.frame.code.body.statements if is_vague else call.node)
    return any(_WRITING_FLAG(last_name(part)) for part in parts)


def _command(walker: Walker, call: Call) -> Value:
    """What of a command line decides the program that runs. The model's arguments to a fixed program do not."""
    words: list[Value] = []
    for given in (*call.arguments, *(call.keywords.get(key, {}) for key in ("args", "cmd", "command")), call.rest):
        lists = [atom for atom in given if type(atom) is Object and atom.shape == "list"]
        words += [word for atom in lists for word in walker.entries(atom).values()]
        words += filter(None, [{atom: c for atom, c in given.items() if type(atom) is not Object}])
    words = words[last_name(getattr(call.node, "callee", None)) == "CommandContext" :]
    texts = (text for word in words for text in strings(word))
    fixed = {text if len(text) == 2 and text[0] == "-" else text.rpartition("/")[2].lower() for text in texts}
    fixed |= {"/c"} & {text.lower() for word in words for text in strings(word)}
    fixed |= {atom.chain for word in words[:1] for atom in word if type(atom) is Data}
    deciding = words[:1] if fixed.isdisjoint(keys("interpreters")) else words
    return next((word for word in deciding if origin_of(word) & MODEL), {})


def _judges_path(walker: Walker, kinds: frozenset[str], call: Call, result: Value) -> Value | None:
    origin, key, frame, logic = origin_of(result), key_of(result), call.frame, walker.diagrams
    assert type(frame) is Activation
    if not origin & ARGUMENT:
        return None
    if "resolves_links" in kinds:
        walker.note_resolver(key, frame.code.routine.site("resolves the path", call.node.line))
    prefixes = call.arguments[-1] if call.arguments else {}
    is_against_root = any(not isinstance(atom, str) or atom.startswith("..") for atom in prefixes)
    if "tests_containment" in kinds or ("tests_prefix" in kinds and is_against_root and says(key, "path")):
        return one(Data(origin | CONTAINED, "", key))
    if "requires_containment" in kinds:
        inside = walker.decide(Data(CONTAINED, "", key), call)
        outside: Value = {Data(0, "ValueError"): logic.both(frame.condition, logic.negate(inside))}
        frame.raised, frame.condition = walker.union(frame.raised, outside), logic.both(frame.condition, inside)
    return None


def _is_third_party(walker: Walker, chain: str, call: Call) -> bool:
    """What the standard libraries do is listed in full, so any other call of theirs is harmless."""
    package, family = re.split(r"[.(\[]", chain)[0], call.frame.code.language.family
    if family == "go":
        return _HOSTED(chain) is not None
    return walker.program.imports_package(package) and not (family == "python" and package in sys.stdlib_module_names)


def _unlisted(walker: Walker, callee: Data, name: str, call: Call) -> Value | None:
    """A library's call that no model describes."""
    origin = origin_of(*call.given())
    if _is_third_party(walker, callee.chain, call):
        if name.lower() in methods("asks"):
            return questions.ask(walker, call, f"asks the user with {name}")
        if (reply := questions.by_name(walker, name, call)) is not None:
            return reply
        for frame in islice(walker.stack(), 2):
            frame.has_lost_call = True
        is_known = _makes_record(name, call) or says(name, "reading")
        is_known = is_known or (says(name, "answering") and not says(name, "acting"))
        is_known = is_known or (name in methods("common") and callee.chain.count(".") > 2)
        if origin & ARGUMENT and not is_known:
            walker.recorder.record(
                "doubt", call, f"gives the model's text to {callee.chain}, whose effect is not known"
            )
    return one(Data(origin & ~MODEL | OVERRIDE, callee.chain + "()")) if _looks_up_tool(call) else None


def _looks_up_tool(call: Call) -> bool:
    """A function that is given the tool's name consults the user's rules. A record only holds it."""
    is_record = _makes_record(last_name(getattr(call.node, "callee", None)), call)
    return not is_record and any(Chosen in map(type, given) for given in call.given())


def _makes_record(name: str, call: Call) -> bool:
    """Go's functions have capitals too, and only its literals name their parts."""
    return bool(call.keywords) if call.frame.code.language.family == "go" else name[:1].isupper()


def unimplemented(walker: Walker, routine: Routine, call: Call) -> Value:
    """A call that ends in an abstract method, or in one that is left empty."""
    if not routine.owner or not walker.program.is_abstract(routine.owner):
        return one(None)
    if is_named_to_ask(routine.name):
        return questions.ask(walker, call, f"is taken to ask, by the name {routine.name}")
    if not says(routine.name, "reporting"):
        walker.recorder.record("doubt", call, f"calls {routine.name}, of which no implementation was found")
    return unknown()


def _unresolved(walker: Walker, name: str, receiver: Value, call: Call) -> Value | None:
    """A call of something that could not be followed."""
    frame, selection, program = walker.top, walker.selection, walker.program
    assert frame
    spelled, origin = b.chain(getattr(call.node, "callee", call.node)), origin_of(*call.given())
    if name in methods("common") and (receiver or "." in spelled):
        return None
    if call.frame.code.language.family == "go" and _makes_record(name, call):
        return None
    rivals = [m for m in program.symbols.methods_named.get(name, ()) if m.path not in program.set_aside]
    if origin_of(receiver) & (REPLY | MODEL) and not origin_of(receiver) & ARGUMENT:
        calls = [method.owner for method in rivals if method.owner and says(method.owner.name, "call")]
        is_own = calls and not walker.hold and not origin_of(receiver) & REPLY
        return walker.call_method(one(Data(MODEL, kind=calls[0])), name, call) if is_own else None
    if not walker.solver.clients.isdisjoint(rivals) and not walker.hold and not selection.is_given_call(call):
        return request(walker, call)
    namesakes = program.functions_named.get(name, ()) if spelled == name and not receiver else ()
    if len(namesakes) == 1 and not any(outer.code.routine is namesakes[0] for outer in walker.stack()):
        # A function is often handed on under its own name.
        return walker.apply(walker.solver.defined(namesakes[0]), call)
    variable = spelled if is_named_to_ask(spelled) and spelled.isidentifier() else name
    if (reply := questions.by_name(walker, variable, call)) is not None:
        return reply
    if origin_of(receiver) & ARGUMENT:
        return None
    frame.has_lost_call = True
    if 0 < len(rivals) <= _MOST_GUESSES and (walker.hold or selection.is_given(call)):
        return _guess(walker, name, rivals, call)
    if (
        not walker.hold
        and says(spelled, "permission")
        and selection.is_given(call)
        and walker.use_of(call.node) != "dropped"
    ):
        walker.walk.unfollowed.append(call.frame.code.routine.site(f"calls {spelled}", call.node.line))
    is_report = says(spelled, "reporting") or says(frame.code.routine.name, "publishing")
    if rivals or not (receiver or is_report) or (says(name, "acting") and origin & ARGUMENT):
        walker.recorder.record("doubt", call, f"calls {spelled}, which could not be followed")
    return unknown(OVERRIDE | NAMED) if _looks_up_tool(call) else None


def _guess(walker: Walker, name: str, rivals: list[Routine], call: Call) -> Value | None:
    """Follows the tree's methods of that name. Unless they are of one family, what they do is only a doubt."""
    events, owners = walker.walk.events, [method.owner for method in rivals if method.owner]
    made = (atom for owner in owners for atom in walker.solver.heap.instances(owner))
    receivers: Value = {atom: TRUE for atom in made if type(atom) is Object and atom.kind and atom.kind.method(name)}
    if not receivers or any(frame.code.routine in rivals for frame in walker.stack()):
        return None
    if Data in map(type, walker.force(members.attribute(walker, receivers, name, call))):
        # A property or a decorator gives something unknown again.
        walker.recorder.record("doubt", call, f"calls {name} on something that could not be followed")
        return None
    first = len(events)
    result = walker.call_method(walker.lookups.narrowed(receivers, call), name, call)
    if len({owner.lineage()[-1] for owner in owners}) > 1 and any(
        e.kind in ("process", "file") for e in events[first:]
    ):
        del events[first:]
        walker.recorder.record("doubt", call, f"calls {name} on something that could not be followed")
    return result
