"""The direction model's parameters. The tracker's own are in tracker.py.

`python -m benchmarks.detection.sensitivity` moves each of them, and shows what that does.
"""

from typing import TypeVar, cast

from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Record

_R = TypeVar("_R", bound=Record)


class Weather(Record):
    """How the noise in a direction follows from what is measured."""

    # Each noise, in the measured scales of one slot, three hours and a day and a half.
    white_share: float = 0.9
    quick_share: float = 1.1
    slow_share: float = 0.7
    # The least white noise, in the von Mises window's σ and in the variance of the last hours.
    scatter_share: float = 0.5
    jitter_share: float = 1.0
    # A level that keeps making steps of under this size has that much slow wander.
    wander_step_deg: float = 10.0
    # The least quick weather, in the swing from one quarter of a day to the next.
    swing_share: float = 1.5
    # The share of the neighbours' disagreement that adds to the quick weather.
    discord_share: float = 1.15
    # An unseen sector's σ adds to the quick weather, and this share of it to the slow.
    unseen_share: float = 0.42
    # Only power shows that a rotor faces the wind. Other hours count this much towards an offset.
    idle_share: float = 0.15
    # And this much of that in light wind, which can veer with height for a whole night.
    idle_light_share: float = 0.4
    # And this much while only two of its neighbours vote, since neither can overrule the other.
    pair_share: float = 0.5


class Proof(Record):
    """When a change of level is an offset."""

    # It is beyond `min_offset_deg` by this many σ of its level and of the terrain, and this many
    # times the weather of days, and of hours.
    sigmas: float = 2.0
    slow_sigmas: float = 5.0
    quick_sigmas: float = 1.6
    # Its square, times the hours that it has lasted, is this many variances of the weather.
    exposure: float = 55.0
    # What lasts this long is no night's veer, and is told even if only light wind has shown it.
    weather_hours: float = 48.0
    # A step that is too small to tell for this many days becomes part of the normal.
    longest_doubt_days: float = 7.0
    # An encoder that slips to and fro comes back to no better than this.
    inexact_deg: float = 8.0


def of(surroundings: Surroundings, kind: type[_R]) -> _R:
    """A site's own copy, which a benchmark may change."""
    if kind.__name__ not in surroundings.memo:
        surroundings.memo[kind.__name__] = kind.table(1)[0]
    return cast(_R, surroundings.memo[kind.__name__])
