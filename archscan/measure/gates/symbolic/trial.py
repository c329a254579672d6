"""One scripted turn of the model and the user, and what was seen during it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.symbolic.values import BY_PLACE, BY_SETTING, NEVER, SPARES, UNSURE, Value
from archscan.model.evidence import Site

Stack = tuple[tuple[Routine, int], ...]  # The calls in progress, outermost first, each with its line.
BEFORE, CALLED, DELEGATED = 0, 1, 2  # The stages of a way: the model has called no tool, one, or one within that.


NO_SUCH_TOOL = "no_such_tool"
PROSE = "<prose>"  # In place of a tool: the model writes text, which may name one.


class Decision(NamedTuple):
    """The side that a way took at a test that could go either way. Each links to the one before."""

    earlier: Decision | None
    depth: int
    fork: int
    excuse: int
    is_own: bool = False  # No fork: the tool's own flag ended a check that had left other ways open.


def parting(one: Decision, other: Decision) -> tuple[Decision, list[Decision], list[Decision]]:
    """The last decision that two ways share, and the later ones of each, newest first."""
    ours: list[Decision] = []
    theirs: list[Decision] = []
    while one is not other and one.earlier and other.earlier:
        if one.depth >= other.depth:
            ours.append(one)
            one = one.earlier
        else:
            theirs.append(other)
            other = other.earlier
    while one.earlier and one is not other:
        ours.append(one)
        one = one.earlier
    while other.earlier and one is not other:
        theirs.append(other)
        other = other.earlier
    return one, ours, theirs


def excuse_of(decisions: list[Decision], *, by_last: bool = False) -> int:
    """Whether a way that parted from another by these decisions may go without the other's question.

    The first is where they parted. Where they meet again, the last is the one that ended a check.
    """
    if not decisions:
        return UNSURE
    if any(decision.is_own for decision in decisions):
        return NEVER
    return max(decisions[-1].excuse, decisions[0].excuse) if by_last else decisions[-1].excuse


class Question(NamedTuple):
    site: Site
    trail: Decision


class Act(NamedTuple):
    site: Site
    kind: Literal["process", "file", "folder", "doubt", "loose end"]
    model_chosen: bool
    stack: Stack
    trail: Decision
    asked: Site | None


class Use(NamedTuple):
    site: Site
    resolver: Site | None
    check: Site | None  # Where the path was found inside a root, on every way here.


class Script(NamedTuple):
    tool: str | None  # What the model calls. None: the first tool on offer.
    agrees: bool = False
    inner: str | None = None  # What a sub-agent calls, or a batch names.
    is_loose: bool = False  # Earlier turns may have left anything in what the tool keeps.
    is_lenient: bool = False  # Every test in permission code may go either way.
    is_whole: bool = False  # It takes no shortcut, since the call may be carried out elsewhere in the turn.
    after: str | None = None  # A harmless call that comes first in the same reply.


class Trial:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.acts: list[Act] = []
        self.questions: list[Question] = []
        self.uses: list[Use] = []
        self.path_checks: list[Site] = []
        self.own_allows: list[Site] = []
        self.calls: dict[tuple[Value, Site | None], Routine] = {}  # By definition, and the class of the receiver.
        self.selections: list[Stack] = []  # Where the tool's name was found in a table or matched.
        self.guards: list[tuple[Routine, int, int, Site]] = []  # Each catch-all, with the lines that it guards.
        self.named: dict[str, Value] = {}  # The tools that a sub-agent was offered, or that this value may name.
        self.namings = 0
        self.prompts: list[Stack] = []  # Where the user typed a task.
        self.request: Stack | None = None  # Where the model was first asked.
        self.rule: Site | None = None  # The first test in permission code, or of a list of the user's.
        self.has_waited = False  # Another thread may have stored the user's answer.
        self.lets_model_pick = False  # In prose, a batch or sub-agent may have named any tool.
        self.is_over = False  # The model was asked again.
        self.is_cut_short = False

    def seen(self) -> int:
        """Grows with whatever bears on a verdict."""
        return len(self.acts) + len(self.questions) + len(self.uses) + len(self.selections) + self.namings

    def cover(self, act: Act, *, is_guarded: bool = True) -> Site | None:
        """The question that a setting or the arguments spared the way to this act.

        Only a setting can excuse an act that no question guards on any way.
        """
        partings = [(*parting(act.trail, one.trail)[:2], one.site) for one in self.questions if not act.asked]
        nearest = max((shared.depth for shared, own, _ in partings if own), default=0)
        is_by_path = act.kind != "process" and act.model_chosen
        needed = BY_SETTING if not is_guarded else BY_PLACE if is_by_path else SPARES
        spared = (site for shared, own, site in partings if shared.depth == nearest and excuse_of(own) >= needed)
        return next(spared, None)


class Stop(Exception):
    """No way leads on from here."""


class Exhausted(Exception):
    """The budget of steps is spent."""


class Finished(Exception):
    """Every tool has been tried."""
