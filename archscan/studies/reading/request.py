"""What a study wants from its files."""

from dataclasses import dataclass, field
from functools import cached_property

from archscan.model.study import StudyOptions
from archscan.studies.reading import names
from archscan.studies.reading.conditions import Condition, parse_conditions


@dataclass(frozen=True)
class Request:
    options: StudyOptions
    is_source: bool = False  # Each row is a candidate.
    scanned: bool = False  # The metrics come from scans, so a file's other columns are bookkeeping.
    known: frozenset[str] = frozenset()  # The names that candidates go by.
    known_parts: dict[str, set[str]] = field(default_factory=dict)  # The values of each part of those names.

    @cached_property
    def expected(self) -> frozenset[str]:
        return names.expected_headers(self.options) | {names.loose(part) for part in self.known_parts}

    @cached_property
    def conditions(self) -> list[Condition]:
        return parse_conditions(self.options.where)

    def is_name(self, text: str) -> bool:
        return text in self.known or any(text in values for values in self.known_parts.values())
