"""Tests that a path stays inside a root, and that a sibling folder or a link can defeat."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.scan import Scan
from archscan.rules.path_comparisons import Comparison, comparison_at
from archscan.rules.path_values import PathValues
from archscan.rules.reading import functions_with, last_name, pattern, strings_in, words
from archscan.rules.rule import Hit, rule, table

_MARK = "lint.path"
_DEEPEST_CALL = 3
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
    # A path that cannot be followed is unknown, and must not cost the file its other facts.
    with contextlib.suppress(RecursionError):
        yield from _marks(file)


def _marks(file: InspectedFile) -> Iterator[Mark]:
    idioms = table("weak-path-check")
    functions = file.facts.functions
    cache: dict[int, PathValues] = {}
    for index in _candidates(file):
        code = file.function_code(index).decode("latin-1")
        if not pattern(idioms["about-paths"]).search(code) or not (body := file.body(index)):
            continue
        reader = _Guards(PathValues(file, index, cache), functions[index].name)
        reader.read(body.statements, ())
        for node in b.walk(body):
            # A one-line callback has been read with the test that it is part of, or only filters a list.
            if isinstance(node, b.Lambda) and len(node.statements) > 1:
                reader.read(node.statements, ())
        # One sound test, or a look at the links themselves, makes up for a quick test before it.
        minds_links = pattern(idioms["minds-links"]).search(code) is not None
        resolved = minds_links or any(found.subject.links == "resolved" for found in reader.guards)
        for found in reader.guards:
            links = "unknown" if resolved else found.subject.links
            helper = "" if resolved else found.subject.helper
            by_prefix = found.by_prefix and not pattern(idioms["minds-boundary"]).search(code)
            role = "answers" if found.line in reader.answers else "refuses"
            if by_prefix or helper or links in ("kept", "given"):
                yield Mark(_MARK, index, found.line, "prefix" if by_prefix else "", (links, helper, role))


class _Test(NamedTuple):
    comparison: Comparison
    true_inside: bool


class _Guards:
    """Finds the comparisons that decide a refusal, as against those that only choose how to show a path."""

    def __init__(self, values: PathValues, function: str) -> None:
        self._values = values
        self._idioms = table("weak-path-check")
        self._is_guard = not set(words(function)).isdisjoint(self._idioms["guard-words"])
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
            for part in node.managers if isinstance(node, b.With) else (node,):
                self._values.note(part)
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
            self._values.note(node)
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
            for clause in node.clauses:
                self._values.note(clause)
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
    that shorten a path for display; and a path whose origin cannot be followed.
    """
    for routine, mark in analysis.marks(_MARK):
        links, helper, role = mark.values
        if helper:
            keeps_links = _helper_keeps_links(analysis, routine, helper, tidied=links == "kept")
        else:
            keeps_links = links == "kept" or (links == "given" and _callers_keep_links(analysis, routine))
        faults = ["compares a string prefix, which a sibling folder with a longer name also has"] * bool(mark.detail)
        faults += ["never resolves links, so one inside the root can lead out of it"] * keeps_links
        if faults:
            remedy = "Resolve links in both paths, then compare whole components."
            is_guard = mark.detail or role == "refuses" or _serves_a_guard(analysis, routine)
            message = f"this check {', and '.join(faults)}"
            yield Hit(
                routine.path, mark.line, message, remedy, severity=None if is_guard else "note", weight=len(faults)
            )


def _serves_a_guard(analysis: Analysis, routine: Routine) -> bool:
    """A test of containment may only sort or label paths, where links do no harm."""
    users = [routine, *(edge.caller for edge in analysis.calls.callers(routine))]
    named = {word for user in users for word in words(user.outline.qualname)}
    return len(users) == 1 or not named.isdisjoint(table("weak-path-check")["access-words"])


def _around(analysis: Analysis, start: list[Routine], *, upward: bool) -> list[Routine]:
    found = dict.fromkeys(start)
    for _ in range(_DEEPEST_CALL):
        edges = (
            edge for r in list(found) for edge in (analysis.calls.callers if upward else analysis.calls.callees)(r)
        )
        found.update(dict.fromkeys([edge.caller if upward else edge.target for edge in edges]))
    return list(found)


def _calls_any(routines: list[Routine], names: str) -> bool:
    return any(pattern(names).search(callee) for routine in routines for callee, _ in routine.outline.calls)


def _helper_keeps_links(analysis: Analysis, routine: Routine, helper: str, *, tidied: bool) -> bool:
    """It must be seen that the path is only tidied, here or in the helper, and that the helper resolves nothing."""
    idioms = table("weak-path-check")
    reached = _around(analysis, list(analysis.calls.resolve(routine, helper).targets), upward=False)
    tidies = _calls_any(reached, rf"(^|\.)({'|'.join(idioms['normalizes'])})$")
    return (tidied or tidies) and not _calls_any(reached, idioms["may-resolve"])


def _callers_keep_links(analysis: Analysis, routine: Routine) -> bool:
    """Only if it has callers, and nothing near them resolves a path at all."""
    callers = _around(analysis, [routine], upward=True)[1:]
    nearby = _around(analysis, callers, upward=False)
    return bool(callers) and not _calls_any(nearby, table("weak-path-check")["may-resolve"])
