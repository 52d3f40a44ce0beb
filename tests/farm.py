"""Seeded made-up wind farms. Spoil one by changing its arrays, which are [time, turbine]."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from monitor.engine.samples import SampleBlock, Signal, blank_rows
from monitor.engine.times import DAY_US, SECOND_US, rfc3339

START_US = 1_577_836_800 * SECOND_US  # 2020-01-01
NOW_US = START_US + 3650 * DAY_US


@dataclass
class Farm:
    site: str
    turbines: list[str]
    time_us: np.ndarray
    speed_mps: np.ndarray
    direction_deg: np.ndarray
    power_kw: np.ndarray
    # False where no sample is sent.
    sent: np.ndarray
    signal: Signal = Signal.DIRECTION

    def at(self, day):
        """The first row at or after this many days."""
        return int(np.searchsorted(self.time_us[:, 0], START_US + day * DAY_US))

    def block(self):
        rows = blank_rows(self.time_us.shape)
        rows["turbine"] = np.arange(len(self.turbines))
        rows["time_us"], rows["speed_mps"] = self.time_us, self.speed_mps
        rows["direction_deg"], rows["power_kw"] = self.direction_deg % 360, self.power_kw
        rows["signal"], rows["timed"] = self.signal, True
        rows = rows[self.sent]
        return SampleBlock(self.site, self.turbines, rows[rows["time_us"].argsort(kind="stable")])

    def samples(self):
        """All samples, in time order."""
        return self.block().samples()


def payload(sample):
    """A sample as the default JSON object."""
    return {
        "time": rfc3339(sample.time_us),
        "wind_speed": sample.speed_mps,
        "wind_direction": sample.direction_deg,
        "power": sample.power_kw,
    }


def make_farm(turbines=4, days=10.0, period_s=600.0, seed=0, site="hill", noise_deg=3.0):
    """A healthy farm in steady operating wind, each turbine with a constant offset of its own."""
    random = np.random.default_rng(seed)
    shape = (round(days * 86_400 / period_s), turbines)

    def wander(hours, size):
        keep = np.exp(-period_s / (hours * 3600))
        return lfilter([size * np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=shape[0]))

    wind_deg = random.uniform(0, 360) + wander(72, 60) + wander(1, 3)
    wind_mps = 4.2 + np.abs(2.5 + wander(8, 3))
    direction_deg = wind_deg[:, None] + random.uniform(-15, 15, turbines)
    direction_deg += random.normal(0, noise_deg, shape)
    speed_mps = (wind_mps[:, None] + random.normal(0, 0.15, shape)).round(2)
    time_us = START_US + np.arange(shape[0])[:, None] * round(period_s * SECOND_US)
    return Farm(
        site,
        [f"T{number:02d}" for number in range(1, turbines + 1)],
        np.repeat(time_us, turbines, axis=1),
        speed_mps,
        direction_deg.round(2),
        np.minimum(2 * speed_mps**3, 2000).round(1),
        np.ones(shape, bool),
    )
