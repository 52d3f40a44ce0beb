"""Which cause explains which symptoms, so that one fault makes one incident.

While a check gives the `Sign` of a cause on a turbine, its symptoms do not fire there. Once the
cause is proved, those that began under it end as `explained`. A symptom is a kind of incident,
or a kind with one `cause` of its evidence.
"""

from monitor.engine.results import Evidence

_COMPARED = ("offset", "drift", "speed_bias")
_NOISE = ("erratic", "spikes")

SYMPTOMS: dict[str, tuple[str, ...]] = {
    # Ice stops vanes and slows cups, and so turns the rotor out of the wind.
    "ice": ("stuck", "anemometer", "yaw_error", *_NOISE, *_COMPARED),
    # A cup with a little ice on it turns slowly, and shows nothing else.
    "icy_weather": ("anemometer.factor",),
    # Sensors that stop at the same moment have a link in common, and so have a site's links.
    "link": ("stuck.direction", "stuck.nacelle", "stuck.vane", "anemometer", "unwatched"),
    "site_link": ("stuck",),
    # The wind turns away from a signal that stands still.
    "stuck": ("unwatched", *_COMPARED),
    # A turbine seems becalmed while its cup has halted.
    "halted_cup": ("unwatched",),
    "site_unwatched": ("unwatched",),
    # An error in the vane angle shows in the direction, which is the nacelle's plus that angle.
    "misreported_angle": ("yaw_error.angle",),
    # The wind of another hour comes from another direction.
    "clock": (*_COMPARED, "stuck.nacelle"),
    # Its steps are not its neighbours' either. Noise looks the same until the shift is proved.
    "shifted_clock": _NOISE,
    # A few spikes in a row look like a step, and so do the first hours of an erratic signal.
    "noise": _COMPARED,
    # In one kind of wind, a bias looks like an offset.
    "speed_bias": ("offset", "drift"),
    # An offset that comes and goes with the weather falls on one kind of wind by chance.
    "episodes": ("speed_bias",),
    # A vane that has turned is misaligned, and the offset says by how much.
    "offset": ("misalignment",),
    # A plain mean throws the direction about whenever the wind passes north.
    "averaging": _NOISE,
    # While the wind stays near north, that looks like a step.
    "missed_north": _COMPARED,
}


def explains(cause: str, kind: str, evidence: Evidence) -> bool:
    symptoms = SYMPTOMS[cause]
    return kind in symptoms or f"{kind}.{evidence.get('cause')}" in symptoms
