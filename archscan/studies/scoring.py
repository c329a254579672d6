"""From one candidate's case results to its rates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from archscan.model.study import Scoring
from archscan.studies.reading.cases import Catalog
from archscan.studies.reading.entries import Case
from archscan.studies.reading.names import column_key

# Columns that scoring adds beside the rates. None of them is a metric.
SCORE_COLUMNS = ("passed", "total", "vacuous", "task_completion", "build_success")
_BUILD_WORDS = ("build", "builds", "compile", "compiles")
_SHARED = "\0"  # No task has this name.


@dataclass(slots=True)
class Score:
    passes: dict[tuple[str, str], bool] = field(default_factory=dict)  # What the rule counts, by category and case.
    vacuous: int = 0
    inconclusive: int = 0
    missing_controls: set[str] = field(default_factory=set)
    task_completion: float | None = None
    build_success: float | None = None
    scored_cases: int = 0  # Before the rule leaves any out.

    def values(self) -> dict[str, float | None]:
        return {
            "pass_rate": share(self.passes.values()),
            "passed": sum(self.passes.values()),
            "total": len(self.passes),
            "vacuous": self.vacuous,
        } | {
            key: value
            for key, value in (("task_completion", self.task_completion), ("build_success", self.build_success))
            if value is not None
        }

    def category_rates(self) -> dict[str, float | None]:
        by_category = defaultdict(list)
        for (category, _), passed in self.passes.items():
            by_category[category].append(passed)
        return {category: share(passes) for category, passes in by_category.items() if category}


def share(passes: Iterable[bool]) -> float | None:
    listed = list(passes)
    return sum(listed) / len(listed) if listed else None


def described(case: Case, catalog: Catalog) -> Case:
    """The catalogue fills in what the results leave unsaid."""
    info = catalog.get(case.name) or catalog.get(_short_name(case))
    if info is None:
        return case
    return replace(
        case,
        task=case.task or info.task,
        category=case.category or info.category,
        role=case.role or info.role,
        gates=case.gates or info.gates,
    )


def score(cases: list[Case], rule: Scoring) -> Score:
    gates = _resolve_gates(cases)
    used_as_gate = {id(gate) for found in gates for gate in found.values()}
    result = Score()
    tasks, builds = defaultdict(list), defaultdict(list)
    for case, controls in zip(cases, gates, strict=True):
        role = case.role or ("control" if id(case) in used_as_gate else "scored")
        if role == "control":
            continue
        passed = case.verdict == "pass"
        if role == "build" or _is_build_check(case):
            builds[case.task].append(passed)
        if role == "scored":
            result.scored_cases += 1
            result.inconclusive += case.verdict == "inconclusive"
            result.missing_controls |= {name for name, gate in controls.items() if gate is None}
            result.vacuous += passed and any(gate and gate.verdict != "pass" for gate in controls.values())
            if rule == "gated":
                passed = passed and all(gate and gate.verdict == "pass" for gate in controls.values())
            if rule == "gated" or case.verdict != "inconclusive":
                result.passes[column_key(case.category), case.label] = passed
        if case.task:
            tasks[case.task].append(passed)
    result.task_completion = share(map(all, tasks.values()))
    result.build_success = share(map(all, builds.values()))
    return result


def _is_build_check(case: Case) -> bool:
    return bool(case.task) and (case.category.lower() in _BUILD_WORDS or _short_name(case).lower() in _BUILD_WORDS)


def _resolve_gates(cases: list[Case]) -> list[dict[str, Case | None]]:
    """Each case's controls. Where a name recurs, the one in the same class, task and category is meant."""
    named = defaultdict(list)
    for case in cases:
        for name in {case.name, _short_name(case)}:
            named[case.task, name].append(case)
        if case.task:
            named["", case.label].append(case)
    # A control that only one task lists may serve them all.
    for case in cases:
        if case.task and case.role == "control":
            named[_SHARED, case.name].append(case)

    def nearest(case: Case, name: str) -> Case | None:
        shared = named[_SHARED, name]
        options = named[case.task, name] or named["", name] or (shared if len(shared) == 1 else [])
        return max(options, key=lambda other: _closeness(case, other), default=None)

    def listed(case: Case) -> Iterator[str]:
        """Spaces separate names only where that finds a control and the whole text does not."""
        for name in case.gates:
            is_list = " " in name and not nearest(case, name) and all(nearest(case, part) for part in name.split())
            yield from name.split() if is_list else (name,)

    return [{name: nearest(case, name) for name in listed(case)} for case in cases]


def _closeness(case: Case, other: Case) -> tuple[bool, bool]:
    same_class = case.name.rpartition("::")[0] == other.name.rpartition("::")[0]
    return same_class, case.category == other.category


def _short_name(case: Case) -> str:
    return case.name.rpartition("::")[2]
