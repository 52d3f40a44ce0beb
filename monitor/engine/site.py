"""The engine for one site. It touches no socket, file, clock, thread or random source."""

from collections.abc import Sequence

import numpy as np

from monitor.engine import levels, neighbours, pictures, snapshot
from monitor.engine.checks import silent
from monitor.engine.history import Subject
from monitor.engine.incidents import Case, Desk
from monitor.engine.results import SCORE, Alert, OffsetStep, Output, Refused
from monitor.engine.review import review
from monitor.engine.samples import SAMPLE, Refusal, Sample, SampleBlock, Signal, Table, as_rows
from monitor.engine.settings import DetectionSettings
from monitor.engine.state import SiteState, cutoff_tables, reset_detectors
from monitor.engine.stream import loop, screen
from monitor.engine.stream.clock import site_silent_after_us
from monitor.engine.stream.layout import SLOT_US
from monitor.engine.views import TurbineDetail, TurbineStatus
from monitor.errors import UserError

_NO_ROWS = np.empty(0, SAMPLE)
_NO_SCORES = np.empty(0, SCORE)
_END_OF_TIME_US = 2**60
_DETECTOR_SETTINGS = ("mode", "alpha")


class Site:
    """Takes a site's samples, and returns verdicts and alerts.

    The results depend on the order of the samples, and not on how they are cut into calls.
    `all_scores` returns every sample's verdicts, not only the flagged ones'. `report_gaps` makes an
    incident of a gap in the whole site's data; live, that could be the monitor's own outage.
    """

    def __init__(
        self,
        name: str,
        settings: DetectionSettings,
        *,
        all_scores: bool = False,
        report_gaps: bool = False,
    ) -> None:
        self.name = name
        self._settings = settings
        self._report_gaps = report_gaps
        self._cutoffs = cutoff_tables(settings)
        self._state = SiteState.empty()
        self._state.configure(settings, all_scores)
        self._cases: list[Case] = []
        self._site_case = Case()
        # Making this anew would be a tenth of the cost of a call with one sample.
        self._few_scores = np.empty(32, SCORE)

    @property
    def turbines(self) -> list[str]:
        return self._state.names

    def feed(self, samples: Sequence[Sample], now_us: int) -> Output:
        """`now_us` is the wall time. It serves only to refuse samples from the future."""
        return self._run(*as_rows(samples), now_us)

    def feed_block(self, block: SampleBlock, now_us: int) -> Output:
        # A read-only or strided array would be compiled for anew.
        return self._run(block.turbines, np.require(block.rows, SAMPLE, ["C", "W", "A"]), now_us)

    def _run(self, names: list[str], rows: Table, now_us: int, reviews: bool = True) -> Output:
        state = self._state
        room = len(rows) + int(state.site["held"]) + 1
        scores = self._few_scores if room <= len(self._few_scores) else np.empty(room, SCORE)
        refusals = np.empty(len(rows), np.int64)
        output = Output(state.names, _NO_SCORES)
        indices = self._indices(names)
        position = 0
        while True:
            position, wants_review, accepted, scored = loop.run(
                state.sites,
                state.clocks,
                state.turbines,
                self._cutoffs,
                rows,
                indices,
                position,
                now_us,
                refusals,
                scores,
            )
            if wants_review:
                state.site["wants_review"] = False
                if reviews and self._review(output):
                    indices = self._indices(names)
            elif position < len(rows):
                row = rows[position]
                indices[row["turbine"]] = self._register(names[row["turbine"]], row, output)
            else:
                break

        output.accepted = accepted
        if scored:
            output.scores = scores[:scored].copy()
        if accepted < len(rows):
            output.refused = [
                Refused(
                    names[rows["turbine"][at]], int(rows["time_us"][at]), Refusal(refusals[at]), at
                )
                for at in np.flatnonzero(refusals).tolist()
            ]
        if output.retired:
            self._relabel()
        return output

    def _indices(self, names: list[str]) -> Table:
        index_of = self._state.index_of
        return np.array([index_of.get(name, loop.UNKNOWN) for name in names], np.int64)

    def _register(self, name: str, row: Table, output: Output) -> int:
        if len(self.turbines) >= self._settings.max_turbines_per_site:
            return loop.NO_ROOM
        index = self._state.add(name, Signal(int(row["signal"])))
        self._cases.append(Case())
        self._state.turbines["label"][index] = len(output.turbines)
        output.turbines = [*output.turbines, name]
        output.offsets.append(OffsetStep(name, int(row["time_us"]), 0.0))
        return index

    def _relabel(self) -> None:
        self._state.turbines["label"] = np.arange(len(self.turbines))

    def _review(self, output: Output) -> bool:
        """True if a turbine was retired, which renumbers the others."""
        state = self._state
        self._review_site(output)
        reasons = state.turbines["review"]
        due = sorted(reasons.nonzero()[0].tolist(), key=state.names.__getitem__)
        subjects = [Subject(state, index) for index in due]
        for subject in subjects:
            review(subject, self._desk(subject.index, output), output.offsets)
        if choosing := [one for one in subjects if reasons[one.index] & screen.NEIGHBOURS]:
            neighbours.review(state, choosing)
        idle = [one.name for one in subjects if reasons[one.index] & screen.RETIREMENT]
        reasons[:] = 0
        for name in idle:
            self._retire(name, output)
        return bool(idle)

    def _review_site(self, output: Output) -> None:
        site = self._state.site
        gap_us, unusable_us = int(site["gap_us"]), int(site["unusable_us"])
        if site["silent"]:
            if not unusable_us:
                self._site_desk(output, self._newest_us()).resolve(silent.KEY, "recovered")
                site["silent"], site["gap_told"] = False, True
        elif unusable_us and unusable_us > site_silent_after_us(site, self._state.clocks):
            self._fall_silent(output, int(site["time_us"]), unusable_us, "unusable")
        if gap_us and self._report_gaps and not site["gap_told"]:
            now_us = int(site["newest_used_us"])
            desk = self._site_desk(output, now_us)
            desk.file(silent.site_is_silent(now_us - gap_us, gap_us, "no_data"))
            desk.resolve(silent.KEY, "recovered")
        if gap_us:
            site["gap_us"], site["gap_told"] = 0, False

    def _newest_us(self) -> int:
        return int(self._state.clocks["latest_us"].max())

    def _fall_silent(self, output: Output, now_us: int, silent_us: int, cause: str) -> None:
        since_us = now_us - silent_us if cause == "unusable" else now_us
        self._site_desk(output, now_us).file(silent.site_is_silent(since_us, silent_us, cause))
        self._state.site["silent"] = True
        self._state.site["unusable_us"] = silent_us

    def _desk(self, index: int, output: Output) -> Desk:
        now_us = int(self._state.site["newest_used_us"])
        return Desk(self._cases[index], self.name, self.turbines[index], now_us, output.alerts)

    def _site_desk(self, output: Output, now_us: int) -> Desk:
        return Desk(self._site_case, self.name, None, now_us, output.alerts)

    def _empty_output(self) -> Output:
        return Output(self.turbines, _NO_SCORES)

    def tick(self, quiet_us: int) -> Output:
        """Live only: nothing usable has arrived for this long, though it could have."""
        state, output = self._state, self._empty_output()
        if not self.turbines or state.site["silent"]:
            return output
        batch_us = int(state.clocks["batch_us"].max())
        if quiet_us > site_silent_after_us(state.site, state.clocks) + batch_us:
            self._fall_silent(output, self._newest_us(), quiet_us, "no_data")
        return output

    def accept(self, turbine: str) -> Output:
        """Take the turbine's present offset as its new normal."""
        subject, output = self._subject(turbine), self._empty_output()
        if not subject.notes.displacements:
            raise UserError(f"turbine {turbine!r} has no open offset or drift to accept")
        desk = self._desk(subject.index, output)
        for displacement in subject.notes.displacements:
            desk.resolve(displacement.key, "accepted")
        levels.take_as_normal(subject)
        output.offsets.append(OffsetStep(turbine, subject.now_us, 0.0))
        return output

    def retire(self, turbine: str) -> Output:
        """Forget a turbine. If it sends again, it starts afresh."""
        output = self._empty_output()
        self._retire(turbine, output)
        self._relabel()
        return output

    def _retire(self, turbine: str, output: Output) -> None:
        index = self._subject(turbine).index
        desk = self._desk(index, output)
        for key in list(desk.case.open):
            desk.resolve(key, "retired")
        if len(self.turbines) == 1:
            self._site_desk(output, self._newest_us()).resolve(silent.KEY, "retired")
            self._state.site["silent"] = False
        self._state.remove(index)
        del self._cases[index]
        output.retired.append(turbine)

    def finish(self) -> Output:
        """Score the samples that are still held, and give the last offsets. The site is then spent.

        It raises no alert, since a live monitor would still be waiting for more data.
        """
        self._state.site["forced_us"] = _END_OF_TIME_US
        output = self._run([], _NO_ROWS, 0, reviews=False)
        for index, notes in enumerate(self._state.notes):
            if notes.displacements:
                output.offsets += levels.table_rows(Subject(self._state, index), final=True)
        return output

    def snapshot(self) -> bytes:
        state = self._state
        detectors = {key: getattr(self._settings, key) for key in _DETECTOR_SETTINGS}
        header = snapshot.Header(
            self.name, detectors, state.names, state.notes, self._cases, self._site_case
        )
        return snapshot.encode(header, state)

    @classmethod
    def restore(
        cls,
        blob: bytes,
        settings: DetectionSettings,
        *,
        all_scores: bool = False,
        report_gaps: bool = False,
    ) -> tuple["Site", list[str]]:
        """The site, and what a change of settings has reset. ValueError if it cannot be read."""
        header, state = snapshot.decode(blob)
        site = cls(header.site, settings, report_gaps=report_gaps)
        site._state, site._cases, site._site_case = state, header.cases, header.site_case
        state.configure(settings, all_scores)
        before = header.detectors
        changed = [key for key in _DETECTOR_SETTINGS if before[key] != getattr(settings, key)]
        if not changed:
            return site, []
        for turbine in state.turbines:
            reset_detectors(turbine, settings)
        return site, [
            f"detection.{' and '.join(changed)} changed, so the detectors' windows and cut-offs "
            "were reset; baselines, counts and incidents are kept"
        ]

    def _subject(self, turbine: str) -> Subject:
        if turbine not in self._state.index_of:
            raise UserError(f"site {self.name!r} has no turbine {turbine!r}")
        return Subject(self._state, self._state.index_of[turbine])

    def open_incidents(self, turbine: str | None) -> list[Alert]:
        """The newest alert of each open incident of a turbine or, for None, of the site itself."""
        if turbine is None:
            return self._site_case.alerts()
        index = self._state.index_of.get(turbine)
        return [] if index is None else self._cases[index].alerts()

    def incidents(self) -> list[Alert]:
        cases = (self._site_case, *self._cases)
        return [alert for case in cases if case.open for alert in case.alerts()]

    def status(self) -> list[TurbineStatus]:
        return pictures.statuses(self.name, self._state, self._cases)

    def readings(self) -> Table:
        return pictures.readings(self._state, self._cases)

    def detail(self, turbine: str) -> TurbineDetail:
        subject = self._subject(turbine)
        return pictures.detail(subject, self._cases[subject.index])


def warm_up() -> None:
    """Compile the engine, or load it from the cache, so that no sample has to wait for that."""
    site = Site("warm-up", DetectionSettings())
    # Five days of three turbines, with an offset and a stuck vane, reach every compiled function.
    samples = []
    for slot in range(700):
        wind_deg = slot * 7.3 % 11
        readings_deg = (wind_deg + 90 * (slot > 300), wind_deg, wind_deg if slot < 600 else 5.0)
        for name, direction_deg in zip("abc", readings_deg, strict=True):
            samples.append(Sample(site.name, name, slot * SLOT_US, 8.0 + slot % 2, direction_deg))
    site.feed(samples, _END_OF_TIME_US)
    site.tick(0)
    site.readings()
    site.detail("a")
