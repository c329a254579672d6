"""Spells where a step's values come from and where they go, for its `from`, `by` and `to`."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from archscan.flow.destinations import Destination, Forward
from archscan.flow.origins import Backward, Form, Origin
from archscan.flow.sketch import Sketch
from archscan.link.entities import Routine
from archscan.measure.concerns.phrases import Pattern
from archscan.model import body as b

_ORIGINS = ("model", *get_args(Origin))
LABELS: dict[str, tuple[str, ...]] = {"from": _ORIGINS, "by": _ORIGINS, "to": get_args(Destination)}
# In functions. Farther on, most values have been mixed with others, and what they reach says little of them.
_ONWARD, _BACK = 3, 5
FORMS = ("$whole", "$part")


class Tracer(NamedTuple):
    sketch: Sketch
    routine: Routine

    def meets(self, way: str, pattern: Pattern, nodes: Sequence[b.Node], *, in_place: bool = False) -> bool:
        """Follows the values no further than it takes to tell."""
        phrases = [phrase for group in (*pattern.wanted, *pattern.banned) for phrase in group]
        loosest = Form.PART if all("$" in phrase for phrase in phrases) else Form.DERIVED
        onward = Forward(self.sketch, loosest, _ONWARD)
        follow = (
            Backward(self.sketch, loosest, _BACK).run
            if way != "to"
            else onward.after_change
            if in_place
            else onward.run
        )
        text, allows = "", Pattern((), pattern.banned).matches
        for label, form in follow(self.routine, nodes):
            for name in (label, "model") if label in ("argument", "reply") else (label,):
                text += f" {FORMS[form]} {name} ," if form < Form.DERIVED else f" {name} ,"
            if not allows(text) or (not pattern.banned and pattern.matches(text)):
                break
        return pattern.matches(text)
