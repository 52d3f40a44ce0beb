"""Noise is one incident, `erratic` or `spikes`, on the turbine that has it."""

import numpy as np
import pytest

from monitor.engine.samples import Signal
from tests.engine import running
from tests.engine.arrays import alerts_of, judged
from tests.engine.running import day, story
from tests.engine.slots import breeze, told
from tests.farm import make_farm

KINDS = ("erratic", "spikes")


def spoil(farm, kind, start, end=None, turbine=1):
    directions_deg = farm.direction_deg[farm.at(start) : farm.at(end) if end else None, turbine]
    random, size = np.random.default_rng(1), len(directions_deg)
    if kind == "erratic":
        directions_deg += random.normal(0, 30, size)
    else:
        directions_deg += random.uniform(60, 300, size) * (random.random(size) < 0.1)


def grid_of(farm):
    return farm.block().rows.reshape(farm.time_us.shape)


@pytest.mark.parametrize("period_s", [600, 60])
@pytest.mark.parametrize("kind", KINDS)
def test_noise_fires_once_and_resolves_after_its_repair(kind, period_s):
    farm = make_farm(days=22, period_s=period_s)
    spoil(farm, kind, 8, 14)
    alerts = running.alerts_of(farm)
    assert story(alerts) == [("T02", kind, "firing"), ("T02", kind, "resolved")]
    assert 8 <= day(alerts[0].time) <= 8.5
    assert day(alerts[0].started_at) == pytest.approx(8, abs=0.2)
    assert day(alerts[-1].time) >= 14
    assert len({alert.incident for alert in alerts}) == 1
    assert len({alert.id for alert in alerts}) == len(alerts)


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_found_at_one_hertz(kind):
    assert story(running.alerts_at_one_hertz(spoil, kind)) == [("T02", kind, "firing")]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("turbines", [3, 4])
def test_a_noisy_neighbour_gets_no_one_else_blamed(kind, turbines):
    farm = make_farm(turbines, days=25, seed=5)
    spoil(farm, kind, 8)
    if turbines == 4:
        spoil(farm, kind, 10, turbine=3)
    expected = [("T2", kind, "firing"), ("T4", kind, "firing")]
    assert story(alerts_of(grid_of(farm))) == expected[: turbines - 2]


@pytest.mark.parametrize("turbines", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_noise_needs_no_neighbour(kind, turbines):
    farm = make_farm(turbines, days=8)
    spoil(farm, kind, 5, turbine=0)
    assert story(alerts_of(grid_of(farm))) == [("T1", kind, "firing")]


@pytest.mark.parametrize("seed", range(3))
def test_weeks_of_spikes_keep_their_diagnosis(seed):
    farm = make_farm(days=40, seed=seed, noise_deg=4.0)
    thrown = np.random.default_rng(seed).random(len(farm.time_us)) < 0.14
    farm.direction_deg[farm.at(8) :, 1] += 120 * thrown[farm.at(8) :]
    alerts = alerts_of(grid_of(farm))
    assert (alerts[-1].turbine, alerts[-1].kind) == ("T2", "spikes")
    assert day(alerts[-1].time) < 9
    # It is told after two or three spikes, each with 7° of wind and noise on it.
    assert alerts[-1].evidence["spike_deg"] == pytest.approx(120, abs=15)


@pytest.mark.parametrize(("swing_deg", "kinds"), [(5, []), (20, ["erratic"])])
def test_erratic_takes_steps_that_no_weather_makes(swing_deg, kinds):
    swinging = [one + swing_deg * (-1) ** slot for slot, one in enumerate(breeze(70))]
    assert [alert.kind for alert in told(a=[*breeze(70), *swinging])] == kinds


@pytest.mark.parametrize(("spikes", "kinds"), [(3, []), (5, ["spikes"])])
def test_spikes_take_more_than_a_few(spikes, kinds):
    directions_deg = breeze(140)
    for slot in range(70, 70 + 10 * spikes, 10):
        directions_deg[slot] += 120
    assert [alert.kind for alert in told(a=directions_deg)] == kinds


def test_the_scatter_is_the_turbines_own_and_an_erratic_direction_is_not_trusted():
    farm = make_farm(7, days=6, noise_deg=2)
    farm.direction_deg += np.random.default_rng(2).normal(0, 8, (len(farm.time_us), 1))
    spoil(farm, "erratic", 3)
    judge, seen = judged(grid_of(farm))
    trust = seen[-1].features.trust
    assert np.median(trust["scatter_deg"], axis=0) == pytest.approx([2, 30, *[2] * 5], rel=0.3)
    assert np.isnan(trust["direction_deg"]).all(axis=0).nonzero()[0].tolist() == [1]
    assert trust["direction_spoiled_since"][-1, 1] % 144 in (*range(12), *range(138, 144))
    assert judge.incidents.drafts[0].alert.evidence["noise_deg"] == pytest.approx(30, rel=0.3)


def test_a_nacelle_position_is_not_judged_for_noise():
    farm = make_farm(days=4)
    farm.signal = Signal.NACELLE
    spoil(farm, "spikes", 2)
    assert not {alert.kind for alert in alerts_of(grid_of(farm))} & {*KINDS}
