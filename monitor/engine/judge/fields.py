"""The judge's own fields: those that every check can rely on."""

from math import nan

import msgspec

from monitor.engine.inputs import INPUTS
from monitor.engine.settings import DetectionSettings
from monitor.engine.state.fields import Field
from monitor.engine.times import DAY_SLOTS

HISTORY_SLOTS = 7 * DAY_SLOTS

# Each number or switch in [detection] is a field of the site, under its own name.
SETTINGS = tuple(
    Field(one.name, "f8")
    for one in msgspec.structs.fields(DetectionSettings)
    if isinstance(one.default, int | float)
)

SITE = (
    *SETTINGS,
    Field("published", "?"),
    # Whether the data is history, in which a gap cannot be the monitor's own outage.
    Field("is_history", "?"),
    # Stands for the layout that was given, or is 0; and whether a reference series was given.
    Field("layout_digest", "i8"),
    Field("has_reference", "?"),
    # The slot at hand, the time of its newest sample, and the time since the slot before it.
    Field("slot", "i8"),
    Field("now_us", "i8"),
    Field("passed_us", "i8"),
    # How many turbines have a usable sample in it.
    Field("reporting", "i8"),
    # The first turbine that has joined. Work that is done once for the site is done in its turn.
    Field("leader", "i8"),
    # The shortest sample period among the turbines, or 0.
    Field("period_us", "i8"),
    # The first slot that is still to be judged.
    Field("next_slot", "i8"),
    # Slots in which nothing arrived are skipped, and take no room in the history.
    Field("closed", "i8"),
    Field("closed_slots", "i4", shape=HISTORY_SLOTS),
    Field("wants_review", "?"),
)

# What a turbine sent in the slot at hand.
SENT = (
    # False until its first slot.
    Field("joined", "?"),
    Field("signal", "i8"),
    # Usable samples, and all that arrived.
    Field("samples", "i8"),
    Field("heard", "i8"),
    *(Field(one.field, "f8", nan) for one in INPUTS),
    Field("has_power", "?"),
    # Whether the direction moved, and whether the speed changed, among the slot's own samples.
    Field("swayed", "?"),
    Field("gusted", "?"),
    # From those samples too, where there are several: the last step of the direction, the finest
    # step known, the weight of the spikes and their size.
    Field("inner_step_deg", "f8", nan),
    Field("inner_resolution_deg", "f8"),
    Field("inner_spikes", "f8"),
    Field("inner_spike_deg", "f8"),
    # The time of its newest usable sample, to within 20 s.
    Field("sent_us", "i8"),
    Field("heard_us", "i8"),
    Field("period_us", "i8"),
    # Its latest samples were too far from the site's time to be used.
    Field("astray", "?"),
    # Its link's rhythm says that this slot's data is still to come.
    Field("awaited", "?"),
    Field("paused_until_us", "i8"),
)

# What the judge and the checks make of it.
JUDGED = (
    # The wind blows and the turbine runs. A `prepare` may know better than its speed and power.
    Field("operating", "?"),
    Field("operating_slots", "i8"),
    # Set by a `prepare`, for this slot: its direction is not to be compared or learned from.
    Field("doubted", "?"),
    # The same, for as long as an incident is open whose kind spoils the direction.
    Field("spoiled", "?"),
    # Nothing stands against learning from this slot: no doubt, no such incident and no pause.
    Field("learning", "?"),
    # Set by a check that knows the turbine's speed, or power, to be wrong. Its single samples are
    # then calm or stopped only if its last slot was.
    Field("speed_doubted", "?"),
    Field("power_doubted", "?"),
    # Its direction less its baseline, its neighbours' consensus, and the one less the other.
    Field("aligned_deg", "f8", nan),
    Field("reference_deg", "f8", nan),
    Field("residual_deg", "f8", nan),
    # How many neighbours made the consensus.
    Field("votes", "i8"),
    Field("compared_slots", "i8"),
    # For each closed slot, NaN where not known.
    Field("history_direction_deg", "f4", nan, HISTORY_SLOTS),  # Less the baseline.
    Field("history_shift_deg", "f4", nan, HISTORY_SLOTS),  # NaN if it was unfit to be a reference.
    Field("history_residual_deg", "f4", nan, HISTORY_SLOTS),
    Field("history_speed_mps", "f4", nan, HISTORY_SLOTS),  # NaN unless it was operating.
    # The kind of signal that all this was learned from.
    Field("learned_signal", "i8"),
    # Counts the times that its residuals have lost their meaning, so that the detectors start anew.
    Field("epoch", "i8"),
    # A bit for each check that wants a review, and for the judge's own chores.
    Field("review", "i8"),
)
