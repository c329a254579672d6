"""What a study wants from its files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.reading import names

_TRUTH = {"true": 1.0, "false": 0.0}
_REPORT_WORD = r"(junit|pytest|tests?|results?|reports?|scores?|output)"
_DECORATION = re.compile(rf"^{_REPORT_WORD}[-_.]|[-_.]{_REPORT_WORD}$", re.IGNORECASE)
_GENERIC_FILE = re.compile(rf"({_REPORT_WORD}|[-_.])*|TEST-.*\..*", re.IGNORECASE)


@dataclass(slots=True)
class Condition:
    """All that is asked of one column. A cell cannot equal two values, so several `=` are alternatives."""

    column: str
    given: list[str] = field(default_factory=list)
    wanted: set[str | float] = field(default_factory=set)
    unwanted: set[str | float] = field(default_factory=set)

    def keeps(self, text: str) -> bool:
        value = _comparable(text)
        return value not in self.unwanted and (not self.wanted or value in self.wanted)


@dataclass(frozen=True)
class Request:
    options: StudyOptions
    limit_mb: int  # Of one file.
    is_source: bool = False  # Each row is a candidate.
    scanned: bool = False  # The metrics come from scans, so a file's other columns are bookkeeping.
    known: frozenset[str] = frozenset()  # The names that candidates go by.
    known_parts: dict[str, set[str]] = field(default_factory=dict)  # The values of each part of those names.

    @cached_property
    def expected(self) -> frozenset[str]:
        """Loose names whose presence marks a row as the header."""
        options = self.options
        flagged = [options.outcome, options.group, options.code, options.parent, *(options.controls or ("loc",))]
        flagged += [*options.categories, *names.split(options.candidate), *self.known_parts]
        return names.HEADERS | {names.loose(name) for name in flagged if name}

    @cached_property
    def conditions(self) -> list[Condition]:
        conditions: dict[str, Condition] = {}
        for text in self.options.where:
            found = re.fullmatch(r"([^=<>]*?[^=<>!\s])\s*(!=|==?)(.*)", text, re.DOTALL)
            if found is None:
                raise UsageError(f"--where cannot be {text!r}. Write COLUMN=VALUE or COLUMN!=VALUE.")
            column = names.column_key(found[1])
            condition = conditions.setdefault(column, Condition(column))
            condition.given.append(text)
            (condition.unwanted if found[2] == "!=" else condition.wanted).add(_comparable(found[3]))
        return list(conditions.values())

    def is_name(self, text: str, without: Iterable[str] = ()) -> bool:
        """Or a part of one, other than the parts `without`."""
        return text in self.known or any(text in self.known_parts[part] for part in self.known_parts.keys() - without)

    def owner(self, path: Path, parts: dict[str, str], *titles: str, default: str = "", above: int = 4) -> str:
        """The candidate of a file that holds the results of one: by the file's name, a folder's, or a title in it."""
        stem, *folders = map(
            names.clean, [path.stem, *(folder.name for folder in path.absolute().parents)][: above + 1]
        )
        given = [text for part, text in parts.items() if part not in self.known_parts]
        options = (*given, stem, _DECORATION.sub("", stem), folders[0], *map(names.clean, titles), *folders[1:])
        fallback = default or (folders[0] if _GENERIC_FILE.fullmatch(stem) else stem)
        return next((name for name in options if self.is_name(name, without=parts)), fallback or stem)


def _comparable(text: str) -> str | float:
    """`True`, `true`, `1` and `1.0` are one value."""
    text = names.clean(text).casefold()
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]*)?", text) else _TRUTH.get(text, text)
