"""What counts as a question to the user, and what as their answer."""

from __future__ import annotations

import re
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from archscan.flow import containers, idioms, members
from archscan.flow.atoms import (
    ANY,
    CONSTANTS,
    CONTENT,
    DERIVED,
    MODEL,
    OUTPUT,
    PRESENT,
    REPLY,
    USER,
    Atom,
    Call,
    Closure,
    Data,
    Frame,
    Object,
    Partial,
    Value,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.code import last_name
from archscan.flow.conditions import TRUE
from archscan.flow.models import is_named_to_ask, keys, methods, says, words_of
from archscan.flow.walk import Activation, Hold
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

WAITS = "waits for the user's answer"
_WORDED_AS_QUESTION = re.compile(r"(?i)\[y/n|\(y/n|^\W*(?:allow|approve|proceed)\b.*\?").search


def ask(walker: Walker, call: Call, why: str, chain: str = "") -> Value:
    frame = walker.top
    assert frame
    if call.node.line < frame.start:  # The chat's own prompt.
        return unknown()
    frame.has_asked = True
    if walker.acted_at and not any(walker.diagrams.is_guarded(event.condition) for event in walker.walk.events):
        walker.acted_at = 0  # What was done unasked may be one side of a check, of which this is the other.
    for outer in islice(walker.stack(), 2):
        outer.reads_keys = True
    walker.walk.questions.append(call.frame.code.routine.site(why, call.node.line))
    return one(Data(REPLY, chain))


def is_answered(frame: Frame, test: b.Node) -> bool:
    """Once permission code has asked, an unknown variable of its own is taken to follow from the answer."""
    if type(frame) is not Activation or not frame.has_asked or not frame.is_about_permission:
        return False
    subject = getattr(test, "operands", (test,))[0]
    return type(subject) is b.Name and subject.name not in frame.code.index.parameters


def by_library(walker: Walker, kinds: frozenset[str], callee: Data, name: str, call: Call) -> Value | None:
    """The answer, if this call of a library asks or waits for one."""
    frame = call.frame
    assert type(frame) is Activation
    if ("waits" in kinds and _awaits_user(walker, call.node)) or (name in methods("sleeps") and _polls(walker, frame)):
        frame.has_waited = True
        return _wait(walker, frame, call, is_unread=name == "result" and walker.use_of(call.node).endswith("dropped"))
    reads_line = "asks_on_stdin" in kinds and not callee.origin & (CONTENT | MODEL)
    is_stdin = "stdin" in callee.chain.lower() or callee.origin & USER
    if reads_line and (is_stdin or _awaits_user(walker, call.node) or walker.hold < Hold.BRANCH):
        kinds |= {"asks"}
    if "asks" not in kinds:
        return None
    reply = ask(walker, call, f"asks the user with {name}", callee.chain + "()")
    call_back(walker, call, reply, every=True)
    if True in call.keywords.get("abort", ()):
        _raise_if_refused(walker, frame, call)
    return reply


def _wait(walker: Walker, frame: Activation, at: Call, *, is_unread: bool) -> Value:
    """A future may be made to fail on a refusal. It must be, if nothing reads its result."""
    reply = ask(walker, at, WAITS)
    failures = [b.walk(statement.node) for statement in walker.program.calls("set_exception")]
    refuses = any(says(last_name(part), "refusing") for parts in failures for part in parts)
    if refuses or (failures and is_unread):
        _raise_if_refused(walker, frame, at)
    return reply


def _polls(walker: Walker, frame: Activation) -> bool:
    """Whether the function goes round until a field holds the user's answer."""
    loops = (node for node in b.walk(frame.code.body.statements) if type(node) is b.Loop and node.source is None)
    fields = (part.name for loop in loops for part in b.walk(loop) if type(part) is b.Attribute)
    is_awaited = any(says(name, "reply") or (frame.is_about_permission and says(name, "outcome")) for name in fields)
    return is_awaited and bool(frame.jumps) and walker.selection.has_call


def _raise_if_refused(walker: Walker, frame: Activation, call: Call) -> None:
    logic, agrees = walker.diagrams, walker.decide(Data(REPLY), call)
    refused: Value = {Data(0, "Abort"): logic.both(frame.condition, logic.negate(agrees))}
    frame.raised, frame.condition = walker.union(frame.raised, refused), logic.both(frame.condition, agrees)


def by_name(walker: Walker, name: str, call: Call) -> Value | None:
    """The answer, if a call that could not be followed is named or worded as a question."""
    frame = walker.top
    assert frame
    is_callback = frame.is_about_permission and says(name, "callback") and not says(name, "drawing")
    if not (is_named_to_ask(name) or is_callback or any(map(_WORDED_AS_QUESTION, _texts(call.node)))):
        return None
    if not walker.is_awaited(call.node, frame) and walker.program.is_declared_async(name):
        return unknown(PRESENT)
    return ask(walker, call, f"is taken to ask, by the name {name}")


def _texts(node: b.Node) -> list[str]:
    """The strings in a call, with the gaps of a template closed."""
    found = []
    for part in b.walk(node):
        pieces = part.parts if type(part) is b.Text else (part,)
        found.append("".join(p.value for p in pieces if type(p) is b.Const and isinstance(p.value, str)))
    return found


def refusal(reply: Data, test: b.Node) -> bool | None:
    """How a test of the user's reply comes out if they refuse. None where its words do not say."""
    words = {text.strip().lower() for text in _texts(test)}
    if reply.chain == "input()" and not reply.origin & DERIVED and (type(test) is b.Name or b.chain(test) == "input()"):
        return True  # A typed "no" is not empty.
    agrees, refuses = not words.isdisjoint(keys("yes")), not words.isdisjoint(keys("no"))
    if last_name(getattr(test, "callee", None)) in methods("reads_entry"):
        return None
    is_direct = type(test) is not b.Operation or test.operator in ("==", "!=", "in", "not in")
    return refuses if agrees != refuses and is_direct and not any(type(n) is b.Table for n in b.walk(test)) else None


def _awaits_user(walker: Walker, node: b.Node) -> bool:
    """In permission code, on something named for an approval, or for a value between the call and its run."""
    nearest = [frame for frame in walker.stack() if frame.code.is_routine][:2]
    spelled = b.chain(node)
    if any(frame.is_about_permission for frame in nearest) or says(spelled, "permission") or says(spelled, "reply"):
        return True
    code, holder = nearest[0].code if nearest else None, spelled.partition(".")[0]
    if code and nearest[0].jumps and not nearest[0].is_root and idioms.gives_nothing(code):
        return False  # It passes events on, and gives no answer.
    is_own = code is not None and any(found.statement for found in code.index.bindings.get(holder, ()))
    is_used = (is_own or not walker.use_of(node).endswith("dropped")) and not says(spelled, "stopping")
    is_before_run = walker.selection.has_call and not (walker.selection.has_run or walker.walk.has_lost_lookup)
    return is_used and is_before_run and not _waits_for_program(walker)


def _waits_for_program(walker: Walker) -> bool:
    """For a hook, which is optional, or for a process that the function has started."""
    assert walker.top
    started = (event.kind == "process" for event in walker.walk.events[walker.top.first_event :])
    return any(started) or any(says(frame.code.routine.path, "hooks") for frame in walker.stack())


def awaited(walker: Walker, node: b.Await, value: Value, frame: Activation) -> Value:
    is_future = any(type(atom) is Data and atom.chain.endswith(("create_future()", "Future()")) for atom in value)
    is_future |= any(type(atom) is Object and atom.kind and atom.kind.method("__await__") for atom in value)
    is_held = type(node.value) is not b.Call and not origin_of(value, depth=0) & REPLY
    is_vague = is_held and bool(value) and all(type(atom) is Data or atom is None for atom in walker.force(value))
    is_decisive = walker.hold < Hold.BRANCH or walker.use_of(node.value).endswith("tested")
    is_decisive = is_decisive and not _waits_for_program(walker)
    if (is_future and is_decisive) or ((is_future or is_vague) and _awaits_user(walker, node.value)):
        return _wait(walker, frame, Call(node, frame), is_unread=walker.use_of(node.value).endswith("dropped"))
    return unknown() if is_future else value


def sent_back(walker: Walker, node: b.Yield, frame: Activation) -> Value:
    """A generator that uses what its `yield` gives is asking whoever drives it."""
    return ask(walker, Call(node, frame), "yields a question")


def handed_out(walker: Walker, value: Value, at: Call) -> None:
    """A request for approval that is yielded in a record may come back with the answer in it."""
    for record in (atom for atom in value if type(atom) is Object and atom.entries):
        given = set(members.record_fields(record.kind, record.call)) if record.kind and record.call else None
        fields = containers.as_entries(walker, one(record), at)
        words = [record.kind.name] if record.kind else [text for held in fields.values() for text in strings(held)]
        if any(" " not in word and is_named_to_ask(word) for word in words) and not walker.selection.has_run:
            reply = ask(walker, at, "yields a question")
            blank = [key for key, held in fields.items() if all(atom in (None, False) for atom in walker.force(held))]
            blank += [key for key in fields if given is not None and key not in given]
            record.entries = (record.entries or {}) | dict.fromkeys(blank or [ANY], reply)


def promised(walker: Walker, call: Call) -> Value:
    """What `new Promise` is resolved with. One that is left for other code to resolve may be a question."""
    assert walker.top
    settled, asked = walker.container("list", call, dict), len(walker.walk.questions)
    walker.apply(call.argument(0), call.with_arguments([settled, walker.container("list", call, dict)]))
    value, has_asked = containers.elements(walker, settled, call), asked < len(walker.walk.questions)
    is_timer = value.keys() <= {None} and any(last_name(part) == "setTimeout" for part in b.walk(call.node))
    if not has_asked and not is_timer and (_awaits_user(walker, call.node) or not (value or walker.selection.has_run)):
        value, has_asked = ask(walker, call, WAITS), True
    if has_asked and walker.any_of(value.values()) != TRUE:  # Only the answer that agrees was followed.
        value = walker.union(value, walker.guard(unknown(REPLY), walker.logic.negate(walker.any_of(value.values()))))
    can_fail = any(type(made) is Closure and len(made.code.body.parameters) > 1 for made in call.argument(0))
    is_unread = walker.use_of(call.node).endswith(("dropped", "returned")) or not walker.top.is_result_used
    if has_asked and is_unread and can_fail and type(call.frame) is Activation:
        _raise_if_refused(walker, call.frame, call)
    return value or unknown(REPLY * has_asked)


def heard(walker: Walker, value: Value, node: b.Node, frame: Frame) -> Value:
    """After waiting for the user, a field may hold the answer, which another thread put there."""
    if type(frame) is not Activation or not frame.has_waited or not isinstance(node, b.Attribute | b.Index | b.Call):
        return value
    is_flag = all(isinstance(atom, (*CONSTANTS, Data)) for atom in walker.force(value))
    return unknown(REPLY) if is_flag else value


def answered(walker: Walker, frame: Activation, result: Value) -> Value:
    """What a function that asks leaves open is the user's answer. A body that always agrees is left as it is."""
    name = frame.code.routine.name
    if origin_of(result) & REPLY or not (frame.has_asked or (is_named_to_ask(name) and frame.has_lost_call)):
        return result
    result = walker.force(result)
    if frame.has_asked and result and all(_is_refusal(atom, name) for atom in result):
        return unknown(REPLY)  # Nobody asks only to refuse, so the way of the other answer was lost.
    vague = {
        atom: c for atom, c in result.items() if type(atom) is Data and not atom.origin & (MODEL | PRESENT | OUTPUT)
    }
    has_acted = any(event.kind != "read" for event in walker.walk.events[frame.first_event :])
    if frame.reads_keys and not has_acted and idioms.is_menu(frame.code):
        return unknown(REPLY)  # A menu, whose state the keys change in rounds or in handlers.
    if not vague or not frame.call or (has_acted and any(map(walker.diagrams.may_guard, result.values()))):
        return result
    reply = unknown(REPLY) if frame.has_asked else ask(walker, frame.call, f"is taken to ask, by the name {name}")
    known = {atom: condition for atom, condition in result.items() if atom not in vague}
    return walker.union(known, walker.guard(reply, walker.any_of(vague.values())))


def _is_refusal(verdict: Atom, function: str) -> bool:
    return says(verdict, "denying") if isinstance(verdict, str) else verdict is False and is_named_to_ask(function)


def left_for_answer(walker: Walker, name: Atom, value: Value, at: Call) -> bool:
    """Runs a function of the walk's making that is put under a name such as `on_confirm`, as the user's answer does."""
    if not isinstance(name, str) or words_of(name)[:1] != ("on",) or not says(name, "agreeing"):
        return False
    made: Value = {
        a: c for a, c in value.items() if isinstance(a, Closure | Partial) and not walker.is_plain({a: TRUE})
    }
    frame = at.frame
    if not made or type(frame) is not Activation or not walker.selection.has_call or walker.selection.has_run:
        return False
    reply, before = ask(walker, at, f"leaves the answer to {name}"), (frame.condition, frame.raised)
    resume = partial(walker.apply, made, Call(b.Opaque(at.node.line), frame, rest=reply))
    walker.under(walker.decide(Data(REPLY), at), frame, resume)
    frame.condition, frame.raised = before
    return True


def call_back(walker: Walker, call: Call, given: Value, *, every: bool = False) -> None:
    """A library is taken to call the closures that it is given: with `every`, any function, and for certain."""
    frame = call.frame
    assert type(frame) is Activation
    for value in call.given():
        functions: Value = {}
        functions |= {a: c for a, c in value.items() if type(a) is Closure and (every or type(a.outer) is Activation)}
        if every and frame.code.language.has_object_literals:  # What resolves a promise.
            functions |= {a: c for a, c in value.items() if type(a) is Object and a.entries == {} and a.shape == "list"}
        if functions:
            before, raised = frame.condition, frame.raised
            made = Call(b.Opaque(call.node.line), frame, rest=given)
            walker.under(TRUE if every else walker.decide(ANY, call), frame, partial(walker.apply, functions, made))
            frame.condition, frame.raised = before, raised
