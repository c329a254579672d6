"""Where a cross-cutting concern lives."""

from collections import Counter
from typing import Literal

from archscan.model.evidence import Site
from archscan.model.record import Record

Strategy = Literal["drop-oldest", "summarize", "truncate-tool-output", "provider-state"]


class Concern(Record, frozen=True, kw_only=True):
    homes: tuple[str, ...] = ()  # Best first; empty where every user rolls its own.
    modules: tuple[str, ...] = ()  # Those that implement it.
    users: tuple[str, ...] = ()  # Those that only call an implementation.
    uses: tuple[Site, ...] = ()  # Where each of them does.
    bypassers: tuple[str, ...] = ()  # Those that implement it with no call to or from a home.
    duplicates: tuple[tuple[str, ...], ...] = ()  # Groups of `path:function`, largest first.
    sites: tuple[Site, ...] = ()  # Homes first; within a module, the strongest first.
    functions: int = 0
    lines: dict[str, int] = {}  # Of the implementing functions in each module. No metric rests on them.
    framework: str | None = None  # One that runs the loop, and so may do work that the tree does not show.

    def weights(self) -> Counter[str]:
        """The sites in each module, which reformatting does not change."""
        return Counter(site.path for site in self.sites)


class StrategyEvidence(Record, frozen=True, kw_only=True):
    strategy: str  # A `Strategy`, or one that a later archscan knows.
    sites: tuple[Site, ...]
    provider: str | None = None  # Set where the state lives in one provider's API.


class ExceptionType(Record, frozen=True):
    path: str
    line: int
    name: str
    base: str | None


class ErrorHandling(Record, frozen=True, kw_only=True):
    handlers: dict[str, int] = {}  # By outcome: re-raise, convert, report, swallow.
    catch_alls: int = 0
    swallowed: tuple[Site, ...] = ()  # Catch-alls that hide the failure.
    exceptions: tuple[ExceptionType, ...] = ()
    retries: tuple[Site, ...] = ()
    dispatch_protected: bool | None = None  # None where no tool dispatch was found.
    dispatch_guards: tuple[Site, ...] = ()


class ConcernMap(Record, frozen=True, kw_only=True):
    concerns: dict[str, Concern] = {}
    strategies: tuple[StrategyEvidence, ...] = ()
    error_handling: ErrorHandling = ErrorHandling()
    metrics: dict[str, float | None] = {}
