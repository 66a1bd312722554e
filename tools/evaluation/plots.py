"""Plots of the share detected, with 95% intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .figures import Detected, Share
from .measurements import EditResults, LengthResults

THRESHOLDS = {"0.01": 0.01, "1e-6": 1e-6}

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#56B4E9", "#999999", "#CC79A7", "#000000", "#009E73", "#E69F00")
MARKERS = "os^vDPX"


def draw(axes: Any, series: Mapping[str, Sequence[Share]], names: Sequence[str], line: str) -> None:
    """Sets the series side by side at each tick. `names` gives each the same look everywhere."""
    for place, (name, shares) in enumerate(series.items()):
        percents = np.array([share.percent for share in shares])
        bounds = np.array([share.interval for share in shares]).T
        axes.errorbar(
            np.arange(len(shares)) + 0.09 * (place - (len(series) - 1) / 2),
            percents,
            np.abs(bounds - percents),
            color=COLOURS[names.index(name)],
            marker=MARKERS[names.index(name)],
            markersize=4,
            linestyle=line,
            linewidth=1.2,
            elinewidth=0.5,
            label=name,
        )
    axes.set_ylim(-3, 103)
    axes.grid(axis="y", color="#EEEEEE")
    axes.spines[["top", "right"]].set_visible(False)


def shares(found: Mapping[Any, Detected], threshold: float) -> list[Share]:
    return [detected.at(threshold) for detected in found.values()]


def save(figure: Figure, path: Path) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)


def plot_lengths(results: LengthResults, names: Sequence[str], path: Path) -> None:
    """Shows the watermarks that were measured at every temperature."""
    shown = [name for name in names if all(name in methods for methods in results.values())]
    figure = Figure(figsize=(9, 5), layout="constrained")
    grid = figure.subplots(len(THRESHOLDS), len(results), sharex=True, sharey=True)
    for row, (label, threshold) in zip(grid, THRESHOLDS.items(), strict=True):
        row[0].set_ylabel(f"% found at p ≤ {label}")
        for axes, methods in zip(row, results.values(), strict=True):
            draw(axes, {name: shares(methods[name], threshold) for name in shown}, names, "-")
    for column, (temperature, methods) in zip(grid.T, results.items(), strict=True):
        lengths = list(methods[shown[0]])
        column[0].set_title(f"temperature {temperature}", fontsize=10)
        column[-1].set_xticks(range(len(lengths)), lengths)
        column[-1].set_xlabel("tokens")
    save(figure, path)


def plot_edits(results: EditResults, path: Path) -> None:
    names = list(results)
    figure = Figure(figsize=(9, 5), layout="constrained")
    column = figure.subplots(len(THRESHOLDS), sharex=True)
    for axes, (label, threshold) in zip(column, THRESHOLDS.items(), strict=True):
        axes.set_ylabel(f"% found at p ≤ {label}")
        draw(axes, {name: shares(results[name], threshold) for name in names}, names, "")
    edits = list(results[names[0]])
    column[-1].set_xticks(range(len(edits)), edits)
    save(figure, path)
