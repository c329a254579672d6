"""Where the marks of the lineage drawing go. The page and the figure draw the same ones."""

from collections import defaultdict

import numpy as np

from archscan.model.record import Record
from archscan.model.study import Study
from archscan.model.text import printable

# Five points of the viridis scale, whose order shows in grey and to colour-blind readers too.
SCALE = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


class Node(Record, frozen=True, kw_only=True):
    name: str
    score: float
    colour: str
    depth: int
    line: int  # From the top. A first child stays on its parent's line.
    parent: int | None


def lineage_nodes(study: Study) -> list[Node]:
    """One for each row."""
    children = defaultdict(list)
    for row, parent in reversed(list(enumerate(study.parents))):
        children[parent].append(row)
    places, line, waiting = {}, 0, [(root, 0) for root in children[None]]
    while waiting:
        row, depth = waiting.pop()
        places[row] = depth, line
        waiting += [(child, depth + 1) for child in children[row]]
        line += not children[row]
    scores = np.array([row[study.outcome] for row in study.rows], dtype=float)
    shares = (scores - scores.min()) / (np.ptp(scores) or 1)
    return [
        Node(
            name=printable(str(study.rows[row]["candidate"])),
            score=float(scores[row]),
            colour=_colour(shares[row]),
            depth=places[row][0],
            line=places[row][1],
            parent=parent,
        )
        for row, parent in enumerate(study.parents)
    ]


def _colour(share: float) -> str:
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in SCALE]).T
    return "#" + bytes(round(float(np.interp(share, np.linspace(0, 1, len(SCALE)), each))) for each in channels).hex()
