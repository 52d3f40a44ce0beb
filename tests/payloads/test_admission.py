"""The decoder with the engine behind it."""

import math
from itertools import product

import pytest

from monitor.engine.samples import Refusal, Sample, Signal
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, MINUTE_US
from monitor.ingest.payloads.transcript import refusal_of
from tests.payloads.support import Listener

SETTINGS = DetectionSettings()


@pytest.mark.parametrize(
    ("fields", "reasons"),
    [
        ({"wind_direction": 415.2}, [Refusal.OUT_OF_RANGE]),
        ({"nacelle_position": 415.2}, []),
        ({"vane_angle": -12}, []),
        ({"wind_direction": 360}, []),
        ({"wind_direction": math.nan}, [Refusal.MISSING_VALUE]),
        ({"wind_direction": math.inf}, [Refusal.NOT_FINITE]),
        ({"wind_speed": 0}, []),
        ({"wind_speed": 0, "wind_direction": -9999}, [Refusal.NOT_FINITE]),
    ],
)
def test_what_the_engine_makes_of_a_payload(fields, reasons):
    listener = Listener()
    decoded = listener.send("scada/hill/T01", {"wind_speed": 7} | fields)
    output = Site("hill", SETTINGS).feed(decoded.samples, listener.now_us)
    assert [refused.reason for refused in output.refused] == reasons
    assert output.accepted == 1 - len(reasons)


def test_inspect_foretells_the_engines_refusals():
    now_us = 20_000 * DAY_US
    times = (now_us, now_us + 9 * MINUTE_US, now_us + 11 * MINUTE_US)
    speeds = (math.nan, math.inf, -1.0, 0.0, 2.0, 7.0, 90.0, 91.0)
    angles = (math.nan, -math.inf, -901.0, -900.0, -361.0, -200.0, -1e-15, 360.0004, 361.0, 901.0)
    samples = [
        Sample("hill", f"T{signal}", time_us, speed, angle, signal=signal, timed=False)
        for time_us, speed, angle, signal in product(times, speeds, angles, Signal)
    ]
    refused = {r.position: r.reason for r in Site("hill", SETTINGS).feed(samples, now_us).refused}
    foretold = [refusal_of(sample, SETTINGS.calm_below_mps, now_us) for sample in samples]
    assert foretold == [refused.get(position) for position in range(len(samples))]
