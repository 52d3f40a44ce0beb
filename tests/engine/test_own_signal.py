"""The checks that need no neighbour, each at the edge of its limit."""

import math

import pytest

from tests.engine.running import story
from tests.engine.slots import breeze, told


@pytest.mark.parametrize(("slots", "fires"), [(14, False), (15, True)])
def test_stuck_takes_two_hours_and_twenty_minutes(slots, fires):
    alerts = told(a=[*breeze(30), *[77.0] * slots])
    assert story(alerts) == [("a", "stuck", "firing")] * fires
    assert all(alert.evidence["direction_deg"] == 77 for alert in alerts)


@pytest.mark.parametrize(("slots", "resolves"), [(6, False), (7, True)])
def test_stuck_resolves_after_an_hour_of_movement(slots, resolves):
    alerts = told(a=[*breeze(30), *[77.0] * 20, *breeze(slots)])
    assert (alerts[-1].state == "resolved") == resolves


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


@pytest.mark.parametrize(("missing", "cause"), [(None, "no_data"), (math.nan, "unusable")])
@pytest.mark.parametrize(("slots", "fires"), [(11, False), (12, True)])
def test_silent_takes_twelve_periods(slots, fires, missing, cause):
    alerts = told(a=breeze(40), b=[*breeze(10), *[missing] * slots, *breeze(30 - slots)])
    assert story(alerts) == [("b", "silent", "firing"), ("b", "silent", "resolved")] * fires
    assert all(alert.evidence["cause"] == cause for alert in alerts)
