"""A column of the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.detection.records import Alarm, History
from benchmarks.detection.trials import Fault, Trial


@dataclass(frozen=True)
class Detector:
    name: str
    alarms: Callable[[History], list[Alarm]]
    needs_neighbours: bool = False
    # It sees a whole record at once, and looks only for offsets. Its alarms are dated at the
    # record's end, and `fired_us` is the time of the change that it found.
    hindsight: bool = False

    def applies_to(self, fault: Fault) -> bool:
        return not self.hindsight or fault.kinds[0] == "offset"

    def trial_alarms(self, trial: Trial) -> list[Alarm]:
        history = trial.history
        if self.hindsight:
            history = history.rows(0, history.row(trial.deadline_us) + 1)
        return self.alarms(history)
