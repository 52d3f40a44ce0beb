"""Pictures of the batch methods' results, for `vanewatch outliers --plot`."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.projections.polar import PolarAxes
from numpy.typing import NDArray

from monitor.errors import UserError

Floats: TypeAlias = NDArray[np.float64]

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "tif", "tiff", "webp")
_INK, _SAMPLE, _FLAG, _GRID = "#16212e", "#4f86b8", "#b3261e", "#dfe4ea"
_STACK_DEG = 3
_TALLEST_STACK = 14
_MOST_LABELS = 12
# More points than this go into a vector file as one image, to keep it small.
_MOST_VECTOR_POINTS = 5000


@dataclass(frozen=True)
class Fit:
    """Each sample's speed, and the fitted direction on a grid of speeds (NaN where unknown)."""

    speeds_mps: Floats
    curve_speeds_mps: Floats
    curve_deg: Floats
    label: str


def check_plot_path(path: Path) -> None:
    """Refuse a path that cannot be written, before any work is spent on it."""
    if path.suffix[1:].lower() not in FORMATS:
        endings = ", ".join(f".{ending}" for ending in FORMATS)
        raise UserError(f"Cannot tell the plot's format from {path}. End the name in {endings}.")
    if not path.parent.is_dir():
        raise UserError(f"Cannot write the plot {path}: the folder {path.parent} does not exist.")


def plot_outliers(
    path: Path,
    directions_deg: Floats,
    flagged: NDArray[np.bool_],
    rows: NDArray[np.int64],
    *,
    title: str,
    median_deg: float | None = None,
    cutoff_deg: float | None = None,
    fit: Fit | None = None,
) -> Figure:
    """Write the circular plot, and the fit beside it if there is one. `rows` label the outliers."""
    check_plot_path(path)
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1)
    figure = Figure(figsize=(12, 5.8) if fit else (6.4, 6.8), layout=layout)
    title += f": {flagged.sum():,} of {len(flagged):,} flagged"
    figure.suptitle(title, weight="bold", parse_math=False)
    grid = figure.add_gridspec(1, 2, width_ratios=(5, 6)) if fit else figure.add_gridspec()
    circle = cast(PolarAxes, figure.add_subplot(grid[0], projection="polar"))
    _draw_circle(circle, directions_deg, flagged, rows)
    if median_deg is not None:
        _draw_median(circle, median_deg, cutoff_deg)
    if fit:
        _draw_fit(figure.add_subplot(grid[1]), fit, directions_deg, flagged, rows)
    figure.legend(loc="outside lower center", ncols=3 if fit else 2, frameon=False)
    _save(figure, path)
    return figure


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # The bundled font lacks some scripts. That can spoil only the file name in the title.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        try:
            figure.savefig(path, dpi=150)
        except OSError as error:
            raise UserError(f"Cannot write the plot {path}: {error.strerror}.") from error


def _draw_circle(
    axes: PolarAxes, directions_deg: Floats, flagged: NDArray[np.bool_], rows: NDArray[np.int64]
) -> None:
    """Samples stacked on the unit circle: outwards if they passed, inwards if they were flagged."""
    axes.set_theta_zero_location("N")
    axes.set_theta_direction(-1)
    axes.set_thetagrids(range(0, 360, 45), ["N", "45°", "E", "135°", "S", "225°", "W", "315°"])
    axes.set_axisbelow(True)
    axes.grid(color=_GRID)
    axes.spines["polar"].set_visible(False)
    axes.plot(np.linspace(0, 2 * np.pi, 361), np.ones(361), color=_INK, linewidth=0.8)

    stacks = np.rint(directions_deg / _STACK_DEG).astype(np.intp) % (360 // _STACK_DEG)
    angles, levels, each = _stack(stacks[~flagged], _TALLEST_STACK)
    axes.set(ylim=(0, 1.12 + 0.043 * levels.max(initial=0)), yticks=[])
    label = "Sample" if each == 1 else f"Sample (up to {each:,} a dot on the circle)"
    axes.scatter(angles, 1.04 + 0.043 * levels, s=16, color=_SAMPLE, linewidths=0, label=label)
    angles, levels, each = _stack(stacks[flagged], _TALLEST_STACK // 2)
    label = "Flagged" if each == 1 else f"Flagged (up to {each:,} a cross on the circle)"
    axes.scatter(angles, 0.95 - 0.055 * levels, s=22, color=_FLAG, marker="x", label=label)

    if flagged.sum() <= _MOST_LABELS:
        # Neighbours share a label, so that labels do not overlap.
        sectors = np.rint(directions_deg / 30) % 12
        for sector in np.unique(sectors[flagged]):
            members = flagged & (sectors == sector)
            angle = np.angle(np.exp(1j * np.radians(directions_deg[members])).sum())
            depth = 0.76 - 0.055 * (np.bincount(stacks[members]).max() - 1)
            text = "\n".join(f"row {row}" for row in rows[members])
            axes.text(float(angle), depth, text, color=_FLAG, size=8, ha="center", va="center")


def _stack(stacks: NDArray[np.intp], tallest: int) -> tuple[Floats, NDArray[np.intp], int]:
    """The angle and level of each mark, and how many samples a mark stands for."""
    counts = np.bincount(stacks, minlength=1)
    each = max(1, int(np.ceil(counts.max() / tallest)))
    places, levels = np.nonzero(counts[:, None] > each * np.arange(tallest))
    return np.radians(places * _STACK_DEG), levels, each


def _draw_median(axes: PolarAxes, median_deg: float, cutoff_deg: float | None) -> None:
    median = np.radians(median_deg)
    label = f"Median {median_deg % 360:.1f}°"
    axes.plot([median, median], [0, 1], color=_INK, linewidth=2, label=label)
    if cutoff_deg is not None:
        cutoff = np.radians(min(cutoff_deg, 180))
        arc = np.linspace(median - cutoff, median + cutoff, 181)
        label = f"Within the cut-off, ±{cutoff_deg:.1f}°"
        axes.fill_between(arc, 0, 1, color="#e4edf6", zorder=0, label=label)
        for edge in arc[[0, -1]]:
            axes.plot([edge, edge], [0, 1], color=_SAMPLE, linewidth=0.8, linestyle="--")


def _draw_fit(
    axes: Axes,
    fit: Fit,
    directions_deg: Floats,
    flagged: NDArray[np.bool_],
    rows: NDArray[np.int64],
) -> None:
    # The circle is cut open opposite the samples' mean direction, so that their bulk stays whole.
    mean_deg = np.angle(np.exp(1j * np.radians(directions_deg)).sum(), deg=True)
    bottom_deg = 45 * round(float(mean_deg) / 45) - 180
    heights_deg = (directions_deg - bottom_deg) % 360 + bottom_deg
    crowded = len(flagged) > _MOST_VECTOR_POINTS
    axes.scatter(
        fit.speeds_mps[~flagged],
        heights_deg[~flagged],
        s=3 if crowded else 16,
        color=_SAMPLE,
        alpha=0.25 if crowded else 0.8,
        linewidths=0,
        rasterized=crowded,
    )
    outliers = fit.speeds_mps[flagged], heights_deg[flagged]
    size, width = (8, 0.6) if crowded else (36, 1.5)
    axes.scatter(*outliers, s=size, linewidths=width, color=_FLAG, marker="x", rasterized=crowded)
    if flagged.sum() <= _MOST_LABELS:
        for row, *place in zip(rows[flagged], *outliers, strict=True):
            axes.annotate(
                f"row {row}", tuple(place), (5, 4), textcoords="offset points", color=_FLAG, size=8
            )

    curve_deg = (fit.curve_deg - bottom_deg) % 360 + bottom_deg
    # A NaN lifts the pen where the curve leaves by one edge and comes back by the other.
    wraps = np.flatnonzero(np.abs(np.diff(curve_deg)) > 180) + 1
    curve = np.insert([fit.curve_speeds_mps, curve_deg], wraps, np.nan, axis=1)
    axes.plot(*curve, color=_INK, linewidth=2, label=fit.label)

    ticks_deg = range(bottom_deg, bottom_deg + 361, 45)
    axes.set_yticks(ticks_deg, [f"{tick % 360}°" for tick in ticks_deg])
    axes.set(xlabel="Wind speed (m/s)", ylabel="Wind direction")
    axes.set_ylim(bottom_deg - 6, bottom_deg + 366)
    axes.set_axisbelow(True)
    axes.grid(color=_GRID)
    axes.spines[["top", "right"]].set_visible(False)
