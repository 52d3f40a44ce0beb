"""Score a farm whose offsets come and go: `python -m benchmarks.detection.large_farm FILE`.

The file is a year of one site of some dozens of turbines, such as SDWPF. The labels are
model-labelled, with hindsight: a turbine's normal is the level that most of its days are near.
Only turbines that spend most days there are scored, and only after the first 60 days, since no
live monitor could know the rest. Exits 1 if a target is missed.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.detection import records, vanewatch
from benchmarks.detection.agreement import agreement
from benchmarks.detection.records import History
from benchmarks.detection.table import Table
from monitor.engine.angles import signed
from monitor.engine.times import DAY_SLOTS, DAY_US, HOUR_US

YOUNG_DAYS, UNSCORED_DAYS = 10, 60
LEAST_TURBINES, LEAST_SAMPLES_A_DAY = 10, 8
# Values this near to each other are one level.
LEVEL_DEG = 8.0
# A day is plainly right, right, or faulty, by its median.
PLAINLY_RIGHT_DEG, RIGHT_DEG, FAULTY_DEG, PLAINLY_OFF_DEG = 3.0, 5.0, 15.0, 20.0


def commonest_deg(angles_deg: np.ndarray) -> np.ndarray:
    """For each row, the middle of the largest group of its angles."""
    result = np.full(len(angles_deg), np.nan)
    for row, angles in enumerate(angles_deg):
        angles = angles[~np.isnan(angles)]
        if len(angles):
            apart_deg = signed(angles - angles[:, None])
            best = np.argmax(np.maximum(LEVEL_DEG - np.abs(apart_deg), 0).sum(axis=1))
            result[row] = angles[best] + np.median(
                apart_deg[best][abs(apart_deg[best]) < LEVEL_DEG]
            )
    return result


def by_day(angles_deg: np.ndarray) -> np.ndarray:
    """[slot, turbine] of whole days to [day, turbine], as medians about each day's mean."""
    days = angles_deg.reshape(-1, DAY_SLOTS, angles_deg.shape[1])
    means_deg = np.angle(np.nansum(np.exp(1j * np.radians(days)), axis=1), deg=True)
    medians_deg = signed(means_deg + np.nanmedian(signed(days - means_deg[:, None]), axis=1))
    return np.where((~np.isnan(days)).sum(axis=1) >= LEAST_SAMPLES_A_DAY, medians_deg, np.nan)


def errors_deg(history: History) -> np.ndarray:
    """Each turbine's distance from its normal, on a grid of whole days."""
    own_deg = np.where(
        (history.speed_mps >= 3.5) & (history.power_kw > 0), history.direction_deg, np.nan
    )
    own_deg[(~np.isnan(own_deg)).sum(axis=1) < LEAST_TURBINES] = np.nan
    before = int(history.time_us[0] % DAY_US // records.STEP_US)
    padding = (before, -(before + len(own_deg)) % DAY_SLOTS), (0, 0)
    own_deg = np.pad(own_deg, padding, constant_values=np.nan)
    wind_deg = own_deg[:, np.argmin(np.isnan(own_deg).sum(axis=0))]
    for _ in range(3):
        normals_deg = commonest_deg(by_day(own_deg - wind_deg[:, None]).T)
        wind_deg = commonest_deg(own_deg - normals_deg)
    return signed(own_deg - normals_deg - wind_deg[:, None])


def ends_a_run(is_such: np.ndarray, length: int) -> np.ndarray:
    padded = np.concatenate([np.zeros(length - 1, bool), is_such])
    return sliding_window_view(padded, length).all(axis=1)


def score(history: History, incidents: list[vanewatch.Incident]) -> dict[str, float]:
    errors, start_us = errors_deg(history), history.time_us[0] // DAY_US * DAY_US
    times_us = start_us + np.arange(len(errors)) * records.STEP_US
    daily_deg = np.abs(by_day(errors))
    fired = needless = scored_days = 0
    covered, stale, early = [], [], []
    for column, turbine in enumerate(history.turbines):
        days = np.flatnonzero(~np.isnan(daily_deg[:, column]))
        sizes_deg, is_scored = daily_deg[days, column], days >= UNSCORED_DAYS
        if not len(days) or np.mean(sizes_deg < LEVEL_DEG) <= 0.6:
            continue
        is_open = np.zeros(len(days), bool)
        for one in (one for one in incidents if one.turbine == turbine):
            first, last = (np.array([one.fired_us, one.resolved_us]) - start_us) // DAY_US
            is_open |= (days >= first) & (days <= last)
            if first >= UNSCORED_DAYS:
                # An episode of hours does not show in the day's median.
                lately = (times_us <= one.fired_us) & (times_us > one.fired_us - 6 * HOUR_US)
                was_off = (np.abs(errors[lately, column]) > FAULTY_DEG).sum() >= 3
                fired += 1
                needless += (
                    not was_off and (sizes_deg[days <= first][-3:] < PLAINLY_RIGHT_DEG).all()
                )
        scored_days += is_scored.sum()
        covered += [*is_open[is_scored & ends_a_run(sizes_deg >= FAULTY_DEG, 2)]]
        early += [*is_open[~is_scored & (days >= YOUNG_DAYS) & (sizes_deg >= PLAINLY_OFF_DEG)]]
        stale += [*is_open[is_scored & ends_a_run(sizes_deg < RIGHT_DEG, 30)]]
    years = scored_days / 365
    return {
        "fired": fired / years,
        "needless": needless / years,
        "covered": np.mean(covered),
        "early": np.mean(early),
        "stale": np.mean(stale),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    history = records.read_history(parser.parse_args().file)
    report = vanewatch.report(history)
    incidents = vanewatch.alignment_incidents(history, report)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Days with no wind.
        found = score(history, incidents)
    table = Table()
    table.head("On a farm whose offsets come and go", ["vanewatch"])
    for name, key, most in (
        ("Incidents a turbine-year", "fired", 3.2),
        ("Those on a turbine that had read right for three days", "needless", 0.2),
    ):
        table.row(name, f"{most} at most", [f"{found[key]:.2f}"], found[key] <= most)
    name = "Days with an incident open, from the second that is 15° off"
    table.row(name, "98.5%", [f"{found['covered']:.1%}"], found["covered"] >= 0.985)
    name = "The same of days that are 20° off, from the 10th day to the 60th"
    table.row(name, "95%", [f"{found['early']:.1%}"], found["early"] >= 0.95)
    name = "Days with an incident open, from the 30th that is right"
    table.row(name, "5% at most", [f"{found['stale']:.1%}"], found["stale"] <= 0.05)
    wrong, stages, mismatches = agreement(report)
    table.row("Jobs and cards that contradict each other", "0", [str(len(wrong))], not wrong)
    name, share = f"Stages that match their chart, of {stages:,}", 1 - len(mismatches) / stages
    table.row(name, "99%", [f"{share:.1%}"], share >= 0.99)
    print("", *wrong, *mismatches, sep="\n")
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()
