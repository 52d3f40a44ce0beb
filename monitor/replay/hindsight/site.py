"""One site in hindsight: each turbine's offsets, and the corrected samples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.inputs import INPUTS
from monitor.engine.model.history import Piece
from monitor.engine.model.past import Past, TurbinePast
from monitor.engine.places import Place, layout_of
from monitor.engine.records import IncidentRecord
from monitor.engine.samples import Table
from monitor.engine.tables import Array
from monitor.engine.times import SLOT_US
from monitor.ingest.files.history import History, SiteRows
from monitor.replay.hindsight import levels, misses, rows
from monitor.replay.hindsight.mask import IncidentMask
from monitor.replay.hindsight.turns import Errors, Witnesses
from monitor.replay.runner import Replay
from monitor.replay.steps import Plan
from monitor.report.words import some

# The stairs in which the logarithm of a drifting cup's factor is followed.
_STAIR_FACTOR = 0.001


class Steps(NamedTuple):
    """From each rising time to the next, an angle."""

    time_us: Array
    deg: Array


class Corrected(NamedTuple):
    """Some samples in time order. What is not known is NaN."""

    # Indices into the site's turbines.
    turbine: Array
    time_us: Array
    speed_mps: Array
    direction_deg: Array
    # What was added to the direction as it was read.
    correction_deg: Array
    # Indices into `reasons`, of which the first is empty and means usable.
    reason: Array
    reasons: list[str]
    # The uncertainty of north, the cup's factor, the power and the corrected nacelle position.
    further: tuple[Array, ...]


def each_site(replay: Replay) -> Iterator["Hindsight"]:
    for site, result in zip(replay.history.sites, replay.sites, strict=True):
        yield Hindsight(replay.history, site, result.ending.past, result.incidents(), replay.plan)


def north_note(hindsight: "Hindsight") -> list[str]:
    """A line on the turbines whose corrections do not reach true north, if there are any."""
    names = [name for at, name in enumerate(hindsight.turbines) if at not in hindsight.northed]
    if not names:
        return []
    whose = f"of {some(names, 3)} " if hindsight.northed else ""
    line = (
        f"True north {whose}is unknown at the site {hindsight.name}, so the corrections are from "
        "each turbine's most common level."
    )
    return [
        line if hindsight.has_north_source else f"{line} --layout or --reference can supply it."
    ]


class Hindsight:
    def __init__(
        self,
        history: History,
        site: SiteRows,
        past: Past,
        incidents: Iterable[IncidentRecord],
        plan: Plan,
    ) -> None:
        self.name, self.turbines = site.name, site.turbines
        self._history, self._site, self._plan = history, site, plan
        self.has_north_source = bool(plan.layouts) or plan.reference is not None
        self._mask = IncidentMask(site, incidents)
        self._first_us = np.full(len(site.turbines), np.iinfo(np.int64).max)
        self._means = rows.Means.of(
            map(self._sound, rows.blocks(history, site)), len(site.turbines)
        )
        self._pasts = [past.turbines.get(name, TurbinePast()) for name in site.turbines]
        # By [turbine, slot]: how much too high it reads, and what hindsight itself doubts.
        shape = self._means.direction_deg.shape
        self._offsets_deg = np.zeros(shape, np.float32)
        self._uncertainties_deg, self._factors = np.full((2, *shape), np.nan, np.float32)
        self._doubts = {reason: np.zeros(shape, bool) for reason in ("site_turn", "episode")}
        # The turbines whose offsets are from true north.
        self.northed: set[int] = set()
        self._lay_north(past, self._lay_levels(past))
        self.offsets = list(map(self._steps, range(len(site.turbines))))
        for own, factors in zip(self._pasts, self._factors, strict=True):
            if own.factors:
                factors[:] = np.exp(levels.levels_at(own.factors, self._means.slots, _STAIR_FACTOR))

    def corrected(self) -> Iterator[Corrected]:
        for block in map(self._plan.period.rows_to_show, rows.blocks(self._history, self._site)):
            cells = block["turbine"], self._means.columns(block["time_us"])
            correction_deg = 0.0 - _tenths(self._offsets_deg[cells])
            doubts = {reason: table[cells] for reason, table in self._doubts.items()}
            reasons = self._reasons(block, self._means) | doubts
            read_deg = np.where(rows.has_direction(block), block["direction_deg"], np.nan)
            speed_mps, power_kw, nacelle_deg = (
                _in_range(block, key) for key in ("speed", "power", "nacelle")
            )
            yield Corrected(
                block["turbine"].astype(np.int32),
                block["time_us"].copy(),
                speed_mps,
                _turned(read_deg, correction_deg),
                correction_deg,
                np.select(list(reasons.values()), range(1, len(reasons) + 1)).astype(np.int8),
                ["", *reasons],
                (
                    self._uncertainties_deg[cells].astype(float).round(1),
                    self._factors[cells].astype(float).round(3),
                    power_kw,
                    _turned(nacelle_deg, correction_deg),
                ),
            )

    def _reasons(self, block: Table, means: rows.Means | None) -> dict[str, Array]:
        """A sample names the first that applies."""
        conditions = rows.conditions(block, self._plan.detection.calm_below_mps, self._plan.now_us)
        return rows.defects(block) | self._mask.spoiled(block, means) | conditions

    def _sound(self, block: Table) -> tuple[Table, Array]:
        np.minimum.at(self._first_us, block["turbine"], block["time_us"])
        return block, ~np.any(list(self._reasons(block, None).values()), axis=0)

    def _lay_levels(self, past: Past) -> list[float]:
        """Returns the turbines' normals.

        The first round is against the whole site, since most of a turbine's neighbours may have
        moved together. The others are against the neighbours, whose wind is more like its own.
        It takes two of those, since a turbine's own vote hides a part of its error.
        """
        pieces = {
            at: levels.lasting(own.levels) for at, own in enumerate(self._pasts) if own.levels
        }
        for is_wide in (True, False, False):
            for index, miss_deg in self._misses_deg(pieces, is_wide):
                pieces[index] = levels.refined(
                    pieces[index],
                    self._means.slots,
                    miss_deg,
                    past.slot,
                    self._pasts[index].wander_deg,
                )
        if pieces and not past.frame_eras:
            # With no source of north, only the readings' jumps show that most of the site turned.
            wind_deg = self._mean_deg(self._winds_deg(pieces)[list(pieces)])
            for turn in levels.misblamed(pieces.values(), self._means.slots, wind_deg).items():
                pieces = {at: levels.turned(own, *turn) for at, own in pieces.items()}
        for index, miss_deg in self._misses_deg(pieces, is_wide=False):
            found = misses.episodes(self._means, index, miss_deg, self._offsets_deg[index])
            self._doubts["episode"][index] = found
        return [levels.normal(pieces.get(at, ()), past.slot) for at in range(len(self._pasts))]

    def _misses_deg(
        self, pieces: dict[int, list[Piece]], is_wide: bool
    ) -> Iterator[tuple[int, Array]]:
        """What these levels leave unexplained of each turbine."""
        means, indices = self._means, {self.turbines[at]: at for at in pieces}
        winds_deg = self._winds_deg(pieces)
        whole = misses.Common.of(means, winds_deg, list(pieces)) if is_wide and pieces else None
        for index in pieces:
            near = [indices[name] for name in self._pasts[index].neighbours if name in indices]
            common = whole or misses.Common.of(means, winds_deg, [index, *near])
            yield index, misses.misses_deg(winds_deg[index], common)

    def _winds_deg(self, pieces: dict[int, list[Piece]]) -> Array:
        """Lays these levels over the slots, and gives the readings less them."""
        for index, own in pieces.items():
            self._offsets_deg[index] = levels.levels_at(own, self._means.slots)
        winds_deg: Array = self._means.direction_deg - self._offsets_deg
        return winds_deg

    def _lay_north(self, past: Past, normals_deg: list[float]) -> None:
        """Where north is unknown, a turbine is brought to its normal."""
        means, layout = self._means, layout_of(self._plan.layouts, self.name)
        marked = [
            at for at, name in enumerate(self.turbines) if layout.get(name, Place()).true_north
        ]
        true_deg = self._mean_deg(means.held(means.direction_deg[at]) for at in marked)
        if (series := self._plan.reference) is not None:
            true_deg = np.where(np.isnan(true_deg), series.at(means.slots * SLOT_US), true_deg)
        frame: Errors | None = None
        if past.frame_eras:
            framed = {at: own for at, own in enumerate(self._pasts) if own.is_framed}
            dips = {at: own.dips for at, own in framed.items() if own.dips is not None}
            wind_deg = self._mean_deg(map(self._wind_deg, framed))
            frame = Witnesses(means, wind_deg, true_deg, dips).errors(past.frame_eras)

        for index, own in enumerate(self._pasts):
            offset_deg, errors = self._offsets_deg[index], frame if own.is_framed else None
            if index in marked:
                offset_deg[:], errors = 0, Errors(*np.zeros((3, len(means.slots))))
            elif own.own_eras:
                witnesses = Witnesses(means, means.direction_deg[index], true_deg, {})
                offset_deg[:], errors = 0, witnesses.errors(own.own_eras)
            if errors is None:
                offset_deg -= normals_deg[index]
                continue
            self.northed.add(index)
            offset_deg += errors.error_deg
            self._uncertainties_deg[index] = errors.uncertainty_deg
            self._doubts["site_turn"][index] = (
                errors.doubt_deg > self._plan.detection.north_tolerance_deg
            )

    def _wind_deg(self, index: int) -> Array:
        wind_deg = self._means.direction_deg[index] - self._offsets_deg[index]
        return np.where(self._doubts["episode"][index], np.nan, wind_deg)

    def _mean_deg(self, each_deg: Iterable[Array]) -> Array:
        arrows = np.zeros(len(self._means.slots), complex)
        for one_deg in each_deg:
            arrows += np.nan_to_num(np.exp(1j * np.radians(one_deg)))
        return np.where(arrows == 0, np.nan, np.angle(arrows, deg=True))

    def _steps(self, index: int) -> Steps:
        """From the turbine's first sample on, or from the start of the period."""
        first_us = self._first_us[index]
        if (since_us := self._plan.period.since_us) is not None:
            first_us = np.maximum(first_us, since_us)
        first = min(int(self._means.columns(first_us)), len(self._means.slots) - 1)
        deg, time_us = _tenths(self._offsets_deg[index, first:]), self._means.time_us[first:]
        starts = rows.run_starts(deg)
        return Steps(np.r_[first_us, time_us[starts[1:]]], deg[starts])


def _tenths(deg: Array) -> Array:
    """All outputs are made of these, so that they agree."""
    rounded_deg: Array = signed(deg.astype(float)).round(1) + 0.0
    return rounded_deg


def _turned(read_deg: Array, correction_deg: Array) -> Array:
    turned_deg: Array = ((read_deg + correction_deg).round(2) % 360).round(2)
    return turned_deg


def _in_range(block: Table, key: str) -> Array:
    own = next(one for one in INPUTS if one.key == key)
    values = block[own.field]
    return np.where((values >= own.low) & (values <= own.high), values, np.nan)
