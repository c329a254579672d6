"""Figures for a paper, each as SVG, PDF and PNG."""

import io
import logging
import re
import textwrap
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from archscan.model.errors import UsageError
from archscan.model.files import write_atomically
from archscan.model.study import Association, Categories, Study, held_equal, measured, p_text
from archscan.model.text import counted, printable
from archscan.report.study import content
from archscan.report.study.points import COLOURS, SCALE, Panel, group_of, lineage_nodes, marked_groups, panels, plotted

_MARKERS = "os^Dv"
_INK, _GREY = "#222222", "#8a8a8a"
_MOST_ROWS = 40  # Of a forest plot or heat map that fits a page.
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC", "Microsoft YaHei")
# Without dates, the same study gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "text.parse_math": False,  # A name with two $ signs is no formula.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "archscan",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


def write_plots(study: Study, folder: Path, progress: Callable[[int, int], None] | None = None) -> list[str]:
    """Returns warnings for the user."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder}: cannot be made a folder ({error.strerror}). Give --plots another path.") from error
    drawings = _drawings(study)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = _STYLE | {"font.family": ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]}
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for done, (name, draw) in enumerate(drawings.items(), 1):
            _save(draw(), folder / name)
            if progress:
                progress(done, len(drawings))
    if any("missing from" in str(warning.message) for warning in caught):
        return ["no installed font has every letter of the names, so the PDF and PNG plots show boxes for some."]
    return [] if drawings else ["there is nothing to plot."]


def _drawings(study: Study) -> dict[str, Callable[[], Figure]]:
    drawings: dict[str, Callable[[], Figure]] = {}
    if any(entry.effect is not None for entry in study.associations):
        drawings["forest"] = partial(_forest, study)
    if study.parents:
        drawings["lineage"] = partial(_lineage, study)
    if study.categories:
        drawings["categories"] = partial(_heat_map, study.categories)
    for entry in content.measurable(study):
        name = "scatter-" + re.sub(r"[^a-z0-9_]+", "-", entry.metric.lower()).strip("-")[:80]
        while name in drawings:
            name += "-2"
        drawings[name] = partial(_scatter, study, entry)
    return drawings


def _save(figure: Figure, stem: Path) -> None:
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # One layout serves all three formats.
    for suffix, metadata in _METADATA.items():
        image = io.BytesIO()
        figure.savefig(image, format=suffix, dpi=300, metadata=metadata)
        write_atomically(stem.with_name(f"{stem.name}.{suffix}"), image.getvalue())


def _label(text: str, most: int = 44) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _scatter(study: Study, entry: Association) -> Figure:
    groups = marked_groups(study)
    parts = panels(study, entry)
    width = 7.0 if len(parts) > 1 else 4.4
    labels = [_label(group, 40) for group in groups]
    columns = min(5, int(width / (0.5 + 0.062 * max(map(len, labels), default=0))))  # Inches for a mark and a letter.
    figure = Figure((width, 3.2 + 0.14 * -(-len(groups) // columns)))
    figure.set_layout_engine("constrained", wspace=0.06)
    for index, panel in enumerate(parts, 1):
        _draw_panel(figure.add_subplot(1, len(parts), index), panel, study, groups, entry)
    if groups:
        handles = [Line2D([], [], **_mark(number)) for number in range(len(groups))]
        legend = figure.legend(handles, ["-"] * len(groups), loc="outside lower center", ncols=columns)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)  # Given directly, a label that starts with an underscore is dropped.
    return figure


def _mark(number: int) -> dict[str, Any]:
    return {
        "marker": _MARKERS[number % len(_MARKERS)],
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": "",
        "markersize": 5,
        "markeredgecolor": _INK,
        "markeredgewidth": 0.4,
    }


def _draw_panel(axes: Axes, panel: Panel, study: Study, groups: list[str], entry: Association) -> None:
    x, y = np.array(panel.x), np.array(panel.y)
    numbers = {group: number for number, group in enumerate(groups)}
    marks = np.array([numbers.get(group_of(plotted(study)[row]), 0) for row in panel.rows])
    faint: dict[str, Any] = {"markersize": 2.5, "alpha": 0.5, "markeredgewidth": 0} if len(x) > 200 else {}
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, panel.line[0] + panel.line[1] * ends, color=_GREY, linewidth=1)
    for number in np.unique(marks):
        axes.plot(x[marks == number], y[marks == number], **_mark(int(number)) | faint)
    for index, row in enumerate(panel.rows):
        if entry.driver and plotted(study)[row]["candidate"] == entry.driver.candidate:
            on_right = x[index] > ends.mean()
            axes.annotate(
                _label(entry.driver.candidate, 24),
                (x[index], y[index]),
                xytext=(-5 if on_right else 5, 3),
                textcoords="offset points",
                ha="right" if on_right else "left",
                fontsize=7,
            )
            break
    axes.set_title(_label(panel.title, 120).replace(", 95%", "\n95%"))
    axes.set_xlabel(textwrap.fill(_label(panel.x_label, 100), 42))
    axes.set_ylabel(textwrap.fill(_label(panel.y_label, 80), 38))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=panel.whole_x))


def _forest(study: Study) -> Figure:
    every = [entry for entry in study.associations if entry.effect is not None]
    entries = every[:_MOST_ROWS]
    figure = Figure((7.0, 1.35 + 0.23 * len(entries)), layout="constrained")
    axes = figure.add_subplot()
    axes.axvline(0, color=_GREY, linewidth=0.8)
    for row, entry in enumerate(entries):
        if entry.leave_one_out:
            axes.plot(entry.leave_one_out, [row, row], **_RANGE)
        if entry.ci:
            axes.plot(entry.ci, [row, row], **_INTERVAL)
        axes.plot([entry.effect or 0.0], [row], **_dot(filled=entry.evidence == "holds"))
    labels = [_label(entry.metric) + (" (control)" if entry.is_control else "") for entry in entries]
    axes.set_yticks(range(len(entries)), labels)
    axes.set(xlim=(-1.03, 1.03), ylim=(len(entries) - 0.4, -0.6))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    given = f" at equal {held_equal(study)}" if study.controls else ""
    axes.set_xlabel(
        _label(f"{'Partial correlation' if given else 'Correlation'} with {measured(study, study.outcome)}{given}", 80)
    )
    strongest = f"The {len(entries)} strongest of {len(every)} metrics" if len(every) > len(entries) else "All metrics"
    axes.set_title(f"{strongest}, {counted(study.trees or study.n, 'tree')}")
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(entries)), [p_text(entry.p_adjusted) for entry in entries])
    axes.text(1.01, 1.01, "adj. p", transform=axes.transAxes, va="bottom")
    for side in (axes, right):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    key = {
        "survives adjustment": _dot(filled=True),
        "does not": _dot(filled=False),
        "95% interval": _INTERVAL,
        "leave-one-out range": _RANGE,
    }
    figure.legend([Line2D([], [], **look) for look in key.values()], list(key), loc="outside lower center", ncols=4)
    return figure


_INTERVAL: dict[str, Any] = {"color": _INK, "linewidth": 0.9}
_RANGE: dict[str, Any] = {"color": COLOURS[4], "linewidth": 6, "solid_capstyle": "butt"}


def _dot(*, filled: bool) -> dict[str, Any]:
    face = _INK if filled else "white"
    return {"marker": "o", "linestyle": "", "markersize": 5, "color": _INK, "markerfacecolor": face}


def _lineage(study: Study) -> Figure:
    nodes = lineage_nodes(study)
    figure = Figure((7.0, min(1.2 + 0.12 * max(node.line for node in nodes), 20)))
    figure.set_layout_engine("constrained", w_pad=0.15)  # Small text comes out wider than it is measured.
    axes = figure.add_subplot()
    for node in nodes:
        if node.parent is not None:
            corners = [node.depth - 1, node.depth - 1, node.depth], [nodes[node.parent].line, node.line, node.line]
            axes.plot(*corners, color=_GREY, linewidth=0.6, zorder=1)
    depths, lines, scores = np.array([(node.depth, node.line, node.score) for node in nodes]).T
    colours = LinearSegmentedColormap.from_list("score", SCALE)
    marks = axes.scatter(depths, lines, c=scores, s=24, cmap=colours, edgecolors=_INK, linewidths=0.4)
    figure.colorbar(marks, label=_label(study.outcome), shrink=0.6)
    roots = [node for node in nodes if node.parent is None]
    axes.set_yticks([root.line for root in roots], [_label(root.name) for root in roots], fontsize=6)
    axes.set(xlabel="generation", ylim=(lines.max() + 1, -1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _heat_map(categories: Categories) -> Figure:
    standings = categories.standings[:_MOST_ROWS]
    names = [_label(name, 24) for name in categories.names]
    figure = Figure((max(7.0, 0.85 * len(names) + 1.9), 1.6 + 0.21 * max(len(standings), 9)), layout="constrained")
    left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    rates = np.array([standing.rates for standing in standings], dtype=float)
    scale = 100 if np.nanmax(rates, initial=0) <= 1 else 1
    _cells(left, rates * scale, "Blues", (0, max(100, np.nanmax(rates, initial=0))), "{:.0f}")
    left.set_yticks(range(len(standings)), [_label(standing.group, 26) for standing in standings])
    cut = f", best {len(standings)} of {len(categories.standings):,}" if standings != categories.standings else ""
    left.set_title(f"Pass rate by category (%){cut}")
    _cells(right, np.array(categories.correlations, dtype=float), "PuOr", (-1, 1), "{:.2f}")
    right.set_yticks(range(len(names)), names)
    right.set_aspect("equal", anchor="N")
    right.set_title("Correlation between categories")
    for axes in (left, right):
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    return figure


def _cells(axes: Axes, values: np.ndarray, colours: str, limits: tuple[float, float], form: str) -> None:
    edges = [np.arange(size + 1) - 0.5 for size in values.shape]
    mesh = axes.pcolormesh(
        edges[1], edges[0], values, cmap=colours, vmin=limits[0], vmax=limits[1], edgecolors="white", linewidth=0.5
    )
    brightness = mesh.to_rgba(np.nan_to_num(values))[..., :3] @ [0.3, 0.59, 0.11]
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if brightness[row, column] < 0.5 and not np.isnan(value) else "black"
        text = "-" if np.isnan(value) else form.format(value)
        axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=7)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
