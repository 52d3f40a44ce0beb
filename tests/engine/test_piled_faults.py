"""Faults, gaps and commands piled up at random must never stop the engine or garble an incident."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from monitor.engine.samples import Signal
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.errors import UserError
from tests.farm import NOW_US, make_farm


def spoil(farm, random):
    rows, turbines = farm.time_us.shape
    first = random.integers(rows) if random.random() < 0.85 else 0
    column = random.integers(turbines)
    columns = slice(column, column + 1) if random.random() < 0.8 else slice(None)
    part = np.s_[first : first + random.choice([5, 30, 200, 1000, rows]), columns]
    direction_deg, speed_mps = farm.direction_deg[part], farm.speed_mps[part]
    chance = random.random(direction_deg.shape)
    match random.integers(14):
        case 0 | 1:
            direction_deg += random.choice([4, 10, 20, 90, 180])
        case 2:
            direction_deg += np.arange(len(chance))[:, None] * random.choice([0.003, 0.02, -0.3])
        case 3:
            direction_deg[:] = random.choice([0, 123, np.nan])
        case 4:
            direction_deg += random.normal(0, random.choice([15, 30, 200]), chance.shape)
        case 5:
            direction_deg += 120 * (chance < 0.1)
        case 6:
            direction_deg += 15 * np.clip((7 - speed_mps) / 2, 0, 1)
        case 7:
            speed_mps[:] = random.choice([0, 2, 2.5, 8, 60, np.nan])
        case 8:
            farm.sent[part] = chance < random.choice([0, 0.3])
        case 9:
            farm.power_kw[part] = random.choice([0, np.nan])
        case 10:
            direction_deg -= direction_deg % random.choice([1, 10, 22.5, 45])
        case 11:
            farm.time_us[part] += 10**6 * random.choice([37, 3600, -7200, 30 * 86_400])
        case _:
            direction_deg[:], speed_mps[:] = 77, random.choice([2, 8])


def piled_alerts(seed):
    random = np.random.default_rng(seed)
    period_s = random.choice([60, 600, 600, 600, 3600])
    days = random.uniform(3, 8 if period_s == 60 else 50)
    farm = make_farm(random.choice([1, 2, 3, 4, 5, 9]), days, period_s, seed)
    farm.signal = Signal(random.choice([0, 0, 0, 0, 1, 2]))
    for _ in range(random.integers(1, 14)):
        spoil(farm, random)

    settings = DetectionSettings(retire_after_days=float(random.choice([0, 0, 2])))
    site, block, alerts = Site("hill", settings), farm.block(), []
    for rows in np.array_split(block.rows, random.integers(1, 12)):
        alerts += site.feed_block(replace(block, rows=rows), NOW_US).alerts
        for status in site.status():
            site.detail(status.turbine)
        if random.random() < 0.3:
            command = site.accept if random.random() < 0.8 else site.retire
            with suppress(UserError):
                alerts += command(str(random.choice(farm.turbines))).alerts
        site, _ = Site.restore(site.snapshot(), settings)
    site.finish()
    return alerts


# In 221, a speed bias is sought in slots that all lie before the last change of level.
@pytest.mark.parametrize("seed", [*range(40), 221])
def test_each_incident_fires_once_and_says_nothing_after_its_end(seed):
    alerts, states = piled_alerts(seed), {}
    assert len({alert.id for alert in alerts}) == len(alerts)
    for alert in alerts:
        assert (alert.state == "firing") == (alert.incident not in states)
        assert states.get(alert.incident) != "resolved"
        assert b"null" not in msgspec.json.encode(alert.evidence)
        states[alert.incident] = alert.state
