"""The part that needs only one file, and runs during its one pass."""

from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.model.facts import Mark
from archscan.model.settings import Settings
from archscan.rules.keys import mark_keys
from archscan.rules.path_checks import mark_path_checks
from archscan.rules.reach import mark_entries
from archscan.rules.stubs import mark_stubs
from archscan.rules.suppression import mark_suppressions
from archscan.rules.syntax import mark_syntax
from archscan.rules.undefined import mark_undefined

_MARKERS = (mark_entries, mark_path_checks, mark_stubs, mark_suppressions)


def inspect_rules(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    for marker in _MARKERS:
        yield from marker(file)
    if settings.lint.thorough:
        yield from mark_syntax(file)
        yield from mark_keys(file)
        yield from mark_undefined(file)
