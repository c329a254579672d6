"""From a folder to a ranked list of findings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, get_args

from msgspec.structs import replace

from archscan.config import load_settings, overridden
from archscan.extract.discover import TESTS
from archscan.link.analysis import Analysis
from archscan.model.backing import ALL_TOOLS, named_tools
from archscan.model.errors import UsageError
from archscan.model.evidence import Problem
from archscan.model.files import StrPath
from archscan.model.findings import SEVERITIES, FailOn, Finding, Gate, LintReport, LintSettings
from archscan.model.secrets import masked_prose
from archscan.model.settings import RunOptions
from archscan.model.text import counted
from archscan.model.tools import Tool
from archscan.model.version import VERSION
from archscan.pipeline.analysis import analyse
from archscan.pipeline.opening import opens_packed, tree_name
from archscan.pipeline.project import name_in, project_of
from archscan.pipeline.scan import collector_paused, judged
from archscan.rules import baseline as baselines
from archscan.rules.catalogue import CONTRACT_PREFIX, RULES, by_settings, expand, rule_names
from archscan.rules.engine import is_lone_file

Placed = TypeVar("Placed", Finding, Problem, Tool)


@opens_packed
def lint(
    path: StrPath,
    *,
    files: Sequence[StrPath] = (),
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    profile: StrPath | None = None,
    baseline: StrPath | None = None,
    write_baseline: StrPath | None = None,
    fail_on: FailOn | None = None,
    exclude: Sequence[str] = (),
    include_tests: bool | None = None,
    config: StrPath | None = None,
    cache: bool = True,
    jobs: int | None = 1,
) -> LintReport:
    """Lint a folder, or a file within its project. `LintReport.failed` says whether a finding reaches `fail_on`.

    With `files`, which lie in that folder, all of it is analysed and only their findings are reported.
    `select` and `ignore` take rule names and globs. `write_baseline` accepts every finding into that file.
    Arguments that are left out take their value from `config`, or else from the tree's own settings.
    """
    root = Path(path)
    if os.path.isfile(root) and (project := project_of([root])):
        root, files = project, [root]
    only = {name_in(root, Path(file)) for file in files}
    settings = overridden(load_settings(root, config), exclude, include_tests=include_tests, counting="standard")
    own = settings.lint
    fail_on = fail_on or own.fail_on
    if fail_on not in get_args(FailOn):
        raise UsageError(f"fail_on cannot be {fail_on!r}. Choose from {', '.join(get_args(FailOn))}.")
    profile_name = _profile_in(root, own) if profile is None else os.fspath(profile)
    names = _chosen(own, select, ignore, has_profile=profile_name is not None)
    stored = baseline if baseline is not None else own.baseline and root / own.baseline
    accepted = baselines.read_baseline(Path(stored)) if stored and write_baseline is None else None

    target = _target_of(profile_name)
    settings = replace(settings, lint=replace(own, thorough=True, python_version=own.python_version or target))
    run = RunOptions(jobs=jobs, cache=cache)
    with collector_paused():
        analysis = analyse(root, settings, run)
        if any(path in analysis.tree.files and analysis.tree.files[path].left_out == TESTS for path in only):
            analysis = analyse(root, replace(settings, include_tests=True), run)
        of_profile, gate = _apply_profile(analysis, profile_name)
        others = [finding for finding in of_profile if finding.rule in names]
        scan, found = judged(analysis, run, tree_name(root), names, others)
    identify = baselines.Fingerprinter(analysis)
    split = baselines.Split(tuple(map(identify, found.open)), (), 0)
    if write_baseline is not None:
        baselines.write_baseline(Path(write_baseline), _within(only, split.new), names, only)
        split = baselines.Split((), split.new, 0)
    elif accepted is not None:
        split = baselines.split_by(accepted, split.new, names)
    new = tuple(finding for finding in split.new if not only or not only.isdisjoint(_files_of(finding)))
    elsewhere = sum(finding.severity == "error" and finding not in new for finding in split.new) if only else 0
    split = baselines.Split(new, _within(only, split.known), 0 if only else split.gone)
    failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    reported = {finding.path for finding in (*found.open, *found.suppressed) if finding.rule == "syntax-error"}
    report = LintReport(
        name=scan.name,
        version=VERSION,
        modules=scan.summary.modules,
        fail_on=fail_on,
        failed=any(finding.severity in failing for finding in split.new),
        rules=tuple(names),
        findings=split.new,
        baselined=split.known,
        suppressed=tuple(map(identify, _within(only, found.suppressed))),
        problems=(*_within(only, (p for p in scan.problems if p.path not in reported)), *_unchecked(analysis, only)),
        notes=_notes(
            analysis, sum(t.verdict == "unknown" for t in _within(only, scan.tools)), split.gone, elsewhere, names
        ),
        gate=gate,
    )
    return masked_prose(report)


def _within(only: set[str], placed: Iterable[Placed]) -> tuple[Placed, ...]:
    return tuple(each for each in placed if not only or each.path in only)


def _files_of(finding: Finding) -> list[str]:
    """One on several tools or imports belongs to the file of each."""
    is_shared = finding.subject == ALL_TOOLS or len(named_tools(finding)) > 1 or finding.rule == "unresolved-import"
    return [finding.path, *(site.path for site in finding.evidence if is_shared)]


def _unchecked(analysis: Analysis, only: set[str]) -> Iterator[Problem]:
    for path in sorted(only):
        file = analysis.tree.files.get(path)
        if file is None or (file.language and file.left_out):
            yield Problem(path, f"left out of the project ({file.left_out if file else 'its folder is not read'})")
        elif not file.language:
            yield Problem(path, "no source code, so only the rules on manifests and installers can apply")


def _profile_in(root: Path, settings: LintSettings) -> str | None:
    """A file that the settings name lies relative to the tree."""
    name = settings.profile
    return str(root / name) if name and os.path.isfile(root / name) else name


def _target_of(profile: str | None) -> str | None:
    """The Python that the benchmark runs. Reading it first also reports a bad profile before the scan."""
    if profile is None:
        return None
    from archscan.rules.contract.schema import load_profile

    return load_profile(profile).python or None


def _chosen(settings: LintSettings, select: Sequence[str], ignore: Sequence[str], *, has_profile: bool) -> list[str]:
    """`select` replaces the choice in the settings, and `ignore` adds to it."""
    selected = expand([select] if isinstance(select, str) else select, "--select")
    configured = by_settings(settings.select, settings.ignore, rule_names())
    names = (selected or configured) - expand([ignore] if isinstance(ignore, str) else ignore, "--ignore")
    if selected and not has_profile and all(name.startswith(CONTRACT_PREFIX) for name in selected):
        raise UsageError("--select names only rules that a profile supplies. Add --profile doc2harness.")
    return [name for name in rule_names() if name in names and (has_profile or name in RULES)]


def _apply_profile(analysis: Analysis, profile: str | None) -> tuple[list[Finding], Gate | None]:
    if profile is None:
        return [], None
    from archscan.rules.contract.profile import apply_profile

    return apply_profile(analysis, profile)


def _notes(analysis: Analysis, unknown_tools: int, gone: int, elsewhere: int, names: Sequence[str]) -> tuple[str, ...]:
    notes = []
    if is_lone_file(analysis):
        notes.append("The file belongs to no project, so the rules that need the whole tree did not run.")
    elif unknown_tools and "ungated-tool" in names:
        notes.append(
            f"{counted(unknown_tools, 'tool')} could not be traced to the end; `archscan PATH --tools` says why."
        )
    if gone:
        notes.append(f"{counted(gone, 'finding')} in the baseline no longer found; --write-baseline drops them.")
    if elsewhere:
        notes.append(f"The project's other files have {counted(elsewhere, 'error')}.")
    return tuple(notes)
