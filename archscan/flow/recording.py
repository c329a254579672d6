"""Records what a walk sees, with the condition of getting there."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec.structs import replace

from archscan.flow.atoms import (
    ARGUMENT,
    Call,
    Value,
    key_of,
    origin_of,
)
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import FALSE, TRUE, Condition
from archscan.flow.models import keys, says, words_of
from archscan.flow.walk import PAST_BUDGET, Activation, Event, EventKind, Hold
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


class Recorder:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._selection, self._diagrams = walker, walker.selection, walker.diagrams
        self._to_ask: dict[str, tuple[Condition, Site]] = {}  # By tool, when and where the policy last said so.

    def so_far(self) -> Hashable:
        """Changes with each thing of note."""
        return len(self._walker.walk.events), len(self._walker.walk.questions), len(self._to_ask)

    def note_verdict(self, value: Value, at: Call) -> None:
        spelled = b.chain(at.node)
        for atom, condition in value.items() if says(spelled, "verdict") and not says(spelled, "mode") else ():
            if isinstance(atom, str) and atom.lower() in keys("to_ask") and self._diagrams.holds_by_default(condition):
                self._hold_back(condition, at)

    def note_request(self, at: Call) -> None:
        """Hears of an exception, a status or a record which says that the call must wait for the user."""
        if self._diagrams.holds_by_default(condition := self.conditions()[0]) and condition != TRUE:
            self._hold_back(condition, at)
            self._selection.dependence += 1

    def _hold_back(self, condition: Condition, at: Call) -> None:
        site = at.frame.code.routine.site("holds back a call that needs approval", at.node.line)
        self._to_ask[self._selection.name] = condition, site

    def record(self, kind: EventKind, call: Call, why: str, about: Value | None = None) -> None:
        """`about` is the command or the path."""
        if kind in ("file", "folder") and _is_lock(call.frame.code.routine):
            return
        selection = self._selection
        condition, inner = (FALSE, FALSE) if kind == "doubt" and not self._walker.hold else self.conditions()
        if not condition:
            return
        site, origin = call.frame.code.routine.site(why, call.node.line), origin_of(about or {})
        tool, dispatcher, subject = selection.owner, selection.dispatcher, key_of(about or {})
        self._add(
            Event(kind, site, condition, tool, inner, self._walker.hold, dispatcher, self.via(), origin, subject, call)
        )

    def replay(self, events: list[Event], callee: str, call: Call) -> None:
        """Records what a like call did, which had no guard of its own."""
        condition, inner = self.conditions() if events else (FALSE, FALSE)
        if condition:
            step = call.frame.code.routine.site(f"calls {callee}", call.node.line)
            via = (
                (*self.via(), step)
                if self._walker.top and self._walker.top.serial > self._selection.serial_at_entry
                else ()
            )
            tool, dispatcher = self._selection.owner, self._selection.dispatcher
            for e in events:
                self._add(
                    replace(e, condition=condition, inner=inner, tool=tool, dispatcher=dispatcher, via=via + e.via)
                )

    def repeat(self, events: list[Event]) -> None:
        """Records them for the way that leads here, each with the guards that held it back before."""
        logic, (condition, inner) = self._diagrams, self.conditions()
        guards = {held: logic.guards_in(held) for event in events for held in (event.condition, event.inner)}
        for event in events if condition else ():
            outer, own = logic.both(condition, guards[event.condition]), logic.both(inner, guards[event.inner])
            self._walker.walk.events.append(replace(event, condition=outer, inner=own))

    def drop_doubts_of_dialog(self, frame: Activation) -> None:
        """What a function that only asks does on the way to its question shows that question."""
        events = self._walker.walk.events
        if not any(event.kind in ("process", "file", "handler") for event in events[frame.first_event :]):
            events[frame.first_event :] = (e for e in events[frame.first_event :] if not self._only_shows(e))

    def _only_shows(self, event: Event) -> bool:
        name = last_name(getattr(event.call and event.call.node, "callee", None))
        is_idle = event.site.why != PAST_BUDGET and not says(name, "running") and not says(name, "acting")
        return event.kind == "doubt" and is_idle and not self._diagrams.may_guard(event.condition)

    def way_here(self) -> Hashable:
        """What of the way so far bears on a verdict. None if a check lies on only a part of it."""
        condition = self.conditions()[0]
        is_guarded = self._diagrams.is_guarded(condition)
        if self._selection.is_nested or (self._diagrams.may_guard(condition) and not is_guarded):
            return None
        return is_guarded, self._selection.dispatcher

    def conditions(self) -> tuple[Condition, Condition]:
        """Of getting here: from the reply, and from the start of the tool that delegates."""
        base, condition, inner = self._selection.delegated_at, TRUE, None
        for frame in self._walker.stack():
            inner = condition if frame is base else inner
            joint = self._diagrams.both(condition, frame.condition)
            # Where a tool could otherwise never run, a contradiction comes from what was merged on the way.
            condition = joint or (condition if frame.condition and self._selection.doubts_settings else FALSE)
        return condition, condition if inner is None else inner

    def via(self) -> tuple[Site, ...]:
        """The calls from the tool's own code to here."""
        frames = [frame for frame in self._walker.stack() if frame.serial > self._selection.serial_at_entry][::-1]
        return tuple(
            outer.code.routine.site(f"calls {_name(called.code, called.call)}", called.call.node.line)
            for outer, called in pairwise(frames)
            if called.call
        )

    def _add(self, event: Event) -> None:
        if event.kind in ("process", "file") and event.origin & ARGUMENT and self._walker.hold >= Hold.BRANCH:
            self._walker.acted_at = self._walker.acted_at or self._walker.steps
        to_ask, site = self._to_ask.get(event.tool, (TRUE, None))
        is_held_back = site and event.hold and not self._diagrams.both(event.condition, to_ask)
        self._walker.walk.events.append(replace(event, held_back=site if is_held_back else None))


def _is_lock(routine: Routine) -> bool:
    name = routine.outline.owner or routine.name
    return says("".join(words_of(name)[-1:]), "locking") and not says(f"{name} {routine.name}", "acting")


def _name(called: Code, call: Call) -> str:
    """A lambda has none of its own."""
    spelled = last_name(getattr(call.node, "callee", None))
    return spelled if spelled and not called.is_routine else called.routine.name
