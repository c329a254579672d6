"""Where the marks of a scatter plot or a lineage go. The page and the figures draw the same ones."""

from collections import defaultdict

import numpy as np

from archscan.model.record import Record
from archscan.model.study import Association, Row, Study, held_equal, measured, p_text
from archscan.model.text import printable
from archscan.report.study.content import signed, span

# Okabe and Ito's palette for colour-blind readers, less its black and pale yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
SHAPES = 5  # Prime to the number of colours, so that 30 groups all look different.

# Five points of the viridis scale, whose order shows in grey and to colour-blind readers too.
SCALE = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


class Panel(Record, frozen=True, kw_only=True):
    title: str
    x_label: str
    y_label: str
    rows: list[int]  # Indices into the plotted rows.
    x: list[float]
    y: list[float]
    line: tuple[float, float]  # Intercept and slope.
    whole_x: bool = False  # The metric takes whole values only, and so should its ticks.


def plotted(study: Study) -> tuple[Row, ...]:
    return study.observations or study.rows


def marked_groups(study: Study) -> list[str]:
    """The groups in legend order, best first; none if there are too many to tell apart."""
    present = dict.fromkeys(
        group_of(row) for row in sorted(plotted(study), key=lambda row: -float(row[study.outcome] or 0))
    )
    groups = list(dict.fromkeys([*(each.group for each in study.group_summaries if each.group in present), *present]))
    return groups if len(groups) <= len(COLOURS) * SHAPES else []


def group_of(row: Row) -> str:
    return str(row.get("group") or row["candidate"])


def panels(study: Study, entry: Association) -> list[Panel]:
    """The outcome against the metric, then the same with the controls taken out of both."""
    outcome, metric = printable(measured(study, study.outcome)), printable(measured(study, entry.metric))
    test = f", 95% interval {span(entry.ci)}, adjusted p {p_text(entry.p_adjusted)}" if entry.ci else ""
    controls = study.fixed_effects if entry.is_control else study.controls
    rows, values = _known(study, entry.metric, ())
    plain = Panel(
        title="As measured"
        + ("" if controls and entry.is_control else f": r {signed(entry.r)}")
        + ("" if controls else test),
        x_label=metric,
        y_label=outcome + (" (%)" if study.outcome_is_rate else ""),
        rows=rows,
        x=_short(values[:, 0]),
        y=_short(values[:, 1]),
        line=_line(values),
        whole_x=bool((values[:, 0] % 1 == 0).all()),
    )
    if not controls or entry.effect is None:
        return [plain]
    rows, values = _known(study, entry.metric, controls)
    centred = values - values.mean(axis=0)
    design = centred[:, 2:] / np.maximum(np.abs(centred[:, 2:]).max(axis=0), 1e-300)
    left = centred[:, :2] - design @ np.linalg.lstsq(design, centred[:, :2], rcond=1e-5)[0]
    partial = Panel(
        title=f"At equal {printable(held_equal(study, controls))}: partial r {signed(entry.effect)}{test}",
        x_label=f"{metric}, above or below expected",
        y_label=f"{outcome}, {'points ' if study.outcome_is_rate else ''}above or below expected",
        rows=rows,
        x=_short(left[:, 0]),
        y=_short(left[:, 1]),
        line=_line(left),
    )
    return [plain, partial]


def _known(study: Study, metric: str, controls: tuple[str, ...]) -> tuple[list[int], np.ndarray]:
    """The metric, the outcome and the controls, with a column for each level of a fixed effect."""
    keys = [metric, study.outcome, *controls]
    known = {index: row for index, row in enumerate(plotted(study)) if all(row.get(key) is not None for key in keys)}
    columns = []
    for key in keys:
        cells = np.array([row[key] for row in known.values()])
        columns.append(cells[:, None] == np.unique(cells) if key in study.fixed_effects else cells)
    values = np.column_stack(columns).astype(float)
    values[:, 1] *= 100 if study.outcome_is_rate else 1
    return list(known), values


def _line(values: np.ndarray) -> tuple[float, float]:
    x, y = values[:, 0] - values[:, 0].mean(), values[:, 1]
    slope = float(np.linalg.lstsq(x[:, None], y, rcond=None)[0][0])
    return float(y.mean() - slope * values[:, 0].mean()), slope


def _short(values: np.ndarray) -> list[float]:
    return [float(f"{value:.6g}") for value in values]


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
