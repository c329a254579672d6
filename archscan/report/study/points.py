"""Where the marks of a scatter plot go. The page and the figures draw the same ones."""

import numpy as np

from archscan.model.record import Record
from archscan.model.study import Association, Study
from archscan.model.study_text import p_text
from archscan.model.text import printable
from archscan.report.study.content import signed, span

# Okabe and Ito's palette for colour-blind readers, less its black and pale yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
SHAPES = 5  # Prime to the number of colours, so that 30 groups all look different.


class Panel(Record, frozen=True, kw_only=True):
    title: str
    x_label: str
    y_label: str
    rows: list[int]  # Indices into Study.rows.
    x: list[float]
    y: list[float]
    line: tuple[float, float]  # Intercept and slope.
    whole_x: bool = False  # The metric takes whole values only, and so should its ticks.


def marked_groups(study: Study) -> list[str]:
    """The groups in legend order, best first; none if there are too many to tell apart."""
    groups = [each.group for each in study.group_summaries]
    if not groups and study.n <= len(COLOURS) * SHAPES:
        groups = [group_of(row) for row in sorted(study.rows, key=lambda row: -float(row[study.outcome] or 0))]
    return groups if len(groups) <= len(COLOURS) * SHAPES else []


def group_of(row: dict[str, str | int | float | None]) -> str:
    return str(row.get("group") or row["candidate"])


def panels(study: Study, entry: Association) -> list[Panel]:
    """The outcome against the metric, then the same with the controls taken out of both."""
    outcome, metric = printable(study.outcome), printable(entry.metric)
    test = f", 95% interval {span(entry.ci)}, adjusted p {p_text(entry.p_adjusted)}" if entry.ci else ""
    controlled = bool(study.controls) and not entry.is_control
    rows, values = _known(study, [entry.metric, study.outcome])
    plain = Panel(
        title=f"As measured: r {signed(entry.r)}{'' if controlled else test}",
        x_label=metric,
        y_label=outcome + (" (%)" if study.outcome_is_rate else ""),
        rows=rows,
        x=_short(values[:, 0]),
        y=_short(values[:, 1]),
        line=_line(values),
        whole_x=bool((values[:, 0] % 1 == 0).all()),
    )
    if not controlled or entry.partial_r is None:
        return [plain]
    rows, values = _known(study, [entry.metric, study.outcome, *study.controls])
    centred = values - values.mean(axis=0)
    design = centred[:, 2:] / np.maximum(np.abs(centred[:, 2:]).max(axis=0), 1e-300)
    left = centred[:, :2] - design @ np.linalg.lstsq(design, centred[:, :2], rcond=1e-5)[0]
    controls = printable(" and ".join(study.controls))
    partial = Panel(
        title=f"At equal {controls}: partial r {signed(entry.partial_r)}{test}",
        x_label=f"{metric}, above or below expected",
        y_label=f"{outcome}, {'points ' if study.outcome_is_rate else ''}above or below expected",
        rows=rows,
        x=_short(left[:, 0]),
        y=_short(left[:, 1]),
        line=_line(left),
    )
    return [plain, partial]


def _known(study: Study, keys: list[str]) -> tuple[list[int], np.ndarray]:
    rows = [index for index, row in enumerate(study.rows) if all(isinstance(row.get(key), int | float) for key in keys)]
    values = np.array([[study.rows[index][key] for key in keys] for index in rows], dtype=float).reshape(-1, len(keys))
    values[:, 1] *= 100 if study.outcome_is_rate else 1
    return rows, values


def _line(values: np.ndarray) -> tuple[float, float]:
    x, y = values[:, 0] - values[:, 0].mean(), values[:, 1]
    slope = float(np.linalg.lstsq(x[:, None], y, rcond=None)[0][0])
    return float(y.mean() - slope * values[:, 0].mean()), slope


def _short(values: np.ndarray) -> list[float]:
    return [float(f"{value:.6g}") for value in values]
