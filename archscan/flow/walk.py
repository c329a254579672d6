"""The records of a walk: the frames that it runs through, and what it sees."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal

from msgspec import Struct

from archscan.flow.atoms import Call, Frame, Value
from archscan.flow.conditions import FALSE, TRUE, Condition
from archscan.link.entities import Routine
from archscan.model.evidence import Site

Variables = dict[str, Value]
State = tuple[Condition, Variables]
NO_TOOL = "\0"  # A name that no tool has. A walk with it shows which names a dispatcher knows.

PAST_BUDGET = "lies past the budget of steps for one tool"
DISPATCHED = "$dispatched"  # A variable that is set on the ways on which the tool has run.

EventKind = Literal["process", "file", "folder", "read", "doubt", "handler"]


class Hold(IntEnum):
    """How far the running code is the called tool's own."""

    HARNESS = 0
    GROUP = 1  # Under a test that several tools pass.
    BRANCH = 2  # Under a test of its name alone.
    HANDLER = 3  # In code that was looked up by its name.


class Activation(Frame, eq=False):
    variables: Variables = {}
    condition: Condition = TRUE  # Of getting from its start to the current statement.
    open_operands: int = 0  # Parts of an expression that run under a condition of their own, as in `x and x.y`.
    set_aside: Condition = TRUE  # Of getting to the loop over the calls, where `condition` starts afresh.
    caller: Activation | None = None
    serial: int = 0
    first_event: int = 0
    room: int = 0  # How large the diagrams may grow before it is costly.
    start: int = 0  # The line of the model's reply. What comes before is left to the solver.
    returned: Value = {}
    raised: Value = {}
    yielded: Value = {}
    exits: Condition = FALSE
    jumps: list[dict[str, list[State]]] = []  # For each open loop, the breaks and continues.
    catching: list[Site] = []  # The open handlers that catch everything.
    is_exact: bool = True  # Otherwise no check lies here, and both sides of a test run under one condition.
    exact_from: int = 0  # The line at which it will be so again.
    is_unsure: bool = False  # It has passed such a test, so what it does now may not happen.
    is_root: bool = False
    is_result_used: bool = True
    has_lost_call: bool = False  # One that was not followed, and might have asked.
    has_parsed: bool = False  # It has given the model's call.
    has_asked: bool = False
    reads_keys: bool = False  # It asks by itself, or by a function that it calls.
    has_waited: bool = False  # For the user, so that what it reads next may be the answer.
    is_about_permission: bool = False
    serves_permission: bool = False  # It is that, or is called for it.


class Event(Struct, frozen=True):
    kind: EventKind
    site: Site
    condition: Condition
    tool: str  # Differs from the walk's within a sub-agent or a batch.
    inner: Condition  # The condition from the start of the tool that delegates.
    hold: Hold
    dispatcher: Site | None
    via: tuple[Site, ...]
    origin: int = 0  # Of the command or the path.
    subject: str = ""  # The argument that it came from.
    call: Call | None = None
    held_back: Site | None = None  # Where a policy's verdict that the user must be asked keeps it from being reached.


class Walk(Struct, eq=False):
    """One call of one tool, from one function that gets the model's reply."""

    root: Routine
    tool: str
    events: list[Event] = []
    questions: list[Site] = []
    registered: dict[str, Site] = {}  # Names that select code.
    mentioned: dict[str, Site] = {}  # Names that the called one is tested against.
    compared: dict[str, set[str]] = {}  # The same for the reply's other fields, by key.
    handlers: list[tuple[Hold, Site]] = []  # The functions that the dispatcher calls for it.
    own_code: list[Routine] = []  # Those, and the ones that they call in turn.
    entered: set[Routine] = set()
    gives_reply: bool = False  # The function returns or yields something of the model's.
    is_reflective: bool = False  # The name is looked up among all the members of something.
    has_lost_lookup: bool = False  # Something that was looked up by the name is called, and was not followed.
    reads_name: bool = False  # From the model's call.
    is_selected: bool = False
    is_doubted: bool = False  # It was always refused, and is walked as if some setting allowed it.
    is_turned_away: bool = False  # Its handler leaves early for certain, as it may not in another loop.
    asks_model: bool = False  # The tool itself does.
    is_alias: bool = False  # Its name is turned into another tool's.
    is_described: bool = False  # What was selected bears the name itself, so it is its own schema.
    delegates: str | None = None  # It calls other tools: by this argument, or as a sub-agent if empty.
    children: dict[Routine, bool] = {}  # The loops of its sub-agents, and whether each may have the inner tool.
    asked_by_parent: int = 0  # The questions before the sub-agent's first reply.
    guards: list[Site] = []  # Handlers that catch whatever the tool raises.
    resolvers: dict[str, Site] = {}  # By argument.
    own_tests: list[Site] = []  # Tests in permission code that the tool's own constants settled.
    unfollowed: list[Site] = []  # Permission code that could not be resolved.
    steps: int = 0
    is_cut_short: bool = False
