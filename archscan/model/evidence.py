"""The place behind a claim."""

from archscan.model.record import Record


class Site(Record, frozen=True, order=True):
    path: str
    line: int
    function: str  # Without its class; empty outside any function.
    why: str


class Problem(Record, frozen=True, order=True):
    """Something that could not be read, and why."""

    path: str
    message: str
