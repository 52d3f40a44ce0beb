"""True north as status, pages and reports show it."""

import math
from collections.abc import Collection

import numpy as np

from monitor.engine.memory import Memory
from monitor.engine.model.north import knowledge, sources, wakes
from monitor.engine.model.north.estimate import ANGLES_DEG, Estimate
from monitor.engine.model.north.views import NorthView, TurbineNorth, WakePlot, WakeSource
from monitor.engine.model.pointing import Pointing
from monitor.engine.places import Place
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Rows

# A dip that is less deep than this, as a logarithm, is not worth naming.
_PLAIN_DEPTH = 0.15


def rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 1) + 0.0


def north_view(
    memory: Memory, surroundings: Surroundings, pointing: Rows[Pointing], beyond: Collection[str]
) -> NorthView:
    """`pointing` is the last slot's, and `beyond` the turbines with an open `north` incident."""
    errors = knowledge.errors(memory, surroundings, pointing)
    turbines = []
    for name, error in sorted(zip(memory.names, errors, strict=True), key=lambda pair: pair[0]):
        place = surroundings.layout.get(name, Place())
        turbines.append(
            TurbineNorth(
                turbine=name,
                x_m=rounded(place.x_m),
                y_m=rounded(place.y_m),
                error_deg=rounded(error.error_deg),
                uncertainty_deg=rounded(error.uncertainty_deg),
                beyond_tolerance=name in beyond,
                true_north=place.true_north,
                note=error.reason,
            )
        )
    # A sensor that is marked as right says nothing yet of the others.
    telling = [one for one in errors if one.uncertainty_deg != 0] or errors
    best = next((one for one in telling if one.known), None)
    return NorthView(
        site=surroundings.site,
        known=best is not None,
        source=best.source if best else "",
        note=_how_known(memory, surroundings, best) if best else _why_unknown(telling),
        tolerance_deg=surroundings.settings.north_tolerance_deg,
        turbines=turbines,
    )


def _how_known(memory: Memory, surroundings: Surroundings, error: Estimate) -> str:
    """With the reason why a second source, if one is given, does not bear that out."""
    found, source = sources.answers(memory, surroundings), error.source
    if found.marked and surroundings.reference is None:
        source = source.replace("reference", f"marked {', '.join(found.marked[:3])}")
    note = f"True north is known from the {source}."
    for name, other in ("wakes do", found.by_wakes), ("reference does", found.by_reference):
        if found.frame.known and other.reason and other != sources.NOT_YET:
            reason = other.reason.removesuffix(sources.OR_ELSE).rstrip()
            note += f" The {name} not confirm it. {reason}"
    return note


def _why_unknown(errors: list[Estimate]) -> str:
    reasons = [error.reason for error in errors]
    return max(sorted(set(reasons)), key=reasons.count, default=knowledge.NO_SOURCE)


def wake_plots(
    memory: Memory, surroundings: Surroundings, limit: int, turbine: str | None
) -> list[WakePlot]:
    farm = sources.farm_of(memory, surroundings)
    if isinstance(farm, str):
        return []
    model, sums = farm.model, farm.sums(memory)
    answers = sources.answers(memory, surroundings)
    error = answers.frame
    is_fitted = error.known and answers.by_wakes.known
    true_deg = (wakes.CENTRES_DEG - (error.error_deg if error.known else 0.0)) % 360
    order = np.argsort(true_deg)
    dips = np.array([np.interp(true_deg, ANGLES_DEG, row, period=360) for row in model.dips])
    fitted = wakes.WakeFit(model, sums).depth * (dips - dips.mean(axis=0))
    counts = sums.counts.round().astype(int)
    left = sums.log_ratios - fitted * sums.counts
    fitted += (left.sum(axis=1) / sums.counts.sum(axis=1))[:, None]
    observed = np.exp(sums.log_ratios / sums.counts.clip(1e-9)).round(3)
    clearest = np.argsort((dips * np.sqrt(sums.counts)).sum(axis=1), kind="stable").tolist()
    rows = [row for row in clearest if turbine in (None, farm.names[row])][:limit]
    return [
        WakePlot(
            turbine=farm.names[row],
            direction_deg=true_deg[order].round(1).tolist(),
            observed=[float(observed[row, at]) if counts[row, at] else None for at in order],
            fitted=np.exp(fitted[row, order]).round(3).tolist() if is_fitted else [],
            samples=counts[row, order].tolist(),
            sources=[
                WakeSource(
                    turbine=farm.names[model.sources[row, rank]],
                    bearing_deg=round(float(model.bearings_deg[row, rank]), 1),
                    distance_m=round(float(model.distances_m[row, rank])),
                )
                for rank in np.flatnonzero(model.depths[row] >= _PLAIN_DEPTH)
            ],
            is_true=error.known,
        )
        for row in sorted(rows)
    ]
