"""FLASC's search for steps in a finished record."""

import warnings

import pandas as pd
from flasc.data_processing.northing_offset_change_hoger import homogenize_hoger

from benchmarks.detection.records import Alarm, History

# Half the smallest offset that it is tried on. FLASC itself reports steps of any size.
LEAST_JUMP_DEG = 5.0


def steps(history: History, threshold: int) -> list[Alarm]:
    """An alarm for each step found, dated at the step. `threshold` is FLASC's, in samples."""
    turbines = {f"wd_{turbine}": turbine for turbine in history.turbines}
    scada = pd.DataFrame(history.usable_direction_deg, columns=list(turbines))
    scada["time"] = pd.to_datetime(history.time_us, unit="us")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered a tie")
        _, found = homogenize_hoger(scada, threshold=threshold)
    alarms = []
    for step in found[found["Jump"].abs() >= LEAST_JUMP_DEG].itertuples():
        # A knot lies between two rows.
        time_us = int(history.time_us[int(step.Knot) + 1])
        alarms.append(Alarm(time_us, turbines[step.Turbine], None, time_us))
    return alarms
