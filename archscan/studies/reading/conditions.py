"""The conditions of `--where`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from archscan.model.errors import UsageError
from archscan.studies.reading import names

_TRUTH = {"true": 1.0, "false": 0.0}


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


def parse_conditions(texts: Iterable[str]) -> list[Condition]:
    conditions: dict[str, Condition] = {}
    for text in texts:
        found = re.fullmatch(r"([^=<>]*?[^=<>!\s])\s*(!=|==?)(.*)", text, re.DOTALL)
        if found is None:
            raise UsageError(f"--where cannot be {text!r}. Write COLUMN=VALUE or COLUMN!=VALUE.")
        column = names.column_key(found[1])
        condition = conditions.setdefault(column, Condition(column))
        condition.given.append(text)
        (condition.unwanted if found[2] == "!=" else condition.wanted).add(_comparable(found[3]))
    return list(conditions.values())


def _comparable(text: str) -> str | float:
    """`True`, `true`, `1` and `1.0` are one value."""
    text = names.clean(text).casefold()
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]*)?", text) else _TRUTH.get(text, text)
