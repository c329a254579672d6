"""Tests that a path stays inside a root, and that a sibling folder or a link can defeat."""

from collections.abc import Iterator
from typing import NamedTuple

from archscan.extract.parsed import InspectedFile
from archscan.flow.callgraph import calls_of
from archscan.flow.models import words_of
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.scan import Scan
from archscan.rules.path_comparisons import Comparison, comparison_at
from archscan.rules.path_values import PathValues
from archscan.rules.queries import Harness, calls_matching, harness_of
from archscan.rules.reading import functions_with, last_name, pattern, strings_in
from archscan.rules.rule import Hit, rule, table

_MARK = "lint.path"
Statements = tuple[b.Node, ...]


def _candidates(file: InspectedFile) -> list[int]:
    """The functions that are worth a body, judged by their outlines and single lines."""
    idioms = table("weak-path-check")
    found = set(functions_with(file, idioms["hints"]))
    names = tuple(idioms["lines"])
    lines: list[bytes] = []
    for index, function in enumerate(file.facts.functions):
        for callee, line in [call for call in function.calls if call[0].endswith(names)]:
            lines = lines or file.code.split(b"\n")
            receiver, _, name = callee.rpartition(".")
            around = b"\n".join(lines[max(line - 2, 0) : line + 2]).decode("latin-1")
            if name in idioms["lines"] and pattern(idioms["lines"][name]).search(around):
                values = [bound.value for bound in function.bindings if bound.target == receiver] or [receiver]
                if name in idioms["by-prefix"] or not all(value.endswith(".resolve()") for value in values):
                    found.add(index)
    return sorted(found)


def mark_path_checks(file: InspectedFile) -> Iterator[Mark]:
    for index in _candidates(file):
        code = file.function_code(index).decode("latin-1")
        if pattern(table("weak-path-check")["about-paths"]).search(code):
            minded = [
                key for key in ("minds-links", "minds-boundary") if pattern(table("weak-path-check")[key]).search(code)
            ]
            yield Mark(_MARK, index, file.facts.functions[index].line, values=tuple(minded))


class _Test(NamedTuple):
    comparison: Comparison
    true_inside: bool


class _Guards:
    """Finds the comparisons that decide a refusal, as against those that only choose how to show a path."""

    def __init__(self, values: PathValues, function: str) -> None:
        self._values = values
        self._idioms = table("weak-path-check")
        self._is_guard = not set(words_of(function)).isdisjoint(self._idioms["guard-words"])
        self._held: dict[str, list[_Test]] = {}
        self.guards: list[Comparison] = []
        self.answers: set[int] = set()  # The lines of those that only give their caller an answer.

    def read(self, statements: Statements, after: Statements) -> None:
        for position, node in enumerate(statements):
            self._statement(node, statements[position + 1 :] or after)

    def _statement(self, node: b.Node, rest: Statements) -> None:
        if isinstance(node, b.If):
            for branch in node.branches:
                for test in self._tests(branch.test, True):
                    outside = (node.otherwise or rest) if test.true_inside else branch.statements
                    if self._refuses(outside, test.comparison) or (not test.true_inside and self._asks(outside)):
                        self.guards.append(test.comparison)
                self.read(branch.statements, rest)
            self.read(node.otherwise, rest)
        elif isinstance(node, b.Try):
            self._attempt(node, rest)
        elif isinstance(node, b.Loop | b.With):
            self.read(node.statements, rest)
        elif isinstance(node, b.Return) and isinstance(choice := node.value, b.Choice):
            inside = b.Branch(node.line, choice.test, (b.Return(node.line, choice.then),))
            self._statement(b.If(node.line, (inside,), (b.Return(node.line, choice.otherwise),)), rest)
        elif isinstance(node, b.Return) and node.value:
            for comparison, _ in self._tests(node.value, True):
                if self._is_guard or (comparison.subject.is_path and comparison.names_a_root):
                    self.guards.append(comparison)
                    self.answers.add(comparison.line)
        elif isinstance(node, b.Assign) and node.targets:
            self._held[b.chain(node.targets[0])] = list(self._tests(node.value, True))
        elif isinstance(node, b.Call) and last_name(b.chain(node.callee)) in self._idioms["raises-outside"]:
            self.guards += filter(None, [self._raising(node)])

    def _attempt(self, node: b.Try, rest: Statements) -> None:
        for statement in node.statements:
            before = len(self.guards)
            simple = not isinstance(statement, b.If | b.Loop | b.Try | b.With)
            raising = [found for part in b.walk(statement) if simple and (found := self._raising(part))]
            self._statement(statement, rest)
            if raising:
                handlers = [catch.statements or rest for catch in node.catches]
                self.guards[before:] = (found for found in raising if any(self._refuses(h, found) for h in handlers))
                if isinstance(statement, b.Assign) and not self._is_guard:  # It may only want the relative path.
                    self.answers.update(found.line for found in raising)
        self.read((*node.otherwise, *node.final), rest)

    def _raising(self, node: b.Node) -> Comparison | None:
        callee = node.callee if isinstance(node, b.Call) else None
        if isinstance(callee, b.Attribute) and callee.name in self._idioms["raises-outside"]:
            return Comparison(node.line, self._values.of(callee.base), False, True, True)
        return None

    def _tests(self, node: b.Node, sense: bool) -> Iterator[_Test]:
        if comparison := comparison_at(node, self._values):
            yield _Test(comparison, comparison.true_inside == sense)
        elif isinstance(node, b.Name):
            yield from (_Test(held, inside == sense) for held, inside in self._held.get(node.name, ()))
        elif isinstance(node, b.Operation) and node.operator in ("not", "and", "or"):
            for operand in node.operands:
                yield from self._tests(operand, sense != (node.operator == "not"))
        elif isinstance(node, b.Call) and last_name(b.chain(node.callee)) in self._idioms["quantifiers"]:
            for argument in node.arguments:
                yield from self._tests(argument, sense)
        elif isinstance(node, b.Comprehension):
            yield from self._tests(node.element, sense)
        elif isinstance(node, b.Lambda) and node.statements and isinstance(last := node.statements[-1], b.Return):
            self.read(node.statements[:-1], ())
            yield from self._tests(last.value, sense) if last.value else ()

    def _asks(self, statements: Statements) -> bool:
        callees = (b.chain(node.callee) for node in b.walk(statements) if isinstance(node, b.Call))
        return any(pattern(self._idioms["asks"]).search(callee) for callee in callees)

    def _refuses(self, statements: Statements, comparison: Comparison) -> bool:
        end = next((i for i, node in enumerate(statements) if isinstance(node, b.Return | b.Raise | b.Jump)), None)
        if end is None or any(isinstance(node, b.If | b.Loop | b.Try) for node in statements[:end]):
            return False
        if isinstance(last := statements[end], b.Raise):
            return True
        named = (node.name for node in b.walk(statements[: end + 1]) if isinstance(node, b.Name | b.Attribute))
        if pattern(self._idioms["refusals"]).search(" ".join([*strings_in(statements[: end + 1]), *named]).lower()):
            return True
        if not isinstance(last, b.Return):
            return False
        value = last.value.items[0] if isinstance(last.value, b.Items) and last.value.items else last.value
        gives_up = value is None or (isinstance(value, b.Const) and value.value in (None, False, True))
        return gives_up and (self._is_guard or (comparison.by_prefix and comparison.subject.is_path))


@rule("weak-path-check", "error")
def weak_path_check(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A test that a path stays inside a root compares a string prefix, or leaves symbolic links unresolved.

    Unresolved links are a note in a helper that only answers the question, if no caller seems to guard access.

    Why it matters: `/srv/app-secrets` starts with `/srv/app`. And `abspath` and `normpath` only tidy the text, so a
    link inside the root can lead anywhere.

    What to do: resolve both paths (`Path.resolve`, `realpath`, `filepath.EvalSymlinks`, `canonicalize`), then compare
    whole components, as `is_relative_to` does.

    Not flagged: a prefix that ends in a separator, on a resolved path; comparisons that refuse nothing, such as those
    that shorten a path for display; code that looks at links in a later step; and a path
    whose origin cannot be followed.
    """
    harness = harness_of(analysis, scan)
    for routine, mark in analysis.marks(_MARK):
        reader = _Guards(PathValues(harness.sketch, routine), routine.name)
        reader.read(harness.sketch.program.code(routine).body.statements, ())
        for node in harness.nodes(routine):
            # A one-line callback has been read with the test that it is part of, or only filters a list.
            if isinstance(node, b.Lambda) and len(node.statements) > 1:
                reader.read(node.statements, ())
        # One sound test, or a look at the links themselves, makes up for a quick test before it.
        is_sound = "minds-links" in mark.values or any(found.subject.links == "resolved" for found in reader.guards)
        for found in reader.guards:
            by_prefix = found.by_prefix and "minds-boundary" not in mark.values
            keeps_links = (
                found.subject.links == "kept" and not is_sound and not _minds_links_later(harness, routine, found.line)
            )
            faults = ["compares a string prefix, which a sibling folder with a longer name also has"] * by_prefix
            faults += ["never resolves links, so one inside the root can lead out of it"] * keeps_links
            if faults:
                is_guard = by_prefix or found.line not in reader.answers or _serves_a_guard(harness, routine)
                yield Hit(
                    routine.path,
                    found.line,
                    f"this check {', and '.join(faults)}",
                    "Resolve links in both paths, then compare whole components.",
                    severity=None if is_guard else "note",
                    weight=len(faults),
                )


def _minds_links_later(harness: Harness, routine: Routine, line: int) -> bool:
    """In the function itself, or in each of its callers."""
    calls, minds = calls_of(harness.analysis), table("weak-path-check")["looks-at-links"]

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
