"""Events that a loop sends to its listeners. One that they only show or log is not walked again for each tool."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from archscan.flow.atoms import ARGUMENT, Call, Object
from archscan.flow.code import Code, last_name
from archscan.flow.models import says, words_of
from archscan.flow.summaries import Mark
from archscan.flow.walk import Activation

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


class Reports:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._selection = walker, walker.selection
        self.last_check = 0  # The youngest frame that might have asked, or tested a path.

    def of(self, code: Code, call: Call) -> Hashable:
        """What tells this report from others, whichever tool it is about. None if the call is no report."""
        name = last_name(getattr(call.node, "callee", None))
        is_report = says(name, "publishing") or says("".join(words_of(name)[:1]), "reporting")
        if not is_report or self._selection.is_searching:
            return None
        events = (atom for given in call.given() for atom in given if type(atom) in (Object, str))
        return id(call.node), code, bool(self._walker.hold), *(id(a.node) if type(a) is Object else a for a in events)

    def is_unheeded(self, report: Hashable) -> bool:
        names = self._selection.setting.unheeded.get(report)
        if names is None or self._selection.name in names:
            return False
        self._selection.names_tested += names
        return True

    def note(self, report: Hashable, frame: Activation, start: Mark) -> None:
        """Hears of one that has ended with no question put."""
        walker, selection = self._walker, self._selection
        names = frozenset(selection.names_tested[start.names :])
        is_whole = not walker.acted_at and not walker.is_spent() and selection.name not in names
        has_acted = any(event.hold or event.origin & ARGUMENT for event in walker.walk.events[start.events :])
        is_kept = any(selection.names_call(value) for _, _, value in walker.objects.log[start.changes :])
        if is_whole and self.last_check < frame.serial and not has_acted and not is_kept:
            selection.setting.unheeded[report] = names
