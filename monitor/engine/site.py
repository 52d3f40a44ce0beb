"""The engine for one site. It touches no socket, file, clock, thread or random source."""

import functools
from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from monitor.engine import training
from monitor.engine.archive import Archive, MemoryArchive
from monitor.engine.checks import silent
from monitor.engine.checks.registry import KINDS
from monitor.engine.incidents.holds import Incidents
from monitor.engine.judge import Command, Progress
from monitor.engine.limits import row_near_end
from monitor.engine.model import vane_views
from monitor.engine.model.north import shown as north
from monitor.engine.model.north.views import NorthView, WakePlot
from monitor.engine.model.past import Past, past_of
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane import Vane
from monitor.engine.places import Layout, Place
from monitor.engine.reference import ReferenceSeries
from monitor.engine.results import Alert, Output
from monitor.engine.samples import SAMPLE, Sample, SampleBlock, Table, as_rows
from monitor.engine.settings import DetectionSettings
from monitor.engine.slots.order import upload_rhythm_us
from monitor.engine.state import snapshot
from monitor.engine.status import present
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Rows
from monitor.engine.timeline import Timeline
from monitor.engine.times import HOUR_SLOTS, SLOT_US
from monitor.engine.views import PowerOverAngle, TurbineDetail, TurbineStatus
from monitor.errors import UserError


class Site:
    """Takes a site's samples, and returns verdicts and alerts.

    The results do not depend on how the samples are cut into calls, and the incidents do not depend
    on their order. `all_scores` returns every sample's verdicts, not only the flagged ones'.
    `history` says that the samples come sorted, and that a gap in them is not the monitor's own.
    The layout and the reference are sources of true north. A snapshot holds neither.

    Old data goes to an archive in memory, unless the driver gives one. With the driver's, the site
    is taken to share its process with others, so it judges late data a slice at a time.
    """

    def __init__(
        self,
        name: str,
        settings: DetectionSettings,
        *,
        layout: Layout | None = None,
        reference: ReferenceSeries | None = None,
        all_scores: bool = False,
        history: bool = False,
        archive: Archive | None = None,
    ) -> None:
        self.name = name
        surroundings = Surroundings(name, settings, layout or {}, history, reference)
        self._timeline = Timeline.empty(surroundings, archive or MemoryArchive())
        self._timeline.is_paced = archive is not None
        self._timeline.configure(all_scores, history)

    @property
    def turbines(self) -> list[str]:
        return self._timeline.names

    @property
    def late_samples(self) -> int:
        """How many wait for `catch_up`."""
        return max(int(self._timeline.intake.order.late_samples), self.is_catching_up)

    @property
    def is_catching_up(self) -> bool:
        """Whether `catch_up` has begun, and is to be called again."""
        return self._timeline.walk is not None

    @property
    def archive(self) -> Archive:
        return self._timeline.days.archive

    def expect_history_until(self, time_us: int) -> None:
        """Spares the site from keeping, for late data, what would have expired by then."""
        self._timeline.horizon_us = max(self._timeline.horizon_us, time_us)

    def feed(self, samples: Sequence[Sample], now_us: int) -> Output:
        """`now_us` is the wall time. It shows absurd times, and the rhythm of uploads."""
        return self._feed(*as_rows(samples), now_us)

    def feed_backlog(self, samples: Sequence[Sample], now_us: int) -> Output:
        """Like `feed`, but scores and alerts may wait for a later call, which is far cheaper.

        While the site `has_deferred` them, call `feed` before any other change or a snapshot. It
        need bring no samples.
        """
        return self._feed(*as_rows(samples), now_us, may_defer=True)

    @property
    def has_deferred(self) -> bool:
        return self._timeline.deferred is not None

    def feed_block(self, block: SampleBlock, now_us: int) -> Output:
        self._timeline.judge.surroundings.labels.update(block.labels)
        # A read-only or strided array would be compiled for anew.
        return self._feed(block.turbines, np.require(block.rows, SAMPLE, ["C", "W", "A"]), now_us)

    def _feed(self, names: list[str], rows: Table, now_us: int, may_defer: bool = False) -> Output:
        timeline, output = self._timeline, Output(self.turbines)
        is_history = timeline.judge.surroundings.is_history
        if is_history and len(rows):
            self.expect_history_until(int(rows["time_us"][row_near_end(len(rows))]))
        if is_history and timeline.checkpoints.kept:
            training.feed(timeline, names, rows, now_us, output)
        else:
            timeline.feed(names, rows, now_us, output, may_defer=may_defer)
        if timeline.is_quiet and output.accepted:
            timeline.is_quiet = False
            ended = [told for told in timeline.ledger.open(None) if not told.draft]
            output.alerts[:0] = [
                timeline.ledger.resolve(told, "recovered", timeline.now) for told in ended
            ]
        return output

    def catch_up(self) -> Output:
        """Judge the samples that came late. It costs as much as the slots since then do.

        The site does this by itself before any alert, and about once a day.
        """
        output = Output(self.turbines)
        if not self.is_catching_up:
            self._timeline.stop_holding(output)
        self._timeline.catch_up(output)
        return output

    def tick(self, quiet_us: int) -> Output:
        """Live only: nothing usable has arrived for this long, though it could have."""
        timeline, output = self._timeline, Output(self.turbines)
        order, ledger = timeline.intake.order, timeline.ledger
        if not self.turbines or any(told.key == silent.KEY for told in ledger.open(None)):
            return output
        period_us = timeline.intake.period_us
        rhythm_us = max(upload_rhythm_us(order, period_us), order.rhythm_us)
        if quiet_us > silent.limit_us(timeline.judge.surroundings.settings, period_us) + rhythm_us:
            timeline.silences += 1
            timeline.is_quiet = True
            newest_us = int(order.time_us)
            incidents = Incidents(self.name, KINDS, timeline.silences)
            finding = silent.site_is_silent(newest_us, quiet_us, "no_data")
            incidents.fire(None, silent.KEY, finding, newest_us)
            output.alerts += ledger.tell(incidents.drafts[0])
            # No judge has found this, so none can withdraw it.
            ledger.open(None)[-1].draft = ""
        return output

    def accept(self, turbine: str) -> Output:
        """Take the turbine's present offset as its new normal."""
        if not self._acceptable(turbine):
            raise UserError(f"turbine {turbine!r} has no open offset or drift to accept")
        return self._command("accept", turbine, self.catch_up())

    def _acceptable(self, turbine: str) -> bool:
        self._index(turbine)
        kinds = {told.alert.kind for told in self._timeline.ledger.open(turbine)}
        return any(KINDS[kind].can_be_accepted for kind in kinds)

    def replaced(self, turbine: str, now_us: int = 0) -> Output:
        """It has a new sensor: its faults end, and it is held to its last healthy level.

        If a live site has been quiet up to the wall time `now_us`, the samples of that time are
        still to come, and are the old sensor's.
        """
        self._index(turbine)
        order = self._timeline.intake.order
        due_us = int(min(order.time_us + now_us - order.advanced_at_us, now_us))
        is_owed = (
            due_us > order.time_us + 2 * SLOT_US and now_us - order.time_us < order.max_late_us
        )
        return self._command("replaced", turbine, self.catch_up(), due_us if is_owed else 0)

    def pause(self, turbine: str | None, until_us: int) -> Output:
        """Learn nothing from a turbine, or from all, until the data reaches this time."""
        if turbine is not None:
            self._index(turbine)
        return self._command("pause", turbine, Output(self.turbines), until_us)

    def resume(self, turbine: str | None) -> Output:
        return self.pause(turbine, 0)

    def _command(
        self,
        action: Literal["accept", "replaced", "pause"],
        turbine: str | None,
        output: Output,
        until_us: int = 0,
    ) -> Output:
        slot = int(self._timeline.intake.order.next_slot)
        self._timeline.command(Command(slot, action, turbine, until_us), output)
        return output

    def retire(self, turbine: str) -> Output:
        """Forget a turbine. If it sends again, it starts afresh."""
        self._index(turbine)
        output = Output(self.turbines)
        self._timeline.retire(turbine, output)
        return output

    def finish(self) -> Output:
        """Score the samples that are still held. The site is then spent.

        It raises only the alerts that a live monitor would have raised by now.
        """
        output = Output(self.turbines)
        training.join(self._timeline, output)
        self._timeline.finish(output)
        return output

    def snapshot(self) -> bytes:
        """All of the site, with its archive."""
        return snapshot.whole(self._timeline)

    def snapshot_in_parts(self) -> tuple[bytes, dict[str, memoryview]]:
        """It can be restored with the archive as it is now, plus the parts under `PARTS_DAY`."""
        return snapshot.in_parts(self._timeline)

    @classmethod
    def restore(
        cls,
        blob: bytes,
        settings: DetectionSettings,
        *,
        layout: Layout | None = None,
        reference: ReferenceSeries | None = None,
        all_scores: bool = False,
        history: bool = False,
        archive: Archive | None = None,
    ) -> tuple["Site", list[str]]:
        """The site, and what a change of settings has reset. ValueError if it cannot be read."""
        surroundings = Surroundings("", settings, layout or {}, history, reference)
        timeline, resets = snapshot.decode(
            blob, surroundings, archive or MemoryArchive(), all_scores
        )
        timeline.is_paced = archive is not None
        if not history:
            training.join(timeline, Output(timeline.names))
        site = cls.__new__(cls)
        site.name, site._timeline = surroundings.site, timeline
        return site, resets

    def _index(self, turbine: str) -> int:
        if turbine not in self._timeline.index_of:
            raise UserError(f"site {self.name!r} has no turbine {turbine!r}")
        return self._timeline.index_of[turbine]

    def open_incidents(self, turbine: str | None) -> list[Alert]:
        """The newest alert of each open incident of a turbine or, for None, of the site itself."""
        return [told.alert for told in self._timeline.ledger.open(turbine)]

    def mended_at_us(self, turbine: str | None, incident: str) -> int | None:
        """Since when an open incident's fault has not shown, if it is waiting out its hold."""
        for told in self._timeline.ledger.open(turbine):
            own = self._timeline.judge.incidents.of(turbine).get(told.key)
            if told.alert.incident == incident and own and own.good_slots > 0:
                return own.good_since_us
        return None

    def incidents(self) -> list[Alert]:
        return [alert for name in (None, *self.turbines) for alert in self.open_incidents(name)]

    def status(self) -> list[TurbineStatus]:
        return present.statuses(self._timeline)

    def readings(self) -> Table:
        return present.readings(self._timeline)

    def north(self) -> NorthView:
        judge = self._timeline.judge
        beyond = {alert.turbine or "" for alert in self.incidents() if alert.kind == "north"}
        pointing = judge.memory.turbines(Pointing)
        return north.north_view(judge.memory, judge.surroundings, pointing, beyond)

    def wake_plots(self, limit: int = 12, turbine: str | None = None) -> list[WakePlot]:
        """Those of the turbines whose wakes have been seen best, or that of one. It takes a fit."""
        judge = self._timeline.judge
        return north.wake_plots(judge.memory, judge.surroundings, limit, turbine)

    def vanes(self) -> Rows[Vane]:
        """What is known of each turbine's vane, in the order of `turbines`."""
        return Vane.restore(cast(Array, self._timeline.judge.memory.turbines(Vane)))

    def power_over_angle(self, turbine: str) -> PowerOverAngle | None:
        return vane_views.power_over_angle(self._timeline.judge.memory, self._index(turbine))

    def past(self) -> Past:
        """Each turbine's levels and errors from north over time, by all that is known now."""
        judge = self._timeline.judge
        return past_of(judge.memory, judge.surroundings, int(judge.memory.site(Progress).slot))

    def detail(self, turbine: str) -> TurbineDetail:
        return present.detail(self._timeline, self._index(turbine))


@functools.cache
def load_usual_kernels() -> None:
    """Compile what every site needs, or load it from the cache. The rest comes as it is used."""
    samples = [Sample("warm-up", "a", slot * SLOT_US, 8.0, 5.0) for slot in range(HOUR_SLOTS)]
    Site("warm-up", DetectionSettings()).feed(samples, 0)


def warm_up() -> None:
    """The same for all kernels, so that no sample has to wait for one."""
    site = Site("warm-up", DetectionSettings(), layout={"b": Place(true_north=True)})
    # Five days of three turbines, with a layout, an offset and a stuck vane, reach every kernel.
    samples = []
    for slot in [*range(700), 1000]:
        wind_deg = slot * 7.3 % 11
        readings_deg = (wind_deg + 90 * (slot > 300), wind_deg, wind_deg if slot < 600 else 5.0)
        for name, direction_deg in zip("abc", readings_deg, strict=True):
            samples.append(Sample(site.name, name, slot * SLOT_US, 8.0 + slot % 2, direction_deg))
    site.feed(samples, 0)
    site.feed([Sample(site.name, "a", SLOT_US + 1, 8.0, 5.0)], 0)
    site.catch_up()
    site.tick(0)
    site.readings()
    site.detail("a")
    site.replaced("a")
