"""The part that needs only one file, and runs during its one pass."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

import msgspec

from archscan.extract.parsed import InspectedFile
from archscan.measure.concerns.declaration import OUTLINE_KINDS, Need, Signal, declarations
from archscan.measure.concerns.handlers import handler_marks
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.sieve import SHORT, Sieve, Source
from archscan.measure.concerns.steps import Steps
from archscan.model.body import Catch
from archscan.model.errors import UsageError
from archscan.model.facts import Function, Mark
from archscan.model.settings import Settings

SIGNAL = "concerns.signal."


def inspect_concerns(file: InspectedFile, settings: Settings) -> Iterable[Mark]:
    sieve = _sieve(msgspec.json.encode(settings.concerns))
    if sieve is None:
        return
    yield from handler_marks(file)
    catches: dict[int, list[Catch]] = {}
    for index, catch in file.catches:
        catches.setdefault(index, []).append(catch)
    spelled_path = words(file.facts.path)
    screens = sieve.screens_for(spelled_path)
    for index, code in enumerate(_own_code(file)):
        function = file.facts.functions[index]
        if passing := sieve.passing(screens, function, code, has_handler=index in catches):
            subject = _Subject(file, index, spelled_path, catches.get(index, ()))
            source = Source(sieve, function, code)
            for screen in passing:
                signal = screen.signal
                if subject.fits_outline(signal) and source.holds(screen.checks) and (line := subject.line_of(signal)):
                    yield Mark(SIGNAL + signal.concern, index, line, str(signal.number))


@lru_cache(maxsize=8)
def _sieve(concerns: bytes) -> Sieve | None:
    try:
        declared = declarations(Settings(concerns=msgspec.json.decode(concerns)))
    except UsageError:
        return None  # The main process reads the same declarations and tells the user.
    return Sieve([signal for declaration in declared for signal in declaration.signals])


def _own_code(file: InspectedFile) -> list[bytes]:
    """The text of each function without the functions inside it."""
    functions = file.facts.functions
    pieces: list[list[bytes]] = [[] for _ in functions]
    reached = [function.start for function in functions]
    for function in functions[1:]:
        pieces[function.parent].append(file.code[reached[function.parent] : function.start])
        reached[function.parent] = function.end
    return [b" ".join([*pieces[i], file.code[reached[i] : function.end]]) for i, function in enumerate(functions)]


class _Subject:
    """One function, whose body is built only once its outline and its text have not ruled a signal out."""

    def __init__(self, file: InspectedFile, index: int, spelled_path: str, catches: Iterable[Catch]) -> None:
        self._catches = catches
        self._file = file
        self._index = index
        self._function = file.facts.functions[index]
        self._spelled = {"file": spelled_path, "name": words(self._function.name) + " ("}
        self._steps: Steps | None = None

    def fits_outline(self, signal: Signal) -> bool:
        return all(map(self._outline_line, signal.outline_needs))

    def line_of(self, signal: Signal) -> int | None:
        try:
            if any(self._line(need) for need in signal.unless if need.kind in OUTLINE_KINDS):
                return None
            lines = list(takewhile(bool, map(self._line, signal.needs)))
            is_met = len(lines) == len(signal.needs)
            return lines[0] if is_met and not any(self._line(n) for n in signal.unless if not n.flows) else None
        except RecursionError:
            return None

    def _line(self, need: Need) -> int | None:
        if need.kind in OUTLINE_KINDS:
            return self._outline_line(need)
        if self._steps is None and (body := self._file.body(self._index)):
            self._steps = Steps(body, self._catches)
        return self._steps.line_of(need) if self._steps else None

    def _outline_line(self, need: Need) -> int | None:
        if need.kind == "class":
            classes = () if self._index else self._file.facts.classes
            bases = {base for kind in classes for base in kind.bases}
            for kind in classes:
                family = spelled_bases(kind.bases) + " $subclassed" * (kind.name in bases)
                if need.subject.matches(words(kind.name) + " (") and _all_match(need, family):
                    return kind.line
            return None
        if not need.subject.matches(self._spelled[need.kind]):
            return None
        if need.facets and "signature" not in self._spelled:
            self._spelled["signature"] = _signature(self._function)
        return self._function.line if not need.facets or _all_match(need, self._spelled["signature"]) else None


def _all_match(need: Need, spelled: str) -> bool:
    return all(pattern.matches(spelled) for _, pattern in need.facets)


def spelled_bases(bases: Iterable[str]) -> str:
    return "".join(words(base) + " )" for base in bases)


def _signature(function: Function) -> str:
    parameters = "".join(f" $input{words(p.name)}{words(p.annotation)} ," for p in function.parameters)
    decorators = "".join(f" $decorator{words(decorator)}" for decorator in function.decorators)
    size = " $short" if function.loc <= SHORT else ""
    return f"{words(function.owner)} .{parameters}{decorators}{size} $return{words(function.returns)}"
