"""Spells where a step's values come from and where they go, for its `from` and `to`."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from archscan.flow.destinations import Destination, Forward
from archscan.flow.origins import Backward, Form, Origin
from archscan.flow.sketch import Sketch
from archscan.link.entities import Routine
from archscan.measure.concerns.phrases import Pattern
from archscan.model import body as b

LABELS: dict[str, tuple[str, ...]] = {"from": ("model", *get_args(Origin)), "to": get_args(Destination)}
FORMS = ("$whole", "$part")


class Tracer(NamedTuple):
    sketch: Sketch
    routine: Routine

    def meets(self, way: str, pattern: Pattern, nodes: Sequence[b.Node]) -> bool:
        """Follows the values no further than it takes to tell."""
        phrases = [phrase for group in (*pattern.wanted, *pattern.banned) for phrase in group.phrases]
        loosest = Form.PART if all("$" in phrase for phrase in phrases) else Form.DERIVED
        found = (Backward if way == "from" else Forward)(self.sketch, loosest).run(self.routine, nodes)
        text, allows = "", Pattern((), pattern.banned).matches
        for label, form in found:
            for name in (label, "model") if label in ("argument", "reply") else (label,):
                text += f" {FORMS[form]} {name} ," if form < Form.DERIVED else f" {name} ,"
            if not allows(text) or (not pattern.banned and pattern.matches(text)):
                break
        return pattern.matches(text)
