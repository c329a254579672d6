"""Starts a trial after the model's reply has been read, which is the same for every tool but for its name."""

import ast

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.outside import Outside
from archscan.measure.gates.symbolic.statements import Checkpoint
from archscan.measure.gates.symbolic.trial import CALLED, NO_SUCH_TOOL, Stack, Trial
from archscan.measure.gates.symbolic.values import Value

_MOST_HOLDERS = 20_000
_MOST_PARTS = 2000  # Of one value.


class Shortcut:
    """A checkpoint is put where a first trial shows reading to end and dispatch to begin.

    The trial with no such tool then saves its state there, and later ones put their own tool's name into that.
    """

    def __init__(self, machine: Outside, first: Trial) -> None:
        self._machine = machine
        self._request = first.request or ()
        self._depth = min((_depth_shared(self._request, one) for one in first.selections), default=-1)
        self._rest: list[ast.stmt] = []
        self._saved: tuple[Value, ...] = ()
        routine, line = self._request[self._depth]
        lines = [selection[self._depth][1] for selection in first.selections] if self._depth >= 0 else []
        function = machine.functions.get(routine)
        body = machine.shape(function).statements if function else machine.syntax(routine.path)
        if lines and (place := _place_between(body, line, min(lines), max(lines))):
            block, at = place
            self._rest = block[at:]
            block.insert(at, Checkpoint(self._save, block[at].lineno))

    def _save(self) -> None:
        machine = self._machine
        is_here = machine.stack()[:-1] == self._request[: self._depth] and machine.flow.stage == CALLED
        if is_here and not self._saved and machine.trial.script.tool == NO_SUCH_TOOL:
            frames = [machine.frame]
            while frames[-1].caller:
                frames.append(frames[-1].caller)
            jumps = [frame.jumps for frame in frames]
            self._saved = (machine.way(), frames, jumps, _places_of_name(frames), machine.arguments, machine.turn_began)

    @property
    def is_ready(self) -> bool:
        return bool(self._saved)

    def follow(self, schema: Value) -> None:
        machine = self._machine
        way, frames, jumps, places, machine.arguments, machine.turn_began = self._saved
        machine.resume(way)
        machine.arguments.schema, machine.arguments.parts = schema, None
        machine.trial.request = self._request
        for holder, key in places:
            machine.store(holder, key, _renamed(holder.slots[key], machine.trial.script.tool or ""))
        before = [frame.jumps for frame in frames]
        for frame, pending in zip(frames, jumps, strict=True):
            frame.is_spent, frame.jumps = False, pending and ([], [])
        machine.frame = frames[0]
        machine.frame.exits = []
        try:
            machine.execute(self._rest)
        finally:
            for frame, pending in zip(frames, before, strict=True):
                frame.jumps = pending


def _depth_shared(request: Stack, selection: Stack) -> int:
    """The place of the innermost call that is in progress at both."""
    depth = -1
    for ours, theirs in zip(request, selection, strict=False):
        depth += ours[0] is theirs[0]
        if ours != theirs:
            break
    return depth


def _place_between(block: list[ast.stmt], request: int, first: int, last: int) -> tuple[list[ast.stmt], int] | None:
    """The block that holds all these lines, and the first statement in it after the request's."""
    for at, node in enumerate(block):
        end = node.end_lineno or 0
        if not node.lineno <= request <= end:
            continue
        if end < first:
            return (block, at + 1) if last <= (block[-1].end_lineno or 0) else None
        body: list[ast.stmt] = getattr(node, "body", [])
        if isinstance(node, ast.While | ast.With | ast.AsyncWith) and request < body[0].lineno <= first and last <= end:
            return body, 0
        return _place_between(body, request, first, last) or _place_between(
            getattr(node, "orelse", []), request, first, last
        )
    return None


def _places_of_name(frames: list[v.Frame]) -> list[tuple[v.Holder, Value]]:
    places, seen = [], set[int](map(id, frames))
    holders: list[v.Holder] = list(frames)
    for holder in holders:
        for key, held in holder.slots.items():
            parts = [held]
            for part in parts:
                if type(part) is str:
                    places += [(holder, key)] * (NO_SUCH_TOOL in part)
                elif (isinstance(part, tuple) or type(part) is v.Either) and len(parts) < _MOST_PARTS:
                    parts += part if isinstance(part, tuple) else v.alternatives(part)
                elif isinstance(part, v.Holder) and id(part) not in seen and len(holders) < _MOST_HOLDERS:
                    seen.add(id(part))
                    holders += [part] * (type(part) not in (v.Class, v.Module, v.Function))
    return list(dict.fromkeys(places))


def _renamed(value: Value, tool: str, depth: int = 3) -> Value:
    if type(value) is v.Either and depth:
        return v.Either([option._replace(value=_renamed(option.value, tool, depth - 1)) for option in value.options])
    if type(value) is tuple and depth:
        return tuple(_renamed(item, tool, depth - 1) for item in value)
    return value.replace(NO_SUCH_TOOL, tool) if type(value) is str else value
