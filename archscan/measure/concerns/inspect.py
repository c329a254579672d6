"""The part that needs only one file, and runs during its one pass."""

from collections.abc import Iterable

from archscan.extract.parsed import InspectedFile
from archscan.model.facts import Mark
from archscan.model.settings import Settings


def inspect_concerns(file: InspectedFile, settings: Settings) -> Iterable[Mark]:
    return ()
