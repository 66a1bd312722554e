"""The plots. Bars through the points are 95% intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .figures import Detected
from .robustness import EditResults
from .strength import KindResults, LengthResults
from .tilt import TiltResults

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
MARKERS = "os^vDPX*"

# By the name in the legend, and then by the label of a tick.
Series = Mapping[str, Mapping[Any, Detected]]


def _frame(axes: Any, ticks: Sequence[object]) -> None:
    axes.set_xticks(range(len(ticks)), map(str, ticks), parse_math=False)
    axes.set_ylim(-3, 103)
    axes.grid(axis="y", color="#EEEEEE")
    axes.spines[["top", "right"]].set_visible(False)


def _draw(axes: Any, series: Series, threshold: float, line: str) -> None:
    """Sets the series side by side at each tick."""
    for place, (name, found) in enumerate(series.items()):
        shares = [detected.at(threshold) for detected in found.values()]
        percents = np.array([share.percent for share in shares])
        bounds = np.array([share.interval for share in shares]).T
        axes.errorbar(
            np.arange(len(shares)) + 0.09 * (place - (len(series) - 1) / 2),
            percents,
            np.abs(bounds - percents),
            color=COLOURS[place % len(COLOURS)],
            marker=MARKERS[place % len(MARKERS)],
            markersize=4,
            linestyle=line,
            linewidth=1.2,
            elinewidth=0.5,
            label=name,
        )
    _frame(axes, list(found))


def _plot_found(
    panels: Mapping[str, Series], thresholds: Sequence[float], line: str, label: str, path: Path
) -> None:
    """A row for each threshold, and a column for each panel."""
    figure = Figure(figsize=(9, 0.6 + 2.2 * len(thresholds)), layout="constrained")
    grid = figure.subplots(len(thresholds), len(panels), sharex=True, sharey=True, squeeze=False)
    for row, threshold in zip(grid, thresholds, strict=True):
        row[0].set_ylabel(f"% found at p ≤ {threshold:g}")
        for axes, series in zip(row, panels.values(), strict=True):
            _draw(axes, series, threshold, line)
    for column, title in zip(grid.T, panels, strict=True):
        column[0].set_title(title, fontsize=10)
        column[-1].set_xlabel(label)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)


def plot_kinds(results: KindResults, thresholds: Sequence[float], path: Path) -> None:
    series = {f"temperature {temperature}": found for temperature, found in results.items()}
    _plot_found({"": series}, thresholds, "", "", path)


def plot_lengths(results: LengthResults, thresholds: Sequence[float], path: Path) -> None:
    """Shows the watermarks that were measured at every temperature."""
    shown = set.intersection(*map(set, results.values()))
    panels = {
        f"temperature {temperature}": {name: methods[name] for name in methods if name in shown}
        for temperature, methods in results.items()
    }
    _plot_found(panels, thresholds, "-", "tokens, at most", path)


def plot_edits(results: EditResults, thresholds: Sequence[float], path: Path) -> None:
    _plot_found({"": results}, thresholds, "", "", path)


def plot_tilt(results: TiltResults, path: Path) -> None:
    """A dot for each key."""
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    widths = [len(methods) for methods in results.values()]
    row = figure.subplots(1, len(results), sharey=True, width_ratios=widths)
    row[0].set_ylabel("% Yes under each key")
    for axes, (place, methods) in zip(row, results.items(), strict=True):
        for tick, shares in enumerate(methods.values()):
            spread = np.linspace(-0.25, 0.25, len(shares))
            axes.scatter(tick + spread, shares, s=12, color=COLOURS[0])
        axes.set_title(place, fontsize=10)
        _frame(axes, list(methods))
    figure.savefig(path, dpi=90)
