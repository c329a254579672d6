"""Tests that a path stays inside a root, and that a sibling folder or a link can defeat."""

from collections.abc import Iterator
from typing import Literal

from archscan.extract.parsed import InspectedFile
from archscan.flow.code import last_name
from archscan.flow.models import words_of
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.rules.path_comparisons import Comparison, Comparisons
from archscan.rules.queries import Harness, calls_matching
from archscan.rules.reading import functions_with, pattern, strings_in, table
from archscan.rules.rule import Hit, rule

_MARK = "lint.path"
_Role = Literal["refuses", "answers", ""]  # The second only gives its caller an answer.


def mark_path_checks(file: InspectedFile) -> Iterator[Mark]:
    idioms = table("weak-path-check")
    for index in functions_with(file, idioms["hints"]):
        code = file.function_code(index).decode("latin-1")
        if pattern(idioms["about-paths"]).search(code):
            minded = tuple(key for key in ("minds-links", "minds-boundary") if pattern(idioms[key]).search(code))
            yield Mark(_MARK, index, file.facts.functions[index].line, values=minded)


class _Guards:
    """Tells the comparisons that decide a refusal from those that only choose how to show a path."""

    def __init__(self, harness: Harness, routine: Routine) -> None:
        self._scope = harness.sketch.scope(routine)
        self._idioms = table("weak-path-check")
        self._is_guard = not set(words_of(routine.name)).isdisjoint(self._idioms["guard-words"])

    def role(self, node: b.Node, found: Comparison) -> _Role:
        if type(node) is b.Call and last_name(node.callee) in self._idioms["raises-outside"]:
            return self._of_raising(node, found)
        return self._of_test(node, found, found.true_inside)

    def _of_test(self, node: b.Node, found: Comparison, is_inside: bool) -> _Role:
        parents = self._scope.parents
        above = parents.get(id(outer := parents.get(id(node))))
        match outer:
            case b.Branch() if type(above) is b.If and node is outer.test:
                outside = (above.otherwise or self._after(above)) if is_inside else outer.statements
                asks = (pattern(self._idioms["asks"]).search(b.chain(n)) for n in b.walk(outside) if type(n) is b.Call)
                return "refuses" if self._refuses(outside, found) or (not is_inside and any(asks)) else ""
            case b.Choice() if type(above) is b.Return and node is outer.test:
                result = b.Return(node.line, outer.otherwise if is_inside else outer.then)
                return "refuses" if self._refuses((result,), found) else ""
            case b.Return() if type(above) is b.Lambda and type(parents[id(above)]) is b.Call:
                return self._of_test(above, found, is_inside)
            case b.Return():
                return "answers" if self._is_guard or ("path" in found.subject and found.names_a_root) else ""
            case b.Assign(targets=(b.Name(name=name), *_)):
                reads = (read for read in self._scope.mentions[name] if read.line > outer.line)
                return next(filter(None, (self._of_test(read, found, is_inside) for read in reads)), "")
            case b.Operation(operator="not" | "and" | "or"):
                return self._of_test(outer, found, is_inside != (outer.operator == "not"))
            case b.Comprehension():
                return self._of_test(outer, found, is_inside)
            case b.Call() if last_name(outer.callee) in self._idioms["quantifiers"]:
                return self._of_test(outer, found, is_inside)
        return ""

    def _of_raising(self, call: b.Call, found: Comparison) -> _Role:
        parents = self._scope.parents
        statement: b.Node = call
        while not hasattr(block := parents[id(statement)], "statements"):
            statement = block
        if type(block) is not b.Try or statement not in block.statements:
            return "refuses" if statement is call else ""
        if not any(self._refuses(catch.statements or self._after(block), found) for catch in block.catches):
            return ""
        # It may only want the relative path.
        return "answers" if type(statement) is b.Assign and not self._is_guard else "refuses"

    def _after(self, node: b.Node) -> tuple[b.Node, ...]:
        if (outer := self._scope.parents.get(id(node))) is None:
            return ()
        block: tuple[b.Node, ...] = getattr(outer, "statements", ())
        return next((block[at:] for at, each in enumerate(block, 1) if each is node), ()) or self._after(outer)

    def _refuses(self, statements: tuple[b.Node, ...], found: Comparison) -> bool:
        end = next((i for i, node in enumerate(statements) if isinstance(node, b.Return | b.Raise | b.Jump)), None)
        if end is None or any(isinstance(node, b.If | b.Loop | b.Try) for node in statements[:end]):
            return False
        said = [*strings_in(statements[: end + 1]), *map(last_name, b.walk(statements[: end + 1]))]
        if type(last := statements[end]) is b.Raise or pattern(self._idioms["refusals"]).search(" ".join(said).lower()):
            return True
        if type(last) is not b.Return:
            return False
        value = last.value.items[0] if type(last.value) is b.Items and last.value.items else last.value
        gives_up = value is None or (type(value) is b.Const and value.value in (None, False, True))
        return gives_up and (self._is_guard or (found.by_prefix and "path" in found.subject))


def containment_tests(harness: Harness, routine: Routine) -> list[tuple[int, Comparison, _Role]]:
    """Those that decide something, each with its line."""
    comparisons, guards = Comparisons(harness, routine), _Guards(harness, routine)
    tests = ((node, found) for node in harness.nodes(routine) if (found := comparisons.at(node)))
    return [(node.line, found, role) for node, found in tests if (role := guards.role(node, found))]


@rule("weak-path-check", "error")
def weak_path_check(harness: Harness) -> Iterator[Hit]:
    """A test that a path stays inside a root compares a string prefix, or leaves symbolic links unresolved.

    It is a note in a helper that only answers the question, if no caller seems to guard access.

    Why it matters: `/srv/app-secrets` starts with `/srv/app`. And `abspath` and `normpath` only tidy the text, so a
    link inside the root can lead anywhere.

    What to do: resolve both paths (`Path.resolve`, `realpath`, `filepath.EvalSymlinks`, `canonicalize`), then compare
    whole components, as `is_relative_to` does.

    Not flagged: a prefix that ends in a separator, on a resolved path; comparisons that refuse nothing, such as those
    that shorten a path for display; code that looks at links in a later step; and a path
    whose origin cannot be followed.
    """
    for routine, mark in harness.analysis.marks(_MARK):
        deciding = containment_tests(harness, routine)
        # One sound test, or a look at the links themselves, makes up for a quick test before it.
        is_sound = "minds-links" in mark.values or any("resolved" in found.subject for _, found, _ in deciding)
        # Of several tests on a line, the one by prefix has the most to report.
        for line, found, role in {each[0]: each for each in sorted(deciding, key=lambda e: e[1].by_prefix)}.values():
            by_prefix = found.by_prefix and "minds-boundary" not in mark.values
            keeps_links = not is_sound and "unresolved" in found.subject and "unknown" not in found.subject
            keeps_links = keeps_links and not _minds_links_later(harness, routine, line)
            faults = ["compares a string prefix, which a sibling folder with a longer name also has"] * by_prefix
            faults += ["never resolves links, so one inside the root can lead out of it"] * keeps_links
            if faults:
                is_guard = role == "refuses" or _serves_a_guard(harness, routine)
                message = f"this check {', and '.join(faults)}"
                remedy = "Resolve links in both paths, then compare whole components."
                yield Hit(
                    routine.path, line, message, remedy, severity=None if is_guard else "note", weight=len(faults)
                )


def _minds_links_later(harness: Harness, routine: Routine, line: int) -> bool:
    """In the function itself, or in each of its callers."""
    calls, minds = harness.graph, table("weak-path-check")["looks-at-links"]

    def is_minded_after(user: Routine, start: int) -> bool:
        helpers = harness.near((edge.target for edge in calls.callees(user) if edge.line > start), 1)
        return any(at > start for at in calls_matching(user, minds)) or any(calls_matching(r, minds) for r in helpers)

    callers = calls.callers(routine)
    return is_minded_after(routine, line) or (bool(callers) and all(is_minded_after(e.caller, e.line) for e in callers))


def _serves_a_guard(harness: Harness, routine: Routine) -> bool:
    """A test of containment may only sort or label paths, where links do no harm."""
    users = harness.near([routine], 1, upward=True)
    named = {word for user in users for word in words_of(user.outline.qualname)}
    if len(users) == 1 or not named.isdisjoint(table("weak-path-check")["access-words"]):
        return True
    branches = (node for user in users for node in harness.nodes(user) if type(node) is b.Branch)
    asking = (branch for branch in branches if any(b.chain(n).endswith(routine.name) for n in b.walk(branch.test)))
    return any(b.Raise in map(type, branch.statements) for branch in asking) or any(
        map(harness.sketch.is_handler, users)
    )
