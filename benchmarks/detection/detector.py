"""A column of the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.detection.records import Alarm, History
from benchmarks.detection.trials import Fault, Outcome, Trial, operating_hours

# How far from the onset, either way and in operating hours, hindsight may date a fault.
HINDSIGHT_TOLERANCE_HOURS = 12


@dataclass(frozen=True)
class Detector:
    name: str
    alarms: Callable[[History], list[Alarm]]
    needs_neighbours: bool = False
    names_faults: bool = False
    # It sees a whole record at once, looks only for offsets, and dates its alarms at the changes.
    hindsight: bool = False

    def applies_to(self, fault: Fault) -> bool:
        return not self.hindsight or fault.kinds[0] == "offset"

    def outcome(self, trial: Trial) -> Outcome:
        alarms = self.alarms(trial.history)
        if self.hindsight:
            alarms = moved_to_onset(alarms, trial.history, trial.onset_us)
            # A change dated too late is a miss, even if it lies before the deadline.
            trial = replace(trial, deadline_us=trial.onset_us)
        outcome = trial.judge(alarms)
        return outcome if self.names_faults else replace(outcome, first_kind_right=None)


def moved_to_onset(alarms: list[Alarm], history: History, onset_us: int) -> list[Alarm]:
    """The same alarms, with those within the tolerance of the onset dated at the onset."""

    def is_near(alarm: Alarm) -> bool:
        span_us = sorted((onset_us, alarm.time_us))
        return operating_hours(history, alarm.turbine, *span_us) <= HINDSIGHT_TOLERANCE_HOURS

    return [
        alarm._replace(time_us=onset_us, fired_us=onset_us) if is_near(alarm) else alarm
        for alarm in alarms
    ]
