"""What every reader produces: results under a name, not yet joined to a candidate."""

from dataclasses import dataclass, field, fields
from typing import Literal

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.study import Missing

Verdict = Literal["pass", "fail", "inconclusive"]
Role = Literal["scored", "control", "build"]


class NotResults(UsageError):
    """A sound file that holds something else. In a folder of results, it is passed over with a note."""


class Case(Record, frozen=True):
    name: str
    verdict: Verdict
    where: str
    task: str = ""
    category: str = ""
    role: Role | None = None  # None if the file does not say.
    gates: tuple[str, ...] = ()
    definition: str = ""  # A digest of the test itself, to notice mixed benchmark versions.

    @property
    def label(self) -> str:
        return f"{self.task}/{self.name}" if self.task else self.name


class Tally(Record, frozen=True):
    passed: float
    total: float


@dataclass(slots=True, kw_only=True)
class Entry:
    name: str
    where: str
    digest: str | None = None  # Of the artifact that was tested.
    parts: dict[str, str] = field(default_factory=dict)  # What the name is made of, where one column is not enough.
    labels: dict[str, str] = field(default_factory=dict)  # The text of the columns that the design depends on.
    tested: frozenset[str] = frozenset()  # The columns of `--where` that its file has.
    dropped_by: str | None = None  # The one whose condition it fails.
    code: str = ""
    language: str = ""
    values: dict[str, float | None] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)  # By category.
    cases: list[Case] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Results:
    entries: list[Entry] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)  # Every header seen, to check flags against.
    verdict_columns: set[str] = field(default_factory=set)
    categories: list[str] = field(default_factory=list)  # The values that are a category's rate.
    outcome_parts: set[str] = field(default_factory=set)  # The values that only restate the outcome.
    run_columns: set[str] = field(default_factory=set)  # They say how results were got, such as `benchmark`.
    dropped: list[tuple[str, str]] = field(default_factory=list)  # A column and a name, for each row dropped.
    about: set[tuple[str, str]] = field(default_factory=set)  # Each value of `benchmark` and the like.
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)

    def extend(self, other: "Results") -> None:
        for name in (each.name for each in fields(self)):
            own = getattr(self, name)
            (own.extend if isinstance(own, list) else own.update)(getattr(other, name))
