"""What a site keeps of its samples, apart from any verdict on them."""

from math import nan

from monitor.circular.core import kernel_residual, von_mises
from monitor.engine import throws
from monitor.engine.inputs import EXTRAS, INPUTS
from monitor.engine.state.fields import Field, Schema
from monitor.engine.times import NEVER_US

RING_SAMPLES = 512
# The rest of the ring is for the neighbours to look back in.
MAX_HELD_SAMPLES = 400
MAX_GAPS = 128
DETECTOR_SAMPLES = 144
KERNEL_RESIDUALS = 72
CALIBRATION_SAMPLES = 2000
RHYTHM_TURNS = 3

# The inputs of which every slot keeps a plain mean. The direction has sums of its own.
AVERAGED = tuple(one for one in INPUTS if one.field != "direction_deg" and one not in EXTRAS)

SITE = Schema(
    (
        # From the settings and the driver.
        Field("calm_below_mps", "f8"),
        Field("max_wait_us", "i8"),
        Field("max_late_us", "i8"),
        Field("published", "?"),
        Field("all_scores", "?"),
        Field("is_sorted", "?"),
        # How many of its turbines send an angle that can be compared.
        Field("comparable", "i8"),
        # The site's time, and how far its turbines have reported; see ordering.py.
        Field("time_us", "i8", NEVER_US),
        Field("arrived_us", "i8", NEVER_US),
        Field("reported_us", "i8", NEVER_US),
        Field("laggard", "i8"),
        Field("recount_after_us", "i8", NEVER_US),
        Field("released_us", "i8", NEVER_US),
        Field("forced_us", "i8", NEVER_US),
        Field("rhythm_us", "i8"),
        Field("advanced_at_us", "i8"),
        Field("upload_us", "i8"),
        Field("upload_gap_us", "i8"),
        # The same span until a catch-up, and whether the site waits for the rest of that upload.
        Field("rush_us", "i8"),
        Field("holding", "?"),
        Field("parked_run", "i8"),
        Field("admitted", "i8"),
        Field("first_us", "i8"),
        Field("running", "?"),
        Field("held", "i8"),
        # The oldest slot in the table.
        Field("floor_slot", "i8"),
        # Those that have come for slots that were already judged, or while the site is holding.
        Field("late_samples", "i8"),
        # Results of the present call.
        Field("accepted", "i8"),
        Field("scored", "i8"),
    )
)

# Apart from TURBINE, because a site's clocks are scanned together.
CLOCK = Schema(
    (
        # Its newest time that the site's time bears out, and the time of its last arrival.
        Field("latest_us", "i8", NEVER_US),
        Field("arrived_us", "i8", NEVER_US),
        Field("period_us", "i8"),
        # The wait for it is counted from here.
        Field("excused_us", "i8", NEVER_US),
        # How far behind the site it was in each of its last turns, and the most of those.
        Field("turn_us", "i8", NEVER_US),
        Field("turn_lags_us", "i8", shape=RHYTHM_TURNS),
        Field("rhythm_us", "i8"),
        # Samples in a row that were too far from the site's time.
        Field("astray", "i8"),
        Field("held", "i8"),
        Field("first_held_us", "i8"),
    )
)

TURBINE = Schema(
    (
        # The index of its name in the present call's output.
        Field("label", "i8"),
        Field("signal", "i8"),
        Field("samples", "i8"),
        Field("judged", "i8"),
        Field("von_mises_flags", "i8"),
        Field("kernel_flags", "i8"),
        # The newest samples in time order, and the gaps among the older ones; see arrivals.py.
        Field("ring_start", "i8"),
        Field("ring_count", "i8"),
        Field("ring_time_us", "i8", shape=RING_SAMPLES),
        Field("ring_direction_deg", "f4", shape=RING_SAMPLES),
        Field("ring_speed_mps", "f4", shape=RING_SAMPLES),
        # Until a sample is scored, this holds its jump from the last direction that was kept.
        Field("ring_residual_deg", "f4", shape=RING_SAMPLES),
        Field("ring_judgement", "i1", shape=RING_SAMPLES),
        Field("ring_flagged", "u1", shape=RING_SAMPLES),
        Field("forgotten_us", "i8", NEVER_US),
        Field("finest_us", "i8", -NEVER_US),
        Field("gap_count", "i8"),
        Field("gap_from_us", "i8", shape=MAX_GAPS),
        Field("gap_to_us", "i8", shape=MAX_GAPS),
        *throws.FIELDS,
        Field("arrived_deg", "f8", nan),
        # The newest scored sample.
        Field("last_us", "i8"),
        Field("last_judgement", "i8"),
        *(
            Field(name, "f8", nan)
            for name in (
                "last_direction_deg",
                "last_speed_mps",
                "last_residual_deg",
                "median_deg",
                "expected_deg",
                "cmad_deg",
                "von_mises_cutoff_deg",
                "kernel_distance_deg",
                "kernel_cutoff_deg",
            )
        ),
        Field("von_mises", "i8", shape=von_mises.words(DETECTOR_SAMPLES, CALIBRATION_SAMPLES)),
        Field(
            "kernel_residual",
            "i8",
            shape=kernel_residual.words(KERNEL_RESIDUALS, CALIBRATION_SAMPLES),
        ),
        # What the judge held of the turbine when the detectors last learned.
        Field("alone", "?"),
        Field("epoch", "i8"),
    )
)

# A column of the table of slots, which is a ring.
CELL = Schema((Field("slot", "i8", NEVER_US), Field("newest_us", "i8")))

# One turbine's ten minutes. It is empty while `heard` is 0.
SLOT = Schema(
    (
        # A bit for each thirty-second part of the slot in which a usable sample lies.
        Field("parts", "u4"),
        # The sums of the directions' sines and cosines.
        Field("east", "f4"),
        Field("north", "f4"),
        *(Field(one.field, "f4", nan) for one in AVERAGED),
        # All samples; the usable ones; those in wind, and running; and those still to be scored.
        Field("heard", "u2"),
        Field("samples", "u2"),
        Field("working", "u2"),
        Field("unscored", "u2"),
        # In sixteenths of a sample.
        Field("spikes", "u2"),
        Field("spike_deg", "u1"),
        # In steps of 1.5°.
        Field("step", "i1"),
        Field("signal", "u1"),
        Field("swayed", "?"),
        Field("gusted", "?"),
    )
)

# The means of the other inputs, in a table beside the slots. It has no columns until one is sent.
EXTRA = Schema(Field(one.field, "f4", nan) for one in EXTRAS)
