"""`vanewatch outliers`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from monitor.cli.file_options import DIRECTION_FLAGS, FileFlags, with_file_options
from monitor.cli.live_options import Config
from monitor.errors import UserError

if TYPE_CHECKING:
    from monitor.circular.batch import KernelOutliers, MedianOutliers
    from monitor.ingest.files.directions import Directions

Result: TypeAlias = "MedianOutliers | KernelOutliers"

_MOST_ROWS_SHOWN = 50
_FIT_NAMES = {"nw": "Nadaraya-Watson", "ll": "Local linear"}


class Method(StrEnum):
    MEDIAN = "median"
    NW = "nw"
    LL = "ll"


@with_file_options(only=DIRECTION_FLAGS)
def outliers(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, Parquet, Excel, zip or a folder.")
    ],
    file_flags: FileFlags,
    method: Annotated[
        Method,
        typer.Option(
            case_sensitive=False,
            help="median: far from the circular median. nw, ll: far from a Nadaraya-Watson or "
            "local linear fit of direction on wind speed.",
        ),
    ] = Method.MEDIAN,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="The share of clean samples to flag.")
    ] = 0.01,
    resolution: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="The vane's step. By default, the data's own step."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the result: PNG, SVG or PDF.")
    ] = None,
    config: Config = None,
) -> None:
    """Find the outliers in one sample of directions, by a published batch method."""
    from monitor.circular._arguments import LEAST_ALPHA, MAX_RESOLUTION_DEG
    from monitor.config import load_settings
    from monitor.ingest.files.directions import read_directions
    from monitor.replay.terminal import say

    if not LEAST_ALPHA <= alpha < 1:
        raise UserError(f"--alpha must be from {LEAST_ALPHA} to below 1, such as 0.05 for 5%")
    if resolution is not None and not 0 <= resolution <= MAX_RESOLUTION_DEG:
        raise UserError(f"--resolution must be from 0 to {MAX_RESOLUTION_DEG} degrees")
    if plot:
        from monitor.report.plot import check_plot_path

        check_plot_path(plot)
    settings = load_settings(config, {"files": file_flags})
    sample = read_directions(file, settings.files, with_speed=method != Method.MEDIAN)
    for line in [*sample.reading, *(f"Skipped {each}" for each in sample.skipped)]:
        say(line)

    try:
        result = _detect(sample, method, alpha, resolution)
    except ValueError as error:
        raise UserError(f"{file}: {error}") from error
    if plot:
        _draw(plot, file.name, sample, result)
    figures = {"method": method.value, "alpha": alpha, **_figures(sample, result)}
    if as_json:
        print(json.dumps(figures, allow_nan=False))
    else:
        print("\n".join([*_summary(figures), *_table(sample, result)]))


def _detect(sample: "Directions", method: Method, alpha: float, step_deg: float | None) -> Result:
    from monitor.circular.batch import kernel_outliers, median_outliers

    if sample.speed_mps is None:
        return median_outliers(sample.direction_deg, alpha, resolution_deg=step_deg)
    return kernel_outliers(
        sample.speed_mps,
        sample.direction_deg,
        "nw" if method == Method.NW else "ll",
        alpha,
        resolution_deg=step_deg,
    )


def _figures(sample: "Directions", result: Result) -> dict[str, Any]:
    from monitor.circular.batch import MedianOutliers

    if isinstance(result, MedianOutliers):
        own = {"median_deg": result.median_deg, "cmad_deg": result.cmad_deg, "kappa": result.kappa}
    else:
        own = {
            "bandwidth_mps": result.fit.bandwidth_mps,
            "median_residual_deg": result.median_residual_deg,
            "rho": result.watson.fit.rho,
            "watson_u2": result.watson.u2,
            "watson_p": result.watson.p_value,
        }
    return {
        "samples": len(sample.row_numbers),
        **own,
        "resolution_deg": result.resolution_deg,
        "cutoff_deg": result.cutoff_deg,
        "outliers": sample.row_numbers[result.is_outlier].tolist(),
    }


def _summary(figures: dict[str, Any]) -> list[str]:
    if figures["method"] == Method.MEDIAN:
        lines = ["Median {median_deg:.2f}°, CMAD {cmad_deg:.2f}°, kappa {kappa:.4g}"]
        if figures["cmad_deg"] < figures["resolution_deg"]:
            lines.append("Kappa is from the vane's step of {resolution_deg:g}°, as CMAD is less.")
    else:
        lines = [
            _FIT_NAMES[figures["method"]] + " fit, bandwidth {bandwidth_mps:.3g} m/s",
            "Median absolute residual {median_residual_deg:.2f}°",
            "Wrapped Cauchy rho {rho:.3f}, Watson's U² {watson_u2:.3f} (p = {watson_p:.3f})",
        ]
        if figures["watson_p"] < 0.05:
            lines.append("The residuals are not wrapped Cauchy, so alpha may not be the flag rate.")
    lines.append("Cut-off {cutoff_deg:.2f}° at alpha {alpha:g}")
    lines.append("Outliers: {count:,} of {samples:,} samples")
    return [line.format(**figures, count=len(figures["outliers"])) for line in lines]


def _table(sample: "Directions", result: Result) -> list[str]:
    flagged = result.is_outlier.nonzero()[0]
    if not len(flagged):
        return []
    columns = {"Direction °": sample.direction_deg, "Distance °": result.distances_deg}
    if sample.speed_mps is not None:
        columns = {"Speed m/s": sample.speed_mps, **columns}
    lines = ["", f"{'Row':>8}" + "".join(f"{title:>13}" for title in columns)]
    for index in flagged[:_MOST_ROWS_SHOWN]:
        cells = "".join(f"{values[index]:13.2f}" for values in columns.values())
        lines.append(f"{sample.row_numbers[index]:8}{cells}")
    if len(flagged) > _MOST_ROWS_SHOWN:
        lines.append(f"... and {len(flagged) - _MOST_ROWS_SHOWN:,} more; --json lists them all.")
    return lines


def _draw(path: Path, title: str, sample: "Directions", result: Result) -> None:
    import numpy as np

    from monitor.circular.batch import MedianOutliers
    from monitor.report.plot import Fit, plot_outliers

    points = (path, sample.direction_deg, result.is_outlier, sample.row_numbers)
    if isinstance(result, MedianOutliers):
        plot_outliers(
            *points, title=title, median_deg=result.median_deg, cutoff_deg=result.cutoff_deg
        )
    elif (speeds_mps := sample.speed_mps) is not None:
        fit, grid_mps = result.fit, np.linspace(speeds_mps.min(), speeds_mps.max(), 400)
        label = f"{_FIT_NAMES[fit.method]} fit, h = {fit.bandwidth_mps:.3g} m/s"
        curve = Fit(speeds_mps, grid_mps, fit.predict(grid_mps), label)
        plot_outliers(*points, title=title, fit=curve)
