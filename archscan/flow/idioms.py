"""What a body's syntax says by itself."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import TypeVar

from archscan.flow.code import Code, Statement, last_name
from archscan.flow.models import is_named_to_ask, keys, methods, says, words_of
from archscan.model import body as b

Syntax = TypeVar("Syntax")
Result = TypeVar("Result")
_MOST_REMEMBERED = 20_000
_CALL_TYPE = re.compile(
    r"(?:Tool|Function)(?:Call|Use|Invocation|Request)(?!Result|Response|Error|Record|back|Status|Delta)"
).search


def _per_node(compute: Callable[[Syntax], Result]) -> Callable[[Syntax], Result]:
    """A walk meets the same node for each tool. Hashing one would cost as much as reading it, so its id is the key."""
    known: dict[int, tuple[Syntax, Result]] = {}  # The node is kept, so that no other takes its id.

    def remembered(node: Syntax) -> Result:
        if id(node) not in known:
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            known[id(node)] = node, compute(node)
        return known[id(node)][1]

    return remembered


@_per_node
def last_line(node: b.Node) -> int:
    return max(part.line for part in b.walk(node))


@_per_node
def first_mentions(node: b.Node) -> dict[str, int]:
    """The first line of each name in it."""
    names = sorted((part.line, part.name) for part in b.walk(node) if type(part) is b.Name)
    return {name: line for line, name in reversed(names)}


def is_call_type(name: str) -> bool:
    return "=>" not in name and "Callable" not in name and _CALL_TYPE(name) is not None


def sends_messages(call: b.Node) -> bool:
    """Whether it has the keywords of a request to a model, whatever the library."""
    given = {getattr(pair.key, "value", None) for pair in getattr(call, "keywords", ())}
    name = last_name(getattr(call, "callee", None))
    return "messages" in given and not given.isdisjoint(("model", "tools")) and says(name, "requesting")


def tested_as_calls(code: Code) -> Iterator[str]:
    """The variables whose kind or class is tested for being a tool call."""
    for node in b.walk(code.body.statements):
        if type(node) is b.Operation and node.operator in ("==", "!="):
            subject, kind = node.operands[0], node.operands[-1]
        elif type(node) is b.Call and last_name(node.callee) == "isinstance" and len(node.arguments) == 2:
            subject, kind = node.arguments
        else:
            continue
        if kind.value in keys("call_kinds") if type(kind) is b.Const else is_call_type(last_name(kind)):
            names = [part.name for part in b.walk(subject) if type(part) is b.Name and part.name != "getattr"]
            yield from (name for name in names[:1] if name != code.receiver)


def taken_apart(code: Code) -> set[str]:
    """The variables of which it reads both a name and arguments, as of a tool call."""
    read: dict[str, set[object]] = defaultdict(set)
    for node in b.walk(code.body.statements):
        if type(node) is b.Attribute and type(node.base) is b.Name:
            read[node.base.name].add(node.name)
        elif type(node) is b.Index and type(node.base) is b.Name and type(node.index) is b.Const:
            read[node.base.name].add(node.index.value)
    calls = (name for name, fields in read.items() if fields & keys("tool_name") and fields & keys("arguments"))
    return {
        name for name in calls if name != code.receiver and not says(name, "typed") and not says(name, "definition")
    }


def classes_tested(code: Code) -> Iterator[tuple[str, str]]:
    """Each variable that is tested for being of a class, with the class."""
    tests = (statement.node for statement in code.index.calls.get("isinstance", ()))
    pairs = (test.arguments for test in tests if type(test) is b.Call and len(test.arguments) == 2)
    return ((subject.name, last_name(kind)) for subject, kind in pairs if type(subject) is b.Name)


def compared_with(names: Collection[str], code: Code) -> list[b.Node]:
    """What the branches of a function test for being one of these."""
    tests = (part for node in b.walk(code.body.statements) if type(node) is b.Branch for part in b.walk(node.test))
    pairs = (test.operands for test in tests if type(test) is b.Operation and test.operator == "==")
    return [pair[0] for pair in pairs if type(pair[-1]) is b.Const and pair[-1].value in names]


def source_of(node: b.Node, code: Code) -> str:
    """The variable of which an expression reads a part, through any copies."""
    variable = next((part for part in b.walk(node) if type(part) is b.Name), None)
    if variable is not node:
        return variable.name if variable and variable.name != code.receiver else ""
    bound = next((binding.statement for binding in code.index.reaching.get(id(node), ()) if binding.statement), None)
    return (
        source_of(bound.node, code)
        if bound and type(bound.node) is not b.Name and b.chain(bound.node)[:1] not in "$?"
        else ""
    )


def chat_loop(code: Code) -> b.Loop | None:
    """An endless loop that begins by reading what the user types."""
    for node in b.walk(code.body.statements):
        if type(node) is b.Loop and node.source is None:
            calls = (last_name(part.callee) for part in b.walk(node.statements) if type(part) is b.Call)
            if not methods("asks").isdisjoint(islice(calls, 4)):
                return node
    return None


def loops_over(code: Code, names: Collection[str]) -> Iterator[range]:
    """The lines of each loop whose source or element has one of these names."""
    for node in b.walk(code.body.statements):
        if type(node) is b.Loop and (last_name(node.source) in names or last_name(node.target) in names):
            yield range(node.line, last_line(node) + 1)


def follows_question(statement: Statement) -> bool:
    """Whether its function has put a question by then, other than the chat's own, or tests for an answer."""
    texts = (part.value for test, holds in statement.guards if holds for part in b.walk(test) if type(part) is b.Const)
    if any(isinstance(text, str) and "always" in words_of(text) for text in texts):
        return True
    calls = statement.code.index.calls
    asking = (call for name in calls if name in methods("asks") or is_named_to_ask(name) for call in calls[name])
    is_later = any(call.node.line <= statement.node.line for call in asking)
    return is_later and bool(statement.code.parent) and not chat_loop(statement.code)


def leaves(branch: b.Branch) -> bool:
    return bool(branch.statements) and isinstance(branch.statements[-1], b.Return | b.Raise)


@_per_node
def counters(loop: b.Loop) -> list[str]:
    """The variables that a loop steps."""
    found: list[str] = []
    for node in b.walk(loop.statements):
        if type(node) is b.Assign and type(step := node.value) is b.Operation and step.operator in "+-%":
            found += (last_name(target) for target in node.targets if any(map(_is_number, b.walk(step))))
    return found


@_per_node
def declared_in(statements: tuple[b.Node, ...]) -> list[str]:
    places = (part for node in statements if type(node) is b.Assign and not node.rebinds for part in _places(node))
    return [place.name for place in places if type(place) is b.Name and place.name.isidentifier()]


def _places(assignment: b.Assign) -> Iterator[b.Node]:
    for target in assignment.targets:
        yield from target.items if type(target) is b.Items else (target,)


@_per_node
def carried(loop: b.Loop) -> set[str]:
    """The variables that one round sets and the next may test."""
    nodes = list(b.walk(loop.statements))
    tested = (part for node in nodes if type(node) is b.Branch for part in b.walk(node.test))
    targets = (part for node in nodes if type(node) is b.Assign for part in _places(node))
    grown = (node.base for node in nodes if type(node) is b.Attribute and node.name in methods("changes"))
    changed = {node.name for node in (*targets, *grown) if type(node) is b.Name}
    return changed & {part.name for part in tested if type(part) is b.Name}


def _is_number(node: b.Node) -> bool:
    return type(node) is b.Const and type(node.value) is int


def is_only_tested(name: str, code: Code) -> bool:
    """Whether a variable is tested as if it held a result, and is never awaited or handed on."""
    nodes = list(b.walk(code.body.statements))
    tested = {id(part) for node in nodes if type(node) is b.Branch for part in b.walk(node.test)}
    kept = {id(node.base) for node in nodes if type(node) is b.Attribute and node.name not in methods("continues")}
    kept |= {id(target) for node in nodes if type(node) is b.Assign for target in node.targets}
    uses = {id(node) for node in nodes if type(node) is b.Name and node.name == name}
    is_awaited = any(type(node) is b.Await and last_name(node.value) == name for node in nodes)
    return not is_awaited and not uses.isdisjoint(tested) and uses <= tested | kept


def gives_nothing(code: Code) -> bool:
    return all(type(result.node) is b.Const and result.node.value is None for result in code.index.results)


def gives_verdict(code: Code) -> bool:
    """Whether some result is a flag, a word, a member of an enumeration, or a record with one."""
    parts = [part for result in code.index.results for part in b.walk(result.node)]
    constants = (part.value for part in parts if type(part) is b.Const)
    return any(isinstance(c, bool | str) and " " not in str(c) for c in constants) or any(
        last_name(p).isupper() for p in parts
    )


def is_menu(code: Code) -> bool:
    """Whether it gives a variable or an entry that a loop or an inner function may have changed."""
    results = (result.node for result in code.index.results)
    return any(type(part) is b.Index or type(node) is b.Name for node in results for part in b.walk(node)) and any(
        type(node) is b.FunctionValue or (type(node) is b.Loop and not node.source)
        for node in b.walk(code.body.statements)
    )


def returns_function(code: Code) -> bool:
    return any(isinstance(result.node, b.Lambda | b.FunctionValue) for result in code.index.results)


def returns_promise(code: Code) -> bool:
    made = (last_name(getattr(result.node, "callee", None)) for result in code.index.results)
    return code.language.has_object_literals and any(name in ("Promise", "then") for name in made)


@_per_node
def asks_for_approval(statement: b.Node) -> bool:
    """Whether it raises, gives or sets something such as `ApprovalRequired` or `"awaiting_approval"`."""
    given = statement.value if isinstance(statement, b.Raise | b.Return | b.Assign) else statement
    parts = (given.callee, *given.arguments) if type(given) is b.Call else (given,)
    texts = [part.value for part in parts if type(part) is b.Const and isinstance(part.value, str)]
    names = (*(name for name in map(last_name, parts) if name[:1].isupper()), *(t for t in texts if " " not in t))
    return any(says(name, "asking") and says(name, "wanting") for name in names)


@_per_node
def mentions_remote(test: b.Node) -> bool:
    return any(says(name, "remote") for name in map(last_name, b.walk(test)))


@_per_node
def may_grant(test: b.Node) -> bool:
    return any(says(name, "granting") or says(name, "denying") for name in map(last_name, b.walk(test)))
