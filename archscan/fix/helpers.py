"""Decides which of the copies that lint reports can be merged."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from archscan.fix.copies import Copy
from archscan.fix.home import Home, lost_comments
from archscan.fix.merging import existing_home, into_existing, into_new
from archscan.fix.outline import Unsafe
from archscan.fix.placement import Layout
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.link.entities import Routine
from archscan.model.findings import Finding
from archscan.model.text import counted
from archscan.rules.suppression import Suppressions

RULE = "duplicate-helper"
Item = TypeVar("Item")
_ANOTHER_NAME = "its copy in {} has another name, {}(); give them one name to merge them"
_DIRECTIVE = re.compile(r"#\s*(archscan|type|noqa|pragma|pyright|fmt|ruff|pylint)\b")


class Merge(NamedTuple):
    edit: Edit
    relies_on: frozenset[str]  # Merges that share a file cannot be made in one round.
    home: Home | None


class Planner:
    """Plans each merge against the tree as it is. `made` holds the modules that earlier rounds added."""

    def __init__(self, workspace: Workspace, made: dict[str, Home]) -> None:
        self.workspace = workspace
        self.made = made
        self.layout = Layout(workspace)
        self.skipped: list[Remark] = []

    def merges(self, findings: Iterable[Finding]) -> Iterator[Merge]:
        for finding in (finding for finding in findings if finding.rule == RULE):
            routines = self._routines(finding)
            copies = list(self._copies(routines))
            for group in _grouped(copies, lambda copy: copy.identity):
                unlike = sum(
                    copy.name == group[0].name and copy.function.shape != group[0].function.shape for copy in copies
                )
                unlike += sum(routine.name != group[0].name for routine in routines)
                if 1 < len(group) < unlike:
                    for copy in group:
                        self._skip(copy, "most of its copies have another name or signature, and need the same home")
                elif len(group) > 1:
                    yield from self._merge(group)
                elif len(copies) > 1:
                    other = max((c for c in copies if c is not group[0]), key=lambda c: _likeness(c, group[0]))
                    self._skip(group[0], _difference(group[0], other))

    def _routines(self, finding: Finding) -> list[Routine]:
        analysis = self.workspace.analysis
        places = [(finding.path, finding.line), *((site.path, site.line) for site in finding.evidence)]
        suppressions = Suppressions(analysis)
        return [
            routine
            for path, line in places
            for routine in analysis.symbols.routines[path][1:]
            if routine.outline.line == line
            and not suppressions.covers(Finding(rule=RULE, severity="note", path=path, line=line, message=""))
        ]

    def _copies(self, routines: list[Routine]) -> Iterator[Copy]:
        for routine in routines:
            try:
                if not routine.path.endswith(".py"):
                    raise Unsafe("only Python is rewritten")
                if routine.outline.owner:
                    raise Unsafe("it is a method, and sharing it needs a base class")
                # Reading a file with libcst is slow, and a name of its own already settles the matter.
                if routines[1:] and sum(other.name == routine.name for other in routines) == 1:
                    other = next(other for other in routines if other is not routine)
                    raise Unsafe(_ANOTHER_NAME.format(other.path, other.name))
                yield Copy(self.workspace, routine.path, routine.name)
            except Unsafe as reason:
                self.skipped.append(Remark(routine.path, routine.outline.line, RULE, f"{routine.name}(): {reason}"))

    def _skip(self, copy: Copy, reason: str) -> None:
        self.skipped.append(Remark(copy.path, copy.statement.line, RULE, f"{copy.name}(): {reason}"))

    def _merge(self, copies: list[Copy]) -> Iterator[Merge]:
        existing = existing_home(self.layout, copies)
        if existing and len(existing[1]) == len(copies) - 1:
            yield from self._planned(copies, existing)
            return
        tops: dict[Copy, Hashable] = {}
        for copy in copies:
            try:
                tops[copy] = self.layout.scope(copy.path)
            except Unsafe as reason:
                self._skip(copy, str(reason))
        for group in _grouped(list(tops), tops.get):
            if len(group) > 1:
                yield from self._planned(group, existing_home(self.layout, group), whole=True)
            elif len(tops) > 1:
                self._skip(group[0], "its copies lie in other packages or script folders, which it does not import")
        if existing:
            yield from self._planned([existing[0], *existing[1]], existing)

    def _planned(
        self, copies: list[Copy], existing: tuple[Copy, dict[Copy, str]] | None, *, whole: bool = False
    ) -> Iterator[Merge]:
        try:
            if any(_DIRECTIVE.search(line) for a in copies for b in copies for line in lost_comments(a, b)):
                raise Unsafe("its copies carry different directives for checkers")
            if existing and (not whole or len(existing[1]) == len(copies) - 1):
                home, path, texts = None, existing[0].path, into_existing(*existing)
            else:
                home, texts = into_new(self.layout, copies, self.made)
                path = home.path
            contents = {changed: self.workspace.encoded(changed, text) for changed, text in texts.items()}
        except Unsafe as reason:
            self._skip(copies[0], str(reason))
            return
        message = f"{copies[0].name}(): {counted(len(copies), 'copy', 'copies')} now share {path}"
        remark = Remark(copies[0].path, copies[0].statement.line, RULE, message)
        yield Merge(Edit(contents, (remark,)), frozenset({path, *contents}), home)


def _grouped(items: Sequence[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _likeness(copy: Copy, other: Copy) -> tuple[bool, bool]:
    return copy.name == other.name, copy.function.shape == other.function.shape


def _difference(copy: Copy, other: Copy) -> str:
    if copy.name != other.name:
        return _ANOTHER_NAME.format(other.path, other.name)
    if copy.function.shape != other.function.shape:
        return f"its copy in {other.path} has another signature"
    for name, need in copy.needs.items():
        if need.meaning == ("member", copy.path, name) and other.outline.binders(name) and not other.imports_of(name):
            return f"it uses its own module's `{name}`, and the copy in {other.path} uses another"
        if name not in other.needs or other.needs[name].meaning != need.meaning:
            return f"`{name}` means something else in {other.path}"
    if copy.function.imports_relatively:
        return f"its relative import means something else in {other.path}"
    return f"its docstring differs from that in {other.path}, and may be read at run time"
