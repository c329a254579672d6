"""From a folder to a patch. Edits are made on a draft, which is linted again before they are kept."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from archscan.config import load_settings, overridden
from archscan.fix import encodings, helpers
from archscan.fix.changes import Change, line_before, unified_patch, write_together
from archscan.fix.helpers import Planner
from archscan.fix.merging import Home, Merge, edit_for
from archscan.fix.outline import Unsafe
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.link.analysis import Analysis
from archscan.link.imports import Imports
from archscan.measure.size import summarize
from archscan.model.files import StrPath
from archscan.model.findings import SEVERITIES, Finding
from archscan.model.record import Record
from archscan.model.scan import Scan
from archscan.model.settings import RunOptions
from archscan.model.tree import Tree, TreeFile
from archscan.pipeline.analysis import analyse
from archscan.pipeline.extraction import gather_facts
from archscan.pipeline.opening import opens_packed
from archscan.pipeline.scan import measure
from archscan.rules.catalogue import RULES, by_settings
from archscan.rules.engine import run_rules


class FixReport(Record, frozen=True, kw_only=True):
    patch: bytes  # Its paths are relative to the scanned folder.
    files: tuple[str, ...]  # Those that change.
    fixed: tuple[Remark, ...]
    skipped: tuple[Remark, ...]


@opens_packed
def fix(
    path: StrPath,
    *,
    write: bool = False,
    exclude: Sequence[str] = (),
    include_tests: bool | None = None,
    config: StrPath | None = None,
    cache: bool = True,
    jobs: int | None = 1,
) -> FixReport:
    """Add missing encodings and merge identical helpers. No file is touched unless `write` is set."""
    root = Path(path)
    settings = overridden(load_settings(root, config), exclude, include_tests=include_tests, counting="standard")
    original = analyse(root, settings, RunOptions(jobs=jobs, cache=cache))
    with tempfile.TemporaryDirectory(prefix="archscan-") as scratch:
        session = _Session(_Draft(original), Path(scratch))
        session.run()
    tree = original.tree
    changes = [
        Change(tree.real_names.get(name, name), session.originals[name], content)
        for name, content in sorted(session.contents.items())
    ]
    if write:
        write_together(tree.root, changes)
    return FixReport(
        patch=unified_patch(changes),
        files=tuple(sorted(session.contents)),
        fixed=tuple(sorted(session.fixed)),
        skipped=tuple(sorted({session.in_original(remark, write) for remark in session.skipped})),
    )


class _Draft:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.workspace = Workspace(analysis)
        self._rules = by_settings(analysis.settings.lint.select, analysis.settings.lint.ignore, RULES)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those that can be fixed. Their rules read no measure, which saves most of the time."""
        unmeasured = Scan(name="", summary=summarize(list(self.analysis.facts.values())))
        return run_rules(self.analysis, unmeasured, self._rules & {encodings.RULE, helpers.RULE}).open

    @cached_property
    def tally(self) -> Counter[tuple[str, str]]:
        """How many findings of each rule reach each severity. Places are no guide, since code moves."""
        found = run_rules(self.analysis, measure(self.analysis, ""), self._rules).open
        return Counter((f.rule, level) for f in found for level in SEVERITIES[SEVERITIES.index(f.severity) :])


class _Session:
    """Works in rounds until one changes nothing, so that a second run has nothing to do."""

    def __init__(self, draft: _Draft, scratch: Path) -> None:
        self.draft = draft
        self.scratch = scratch
        self.originals: dict[str, bytes | None] = {}
        self.contents: dict[str, bytes] = {}
        self.homes: dict[str, Home] = {}
        self.fixed: list[Remark] = []
        self.skipped: list[Remark] = []
        self._refused: dict[tuple[str, str], str] = {}

    def run(self) -> None:
        while True:
            self.skipped = []
            if not (self._add_encodings() or self._merge_helpers()):
                return

    def _add_encodings(self) -> bool:
        planned = list(encodings.plan_encodings(self.draft.workspace, self.draft.findings))
        self.skipped += (item for item in planned if isinstance(item, Remark))
        edits = [item for item in planned if isinstance(item, Edit)]
        if edits:
            # An encoding may make two helpers identical, so this draft is kept without a comparison.
            self._keep(edits, self._with(edits))
            self.homes = {path: home for path, home in self.homes.items() if not any(path in e.contents for e in edits)}
        return bool(edits)

    def _merge_helpers(self) -> bool:
        planner = Planner(self.draft.workspace, self.homes, self._refused)
        merges = list(planner.merges(self.draft.findings))
        self.skipped += planner.skipped
        if merges:
            self._try(merges)
        return bool(merges)

    def _try(self, merges: list[Merge]) -> None:
        try:
            edit = edit_for(self.draft.workspace, merges)
            draft = self._with([edit])
            if added := sorted({rule for rule, _ in draft.tally - self.draft.tally}):
                raise Unsafe(f"merging it would add a finding of {', '.join(added)}")
        except Unsafe as reason:
            if len(merges) > 1:
                self._try(merges[: len(merges) // 2])  # The next round plans the rest again.
            else:
                self._refused[merges[0].remark.path, next(iter(merges[0].users)).name] = str(reason)
            return
        self._keep([edit], draft)
        self.homes = {path: home for path, home in self.homes.items() if path not in edit.contents}
        self.homes |= {merge.home.path: merge.home for merge in merges if isinstance(merge.home, Home)}

    def _keep(self, edits: Iterable[Edit], draft: _Draft) -> None:
        before = self.draft.workspace
        for edit in edits:
            for path in edit.contents.keys() - self.originals.keys():
                self.originals[path] = before.content(path) if path in before.analysis.tree.files else None
            self.contents |= edit.contents
            self.fixed += edit.remarks
        self.draft = draft

    def _with(self, edits: Iterable[Edit]) -> _Draft:
        """The tree after these edits. Changed files live in the scratch folder, and only they are read again."""
        old = self.draft.analysis
        files, locations = dict(old.tree.files), dict(old.tree.real_names)
        contents = {path: content for edit in edits for path, content in edit.contents.items()}
        for path, content in contents.items():
            location = self.scratch / os.urandom(8).hex()
            location.write_bytes(content)
            locations[path] = str(location)
            files[path] = replace(files.get(path) or TreeFile(path, 0, False, "python", None), size=len(content))
        tree = Tree(old.tree.root, dict(sorted(files.items())), old.tree.skipped, old.tree.problems, locations)
        fresh = gather_facts(tree, [files[path] for path in contents], old.settings, RunOptions(jobs=1, cache=False))
        facts = dict(sorted({**old.facts, **fresh}.items()))
        return _Draft(Analysis(tree, facts, Imports(tree, facts), old.settings))

    def in_original(self, remark: Remark, written: bool) -> Remark:
        """The remark with the line that it has on disk."""
        before = self.originals.get(remark.path)
        if written or before is None:
            return remark
        return replace(remark, line=line_before(before, self.contents[remark.path], remark.line))
