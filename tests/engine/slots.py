"""Puts a few slots before the checks, with no farm."""

import math

from monitor.engine.samples import Sample
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import SLOT_US
from tests.farm import NOW_US, START_US


def told(**turbines):
    """The alerts for turbines given as a direction for each slot; None where nothing is sent."""
    site = Site("hill", DetectionSettings(), history=True)
    samples = [
        Sample(
            "hill", name, START_US + slot * SLOT_US, 8 + math.sin(slot), direction_deg % 360, 900
        )
        for slot, directions_deg in enumerate(zip(*turbines.values(), strict=True))
        for name, direction_deg in zip(turbines, directions_deg, strict=True)
        if direction_deg is not None
    ]
    return site.feed(samples, NOW_US).alerts + site.finish().alerts


def breeze(slots):
    """Healthy directions, whose first step shows a fine vane."""
    return [200 + 4 * math.sin(max(slot, 1) * 1.7) + 0.1 * (slot % 3) for slot in range(slots)]
