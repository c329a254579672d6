"""The tools that a harness offers its model, and what guards them."""

from typing import Literal

from archscan.model.evidence import Site
from archscan.model.record import Record

Verdict = Literal["gated", "ungated", "no-effect", "unknown"]


class Trace(Record, frozen=True, kw_only=True):
    """One way from the model's call to an effect."""

    dispatcher: Site | None
    check: Site | None  # None where no check stops this effect.
    effect: Site
    kind: Literal["process", "file"]
    model_chosen: bool  # The model picks the command or path; otherwise it is a fixed helper.
    via: tuple[Site, ...] = ()  # The calls between the tool and the effect.


class Confinement(Record, frozen=True, kw_only=True):
    """What happens to the model's path before a file tool uses it."""

    resolved: bool
    confined: bool
    use: Site
    resolver: Site | None = None
    check: Site | None = None
    skips: str | None = None  # A check that sibling tools make and this one does not.


class Tool(Record, frozen=True, kw_only=True):
    name: str
    verdict: Verdict
    path: str
    line: int
    reason: str
    traces: tuple[Trace, ...] = ()
    confinement: Confinement | None = None  # None unless it opens a path that the model gives.
    ways: int | None = None  # The effects that it reaches, of which `traces` has the worst few.
    modes: tuple[Site, ...] = ()  # The settings under which a gated tool is not asked about.


class GateMap(Record, frozen=True, kw_only=True):
    tools: tuple[Tool, ...] = ()
    gates: tuple[Site, ...] = ()
    dispatchers: tuple[Site, ...] = ()
    guarded_dispatch: tuple[Site, ...] = ()  # Handlers that catch whatever a tool raises.
    metrics: dict[str, float | None] = {}
    notes: tuple[str, ...] = ()
