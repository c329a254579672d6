"""Which of a concern's modules the others rely on."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from archscan.flow import sketch
from archscan.flow.callgraph import calls_of
from archscan.flow.program import called_by
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.concerns.declaration import CENTRAL, ENOUGH, Declaration, Signal
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.work import Work, callers, declared_parts, direct_callers
from archscan.model.evidence import Site

_MOST_HOMES = 3
_SMALL_HELPER = 8  # Calls. A function with so few does one job, whatever it is called.
_NAMED_FOR_IT = 1.6  # A file that both does the work and is named for it beats one that only does it.
_SIDELINE = 0.5  # For a file beside the main line, such as a plug-in.
_OFF_THE_LOOP = 0.5  # For a file that the agent's loop does not use, or uses as one of several.
_SEVERAL = 3  # Versions of one interface.
_CLEAR_LEAD = 1.3  # Over all others that do the same, which a module that nobody calls needs to be a home.
_RUNNER_UP = 0.4  # Of the best score.


class Standing(NamedTuple):
    path: str
    score: float
    users: frozenset[str]  # Other modules that call its work.
    uses: tuple[Site, ...]  # Where they do.
    local_callers: int
    main_part: Signal
    nearness: float  # To the loop. It orders the homes and makes none.

    @property
    def rank(self) -> float:
        return self.score * self.nearness


def standings(
    analysis: Analysis, declaration: Declaration, work: Mapping[str, Sequence[Work]], loop: Set[str]
) -> list[Standing]:
    """Each implementing module, best first. `loop` holds the files of the agent's loop, where nearness to it counts."""
    found = []
    near = _near(analysis, loop, work.keys())
    for path, items in work.items():
        relying = _relying(analysis, declaration, items)
        uses = [_call(analysis, caller, target) for caller, target in relying.items() if caller.path != path]
        strength = _strength(items)
        if any(not item.routine.index for item in items):
            strength += math.log(declared_parts(analysis, declaration, path))
            uses += [Site(e.source, e.line, "", f"imports {path}") for e in analysis.edges if e.target == path]
        users = frozenset(site.path for site in uses)
        local = sum(routine.path == path for routine in relying)
        reliance = len(users) + min(local, 4) / 4
        score = strength * (1 + reliance) ** (1 if declaration.shared else 0.35)
        score *= _place_factor(declaration, path)
        is_aside = path not in near or (loop and path not in loop and _is_one_of_several(items))
        main_part = max((item.hits[0][0] for item in items), key=lambda signal: signal.weight)
        found.append(Standing(path, score, users, tuple(uses), local, main_part, _OFF_THE_LOOP if is_aside else 1))
    return sorted(found, key=lambda standing: (-standing.rank, standing.path))


def homes_among(ranked: Sequence[Standing], declaration: Declaration) -> tuple[str, ...]:
    total = sum(standing.score for standing in ranked)

    def is_home(standing: Standing) -> bool:
        if declaration.shared:
            is_called = bool(standing.users) or standing.local_callers >= min(len(ranked), 2)
            is_thorough = standing.main_part.weight > ENOUGH  # It does more than a library's one call would.
            leads = standing.score * 2 > total and (is_thorough or len(ranked) < _SEVERAL)
            return (
                len(standing.users) > 1
                or (is_thorough and bool(standing.users) and standing.score * 4 > total)
                or (is_called and leads)
            )
        rivals = sum(other.score for other in ranked[1:] if other.main_part.why == standing.main_part.why)
        stands_out = standing is ranked[0] and standing.score > _CLEAR_LEAD * rivals
        is_named = standing.main_part.weight > ENOUGH and _name_factor(declaration, standing.path) == _NAMED_FOR_IT
        return bool(standing.users) or stands_out or is_named or standing.main_part.weight >= CENTRAL

    homes = [standing for standing in ranked if is_home(standing)][:_MOST_HOMES]
    return tuple(home.path for home in homes if home.rank >= _RUNNER_UP * homes[0].rank)


def _near(analysis: Analysis, loop: Set[str], paths: Set[str]) -> Set[str]:
    """Files in or above a folder of the loop, and those that it imports, directly or through one other."""
    if not loop:
        return paths
    near = set(loop)
    for _ in range(2):
        near |= {edge.target for edge in analysis.edges if edge.source in near}
    return near | {path for path in paths if any(file.startswith(path[: path.rfind("/") + 1]) for file in loop)}


def _is_one_of_several(items: Sequence[Work]) -> bool:
    """The module fills in an interface that others fill in too, as each provider does."""
    methods = (item.routine for item in items)
    return any(
        len({kind.path for kind in base.subclasses if method.name in kind.methods}) >= _SEVERAL
        for method in methods
        for base in (method.owner.bases if method.owner else ())
    )


def _strength(items: Sequence[Work]) -> float:
    """Doing many parts of the work counts for more than doing one part many times."""
    weights: dict[str, list[int]] = {}
    for item in items:
        for signal, _ in item.hits:
            weights.setdefault(signal.why, []).append(signal.weight)
    return sum(max(same) * (1 + math.log(len(same)) / 2) for same in weights.values())


def _place_factor(declaration: Declaration, path: str) -> float:
    is_aside = declaration.vocabulary.pattern("@sideline").matches(words(path))
    return _name_factor(declaration, path) * (_SIDELINE if is_aside else 1)


def _name_factor(declaration: Declaration, path: str) -> float:
    names = declaration.names
    *folders, file = path.split("/")
    if names and names.matches(words(file)):
        return _NAMED_FOR_IT
    return math.sqrt(_NAMED_FOR_IT) if names and folders and names.matches(words(folders[-1])) else 1


def _call(analysis: Analysis, caller: Routine, target: Routine) -> Site:
    why = f"calls {target.name}() in {target.path}"
    line = min(edge.line for edge in calls_of(analysis).callers(target) if edge.caller is caller)
    return caller.site(why, line)


def _relying(analysis: Analysis, declaration: Declaration, items: Sequence[Work]) -> dict[Routine, Routine]:
    """Those that call the work, directly or through the module's own wrappers for it, each with what it calls."""

    def is_named(routine: Routine) -> bool:
        return declaration.names is not None and declaration.names.matches(words(routine.name))

    def is_helper(routine: Routine) -> bool:
        return is_named(routine) or len(routine.outline.calls) <= _SMALL_HELPER

    def is_offered(item: Work) -> bool:
        """One that goes on to open the file, or makes one call on the way to something else, is no path helper."""
        if declaration.name != "paths":
            return is_helper(item.routine)
        if any(sketch.is_named(name, kind) for name in called_by(item.routine) for kind in ("reads_file", "saves")):
            return False
        return is_named(item.routine) or (item.weight > ENOUGH and is_helper(item.routine))

    pending = [item.routine for item in items if item.is_enough and (not declaration.shared or is_offered(item))]
    own = set(pending)
    found: dict[Routine, Routine] = {}
    for routine in pending:
        is_handed_on = declaration.shared and not routine.owner and is_named(routine)
        for caller in (callers if is_handed_on else direct_callers)(analysis, routine):
            found.setdefault(caller, routine)
            if caller.path == routine.path and caller not in own and is_helper(caller):
                own.add(caller)
                pending.append(caller)
    work = {item.routine for item in items} & own
    return {caller: target for caller, target in found.items() if caller not in work}
