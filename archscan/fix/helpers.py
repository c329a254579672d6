"""Decides which of the copies that lint reports can be merged."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from archscan.fix.copies import Copy
from archscan.fix.merging import Home, Merge, existing_home, lost_comments, new_home
from archscan.fix.outline import Unsafe
from archscan.fix.placement import Layout
from archscan.fix.workspace import Remark, Workspace
from archscan.link.entities import Routine
from archscan.model.findings import Finding
from archscan.model.text import counted
from archscan.rules.suppression import is_silenced

RULE = "duplicate-helper"
Item = TypeVar("Item")
_DIRECTIVE = re.compile(r"#\s*(archscan|type|noqa|pragma|pyright|fmt|ruff|pylint)\b")


class Planner:
    """Plans one round of merges, of which any first part can be made alone. `made` holds this run's new modules."""

    def __init__(self, workspace: Workspace, made: dict[str, Home], refused: dict[tuple[str, str], str]) -> None:
        self.workspace = workspace
        self.made = dict(made)
        self.refused = refused  # Why, by path and helper.
        self.layout = Layout(workspace)
        self.skipped: list[Remark] = []
        self._is_silenced = partial(is_silenced, workspace.analysis, RULE)
        self._at_line = {(r.path, r.outline.line): r for r in workspace.analysis.symbols.all_routines() if r.index}
        self._roles: dict[str, str] = {}
        self._merged: set[Copy] = set()

    def merges(self, findings: Iterable[Finding]) -> Iterator[Merge]:
        for finding in (finding for finding in findings if finding.rule == RULE):
            routines = self._routines(finding)
            copies = list(self._copies(routines))
            for group in _grouped(copies, lambda copy: copy.identity):
                unlike = sum(copy.name == group[0].name and copy.shape != group[0].shape for copy in copies)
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
        places = [(finding.path, finding.line), *((site.path, site.line) for site in finding.evidence)]
        return [self._at_line[path, line] for path, line in places if not self._is_silenced(path, line)]

    def _copies(self, routines: list[Routine]) -> Iterator[Copy]:
        for routine in routines:
            try:
                if not routine.path.endswith(".py"):
                    raise Unsafe("only .py files are merged")
                if routine.outline.owner:
                    raise Unsafe("it is a method, and sharing it needs a base class")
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
            if refusal := self.refused.get((copies[0].path, copies[0].name)):
                raise Unsafe(refusal)
            if any(_DIRECTIVE.search(line) for a in copies for b in copies for line in lost_comments(a, b)):
                raise Unsafe("its copies carry different directives for checkers")
            stays = existing and (not whole or len(existing[1]) == len(copies) - 1)
            home, users = existing if existing and stays else new_home(self.layout, copies, self.made)
        except Unsafe as reason:
            self._skip(copies[0], str(reason))
            return
        # Within a round, a file either loses helpers, or keeps them, or takes new ones. The rest waits for the next.
        roles = {copy.path: "loses" for copy in users} | {home.path: "takes" if isinstance(home, Home) else "keeps"}
        if self._merged.isdisjoint(copies) and all(self._roles.get(path, role) == role for path, role in roles.items()):
            self._roles |= roles
            self._merged.update(copies)
            if isinstance(home, Home):
                self.made[home.path] = home
            message = f"{copies[0].name}(): {counted(len(copies), 'copy', 'copies')} now share {home.path}"
            yield Merge(home, users, Remark(copies[0].path, copies[0].statement.line, RULE, message))


def _grouped(items: Sequence[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _likeness(copy: Copy, other: Copy) -> tuple[bool, bool]:
    return copy.name == other.name, copy.shape == other.shape


def _difference(copy: Copy, other: Copy) -> str:
    if copy.name != other.name:
        return f"its copy in {other.path} has another name, {other.name}(); give them one name to merge them"
    if copy.shape != other.shape:
        return f"its copy in {other.path} has another signature"
    for name, need in copy.needs.items():
        if need.meaning == ("member", copy.path, name) and other.outline.binders[name] and not other.imports_of(name):
            return f"it uses its own module's `{name}`, and the copy in {other.path} uses another"
        if name not in other.needs or other.needs[name].meaning != need.meaning:
            return f"`{name}` means something else in {other.path}"
    if copy.imports_relatively:
        return f"its relative import means something else in {other.path}"
    return f"its docstring differs from that in {other.path}, and may be read at run time"
