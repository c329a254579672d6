"""From the marks of every file to the map of where each concern lives."""

from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec.structs import replace

from archscan.flow.frameworks import running_the_loop
from archscan.flow.sketch import sketch_of
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.concerns.declaration import BUILT_IN, CENTRAL, ENOUGH, Declaration, Signal, declarations
from archscan.measure.concerns.duplicates import duplicate_groups
from archscan.measure.concerns.failures import error_handling
from archscan.measure.concerns.homes import Standing, homes_among, standings
from archscan.measure.concerns.strategies import confirmed, strategies
from archscan.measure.concerns.work import Work, declared_parts, find_work, with_traced
from archscan.model.concerns import Concern, ConcernMap
from archscan.model.tools import GateMap

_GATE = Signal("permissions", -1, "is the check that a tool passes before it acts", ENOUGH)
_GUARD = Signal("errors", -1, "catches whatever a tool raises", CENTRAL, "guard tool dispatch")
_LONGEST_SHARE = 40  # Lines of code. A longer function does other things too, and no more of it is counted.


def map_concerns(analysis: Analysis, gates: GateMap) -> ConcernMap:
    declared = declarations(analysis.settings)
    sketch = analysis.shared(sketch_of)
    sketch.handlers |= dict.fromkeys(_handlers(analysis, gates), True)
    work = {declaration.name: find_work(sketch, declaration) for declaration in declared}
    # A tool's check is often only where the question is put, so it adds no module to those that reach a verdict.
    deciding = {item.routine.path for item in work["permissions"]}
    checks = (site for site in gates.gates if site.path in deciding or not deciding)
    work["permissions"] = with_traced(analysis, work["permissions"], _GATE, checks)
    dispatchers = {(site.path, site.function) for site in gates.dispatchers}
    guards = (site for site in gates.guarded_dispatch if (site.path, site.function) in dispatchers)
    work["errors"] = with_traced(analysis, work["errors"], _GUARD, guards)
    work["context"] = confirmed(sketch, work["context"])
    # Any package can have errors of its own; the other concerns arise only around the loop.
    loops = {"errors": _loop_files(gates, work["context"])}
    concerns = {d.name: _concern(analysis, d, work[d.name], loops.get(d.name, set())) for d in declared}
    if framework := None if gates.dispatchers else running_the_loop(analysis):
        concerns |= {name: replace(concerns[name], framework=framework.name) for name in BUILT_IN}
    with_code = sum(file.loc != 0 for file in analysis.facts.values())
    metrics: dict[str, float | None] = {}
    for name, concern in concerns.items():
        metrics |= {f"{name}_{key}": value for key, value in _metrics(concern, with_code).items()}
    return ConcernMap(
        concerns=concerns,
        strategies=strategies(work["context"]),
        error_handling=error_handling(analysis, gates, work["errors"]),
        metrics=metrics,
    )


def _handlers(analysis: Analysis, gates: GateMap) -> Iterator[Routine]:
    """The functions that were found to be tools."""
    for tool in gates.tools:
        for routine in analysis.symbols.routines.get(tool.path, ())[1:]:
            if 0 <= routine.outline.line - tool.line <= len(routine.outline.decorators):
                yield routine


def _loop_files(gates: GateMap, context: Sequence[Work]) -> set[str]:
    """Where tools are dispatched or the history is rewritten."""
    rewriters = (item for item in context if any(s.strategy in ("summarize", "drop-oldest") for s, _ in item.hits))
    return {site.path for site in gates.dispatchers} | {item.routine.path for item in rewriters}


def _concern(analysis: Analysis, declaration: Declaration, work: Sequence[Work], loop: Set[str]) -> Concern:
    implementers = {item.routine.path for item in work if item.is_enough}
    by_module: dict[str, list[Work]] = {}
    for item in sorted(work, key=lambda item: (-item.weight, item.routine.path, item.routine.index)):
        if item.weight and item.routine.path in implementers:
            by_module.setdefault(item.routine.path, []).append(item)
    ranked = standings(analysis, declaration, by_module, loop)
    homes = homes_among(ranked, declaration)
    order = dict.fromkeys([*homes, *(standing.path for standing in ranked)])
    home_users = {user for standing in ranked if standing.path in homes for user in standing.users}
    return Concern(
        homes=homes,
        modules=tuple(sorted(implementers)),
        users=tuple(sorted({user for standing in ranked for user in standing.users} - implementers)),
        uses=tuple(sorted(site for standing in ranked for site in standing.uses if site.path not in implementers)),
        bypassers=tuple(sorted(implementers - {*homes} - home_users - _used_by(homes, ranked))),
        duplicates=duplicate_groups(analysis, [item for items in by_module.values() for item in items]),
        sites=tuple(site for path in order for item in by_module[path] for site in item.sites()),
        functions=sum(bool(item.routine.index) for items in by_module.values() for item in items),
        lines={path: _lines(analysis, declaration, by_module[path]) for path in sorted(by_module)},
    )


def _used_by(homes: Sequence[str], ranked: Sequence[Standing]) -> set[str]:
    return {standing.path for standing in ranked if not standing.users.isdisjoint(homes)}


def _lines(analysis: Analysis, declaration: Declaration, items: Sequence[Work]) -> int:
    """Work outside any function, such as a list of exception types, counts one line for each type and member."""
    routines = {item.routine for item in items if item.routine.index}
    inside = sum(min(routine.outline.loc, _LONGEST_SHARE) for routine in routines if routine.parent not in routines)
    return inside + sum(declared_parts(analysis, declaration, i.routine.path) for i in items if not i.routine.index)


def _metrics(concern: Concern, module_count: int) -> Mapping[str, float | None]:
    weights = concern.weights()
    total = weights.total()
    concentration = sum((weight / total) ** 2 for weight in weights.values())
    found = {
        "modules": len(concern.modules),
        "functions": concern.functions,
        "home_share": round(weights[concern.homes[0]] / total, 4) if concern.homes else 0.0,
        "effective_modules": round(1 / concentration, 4) if total else 0.0,
        "scattering": round(module_count / (module_count - 1) * (1 - concentration), 4) if len(weights) > 1 else 0.0,
        "bypassers": len(concern.bypassers),
    }
    return dict.fromkeys(found) if concern.framework and not total else found
