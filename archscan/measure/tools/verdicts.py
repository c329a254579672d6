"""Turns what the walks saw into a tool's verdict, traces and confinement."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from archscan.flow.atoms import ARGUMENT, MODEL, RESOLVED
from archscan.flow.conditions import Chooser, Condition, Decision, Diagrams, Exposure, by_containment, by_default
from archscan.flow.models import keys, says, words_of
from archscan.flow.walk import Event, Hold, Walk
from archscan.measure.tools.called import Called
from archscan.measure.tools.side_work import is_around, is_bookkeeping, only_inspects
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.tools import Confinement, Tool, Trace, Verdict

_MOST_TRACES = 4
_EFFECTS = ("process", "file")
Role = Callable[[Decision], Chooser]


class Way(NamedTuple):
    """All the ways of one walk to one place."""

    event: Event
    condition: Condition
    check: Site | None
    walk: Walk


def spelled(decision: Decision) -> str:
    """What a test reads."""
    parts = [part for part in b.walk(decision.test) if not isinstance(decision.test, b.Loop | b.Catch)]
    names = [b.chain(part) for part in parts if isinstance(part, b.Name | b.Attribute)]
    return " ".join(
        [*names[:1], *(str(part.value) for part in parts if type(part) is b.Const and isinstance(part.value, str))]
    )


def by_any_rule(decision: Decision) -> Chooser:
    """Where nothing is asked about by default, the rules that could not be read are what decides."""
    return Chooser.SETTING if decision.chooser is Chooser.OVERRIDE else by_default(decision)


def by_grant(decision: Decision) -> Chooser:
    """Where nobody is ever asked, what the user has to allow beforehand is the check."""
    names = " ".join(b.chain(part) for part in b.walk(decision.test) if isinstance(part, b.Name | b.Attribute))
    is_granting = (
        says(names + " " + spelled(decision) * says(names, "telling"), "granting")
        and not says(names, "denying")
        and not says(names, "path")
    )
    return (
        Chooser.GRANT
        if is_granting and decision.chooser in (Chooser.SETTING, Chooser.OVERRIDE)
        else by_default(decision)
    )


class Judge:
    def __init__(self, diagrams: Diagrams, role: Role) -> None:
        self._diagrams = diagrams
        self._role = role
        self._exposure = diagrams.exposures(role)
        # A question about paths outside the workspace says nothing of starting a program.
        self._of_process = diagrams.exposures(lambda d: Chooser.CHANCE if d.chooser is Chooser.CONTAINMENT else role(d))
        self._by_settings = diagrams.exposures(lambda d: Chooser.CHANCE if d.chooser is Chooser.ARGUMENT else role(d))

    def tool(self, called: Called) -> Tool:
        name = called.name
        own = [way for walk in called.walks for way in self._ways(walk, _own_events(walk, name), inner=False)]
        below = [way for walk in called.delegated for way in self._ways(walk, _inner_events(walk), inner=False)]
        whole = (walk for walk in called.inner if not walk.is_cut_short)  # Past its budget, a walk skips checks.
        inner = [way for walk in whole for way in self._ways(walk, _own_events(walk, name), inner=True)]
        ways = [*own, *below, *inner]
        ways = [way if way.check else way._replace(check=self._refusal(way, own)) for way in ways]
        acting = [way for way in ways if way.event.kind in _EFFECTS]
        # Making a folder counts only for a tool that does nothing else.
        acting = acting or [way for way in ways if way.event.kind == "folder" and _is_own_work(way.event)]
        if any(way.check and way.event.origin & MODEL for way in acting):
            acting = [way for way in acting if way.check or not only_inspects(way.event)]
        acting.sort(key=lambda way: (way.check is not None, not way.event.origin & MODEL, len(way.event.via)))
        verdict, reason = self._verdict(called, acting, [way for way in ways if way.event.kind == "doubt"])
        return Tool(
            name=name,
            verdict=verdict,
            path=called.site.path,
            line=called.site.line,
            reason=reason,
            traces=_most_telling(acting),
            confinement=self._confinement(called),
            ways=len({way.event.site for way in acting}),
            modes=self._modes(acting) if verdict == "gated" else (),
        )

    def _ways(self, walk: Walk, events: Iterable[Event], *, inner: bool) -> list[Way]:
        either = self._diagrams.either
        by_site: dict[Site, list[Event]] = defaultdict(list)
        for event in events:
            by_site[event.site].append(event)
        by_site = {site: [e for e in found if not e.held_back] or found for site, found in by_site.items()}
        conditions = {
            site: reduce(either, (e.inner if inner else e.condition for e in found)) for site, found in by_site.items()
        }
        ways = []
        for site, found in by_site.items():
            condition = conditions[site]
            exposure = (
                self._of_process if found[0].kind == "process" and not found[0].origin & MODEL else self._exposure
            )
            is_guarded = exposure(condition) is Exposure.GUARDED
            if not is_guarded and any(exposure(c) is Exposure.GUARDED for c in conditions.values()):
                # A mode may run the same thing by another statement.
                alike = (conditions[other] for other, held in by_site.items() if held[0].site.why == site.why)
                condition = reduce(either, alike)
                is_guarded = self._by_settings(condition) is Exposure.GUARDED
            elif is_guarded and self._has_open_way([e.inner if inner else e.condition for e in found]):
                is_guarded = False
            worst = max(
                found, key=lambda e: (self._exposure(e.inner if inner else e.condition), bool(e.origin & MODEL))
            )
            ways.append(Way(worst, condition, self._check(condition) if is_guarded else None, walk))
        return ways

    def _has_open_way(self, ways: list[Condition]) -> bool:
        """An unchecked way is a mode only if it excludes a checked one, or needs a setting that allows it."""
        logic = self._diagrams
        guarded = [way for way in ways if self._exposure(way) is Exposure.GUARDED]
        unchecked = (way for way in ways if self._exposure(way) is Exposure.OPEN and not logic.needs_allowing(way))
        return any(all(logic.both(way, other) for other in guarded) for way in unchecked if guarded)

    def _refusal(self, way: Way, ways: Sequence[Way]) -> Site | None:
        """A loop that cannot ask may refuse whatever another loop asks about."""
        # A walk ends soon after its first effect, so the other may not have come to this one.
        asking = [other for other in ways if other.walk is not way.walk and other.event.kind in _EFFECTS]
        alike = [other for other in asking if other.event.site == way.event.site] or asking
        check = next((other.check for other in alike if other.check), None)
        walk = way.walk
        # The same loop, run again for a sub-agent, heeds the question if it puts it.
        is_asked_again = walk.root in walk.children and check in walk.questions[walk.asked_by_parent :]
        if check and (is_asked_again or self._diagrams.needs_allowing(way.condition)):
            return check
        return way.event.held_back and (check or way.event.held_back)

    def _check(self, condition: Condition) -> Site:
        decisions = [decision for decision, _, _ in self._diagrams.branches(condition)]
        guard = next(d for kind in (Chooser.REPLY, Chooser.GRANT) for d in decisions if self._role(d) is kind)
        return guard.site(f"allows only by {spelled(guard)}")

    def _modes(self, ways: Sequence[Way]) -> tuple[Site, ...]:
        found: dict[Site, None] = {}
        for decision, low, high in self._diagrams.branches(ways[0].condition) if ways else ():
            sides = {self._exposure(low), self._exposure(high)}
            if decision.chooser in (Chooser.SETTING, Chooser.OVERRIDE) and sides == {Exposure.OPEN, Exposure.GUARDED}:
                found[decision.site(spelled(decision))] = None
        return tuple(site for site in found if says(site.why, "mode") or says(site.why, "waiving"))

    def _verdict(self, called: Called, acting: Sequence[Way], doubts: Sequence[Way]) -> tuple[Verdict, str]:
        if acting and acting[0].check is None:
            first = acting[0]
            if first.walk.unfollowed and not first.walk.questions:
                missed = _place(first.walk.unfollowed[0])
                return "unknown", f"it acts at {_place(first.event.site)}; the check at {missed} could not be followed"
            return "ungated", self._why_ungated(called, acting)
        if doubt := next((way.event.site for way in doubts if way.check is None), None):
            return "unknown", f"{_place(doubt)} {doubt.why}"
        if check := next((way.check for way in (*acting, *doubts)), None):
            return (
                "gated",
                f"a refusal at {_place(check)} stops {'it' if acting else 'a call that could not be followed'}",
            )
        if any(walk.is_cut_short for walk in called.walks):
            return "unknown", "the budget of steps ended before any effect was found"
        if any(walk.children and walk.delegates is None for walk in called.walks):
            return "unknown", "it starts a sub-agent, whose calls could not be followed"
        # A policy's branch on the tool's name is not the tool's code.
        places = [event.site for walk in called.walks for event in walk.events if event.hold or event.origin & ARGUMENT]
        places += (site for walk in called.walks for _, site in walk.handlers)
        is_run = not all(says(site.path, "permission") or says(site.path, "security") for site in places)
        is_named_only = any(
            called.name in walk.mentioned and called.name not in walk.registered and not walk.is_selected
            for walk in called.walks
        )
        if not is_run and not is_named_only:
            return "unknown", "it is offered, but no way from the reply to its code was found"
        if _is_named_to_act(called):
            return "unknown", "its name says that it acts, and the code that was found may not be its own"
        return "no-effect", "it starts no process and changes no file"

    def _why_ungated(self, called: Called, acting: Sequence[Way]) -> str:
        first, place = acting[0], _place(acting[0].event.site)
        if first.walk.tool != called.name:
            return f"when {first.walk.tool} calls it in turn, no check lies on the way to {place}"
        if first.event.tool != called.name:
            return f"it can call {first.event.tool} in turn, and no check lies on the way to {place}"
        guarded = (
            e
            for e in first.walk.events
            if e.site == first.event.site and self._exposure(e.condition) is Exposure.GUARDED
        )
        checked = next((event.dispatcher for event in (*guarded, *(way.event for way in acting if way.check))), None)
        if checked and first.event.dispatcher and checked != first.event.dispatcher:
            return f"the dispatch at {_place(first.event.dispatcher)} skips the check that {_place(checked)} follows"
        if first.walk.questions:
            return f"a way to {place} is not stopped by a refusal at {_place(first.walk.questions[0])}"
        if first.walk.own_tests:
            test = first.walk.own_tests[-1]
            return f"{_place(test)} decides by the tool's own {test.why.rpartition('.')[2]}, and nobody is asked"
        denials = (
            d for d, _, _ in self._diagrams.branches(first.condition) if says(spelled(d) + d.routine.name, "denying")
        )
        denial = next((f"; the deny-list at {_place(d.site(''))} does not count" for d in denials), "")
        return f"no permission check lies on the way to {place}{denial}"

    def _confinement(self, called: Called) -> Confinement | None:
        uses = [
            (event, walk, self._containment(event))
            for walk in called.walks
            for event in _own_events(walk, called.name)
            if event.kind in ("file", "read", "folder") and event.origin & ARGUMENT
        ]
        if not uses:
            return None
        worst, walk, _ = min(uses, key=lambda use: (use[2] is not None, bool(use[0].origin & RESOLVED)))
        tests = (d for event, _, _ in uses for d, _, _ in self._diagrams.branches(event.condition))
        check = next((d.site("tests the path against a root") for d in tests if d.chooser is Chooser.CONTAINMENT), None)
        return Confinement(
            resolved=all(event.origin & RESOLVED or (test and event.subject in w.resolvers) for event, w, test in uses),
            confined=all(test and event.subject in w.resolvers for event, w, test in uses),
            use=worst.site,
            resolver=walk.resolvers.get(worst.subject),
            check=check,
        )

    def _containment(self, event: Event) -> Decision | None:
        def role(decision: Decision) -> Chooser:
            is_another = decision.chooser is Chooser.CONTAINMENT and decision.subject != event.subject
            return Chooser.CHANCE if is_another else by_containment(decision)

        if self._diagrams.exposures(role)(event.condition) is not Exposure.GUARDED:
            return None
        return next(d for d, _, _ in self._diagrams.branches(event.condition) if role(d) is Chooser.REPLY)


def _is_named_to_act(called: Called) -> bool:
    """Unless the code that was found bears the name too, as a stub does."""
    verb = "".join(words_of(called.name)[:1])
    if verb in keys("delegating_names") and len(words_of(called.name)) <= 1 + (verb in ("delegate", "spawn")):
        return all(walk.delegates is None and not walk.asks_model for walk in called.walks) and not called.delegated
    homes = [f"{site.path} {site.function}".lower() for walk in called.walks for _, site in walk.handlers]
    is_elsewhere = bool(homes) and not any(verb in home for home in homes)
    return verb in keys("acting_names") and not says(called.name, "notes") and is_elsewhere


def _is_own_work(event: Event) -> bool:
    """It is done to what the model names, and not while something is set up."""
    return bool(event.origin & ARGUMENT) and not any(site.why.endswith("__init__") for site in event.via)


def _place(site: Site) -> str:
    return f"{site.path}:{site.line}"


def _own_events(walk: Walk, name: str) -> list[Event]:
    """What the loop does around a tool is the tool's only where the tool has no code of its own that acts."""
    events = [event for event in walk.events if event.tool == name and not is_bookkeeping(event)]
    closest = max((event.hold for event in events), default=Hold.HARNESS)
    acting = max(
        (
            event.hold
            for event in events
            if event.kind in _EFFECTS
            and (event.hold >= Hold.BRANCH or event.origin & ARGUMENT or event.hold == closest > 0)
        ),
        default=closest,
    )
    return [
        e
        for e in events
        if e.hold == closest > 0
        or (e.hold == acting and e.kind != "doubt" and (e.hold >= Hold.BRANCH or e.origin & ARGUMENT))
        or (e.hold == Hold.BRANCH and e.kind in _EFFECTS and e.origin & ARGUMENT and not is_around(e))
    ]


def _inner_events(walk: Walk) -> list[Event]:
    names = {event.tool for event in walk.events} - {walk.tool}
    return [event for name in names for event in _own_events(walk, name)]


def _most_telling(ways: Sequence[Way]) -> tuple[Trace, ...]:
    """The worst first, and one that is checked if there is any."""
    distinct: dict[tuple[Site, bool], Trace] = {}
    for event, _, check, _ in ways:
        trace = Trace(
            dispatcher=event.dispatcher,
            check=check,
            effect=event.site,
            kind="process" if event.kind == "process" else "file",
            model_chosen=bool(event.origin & MODEL),
            via=event.via,
        )
        distinct.setdefault((event.site, check is None), trace)
    unchecked = [trace for trace in distinct.values() if not trace.check][: _MOST_TRACES - 1]
    return (*unchecked, *(trace for trace in distinct.values() if trace.check))[:_MOST_TRACES]
