"""What a site keeps of its samples, apart from any verdict on them."""

from math import nan
from typing import NamedTuple

from monitor.engine.tables import Array, Grid, Record, Rows, array
from monitor.engine.times import DAY_SLOTS, NEVER_US

RING_SAMPLES = 512
OLDER_SAMPLES = 512
LOOSE_CELLS = DAY_SLOTS
RHYTHM_TURNS = 3
NO_SLOT = -NEVER_US


class Order(Record):
    """How far a site has come; see order.py."""

    # From the settings and the driver.
    calm_below_mps: float
    max_wait_us: int
    max_late_us: int
    is_sorted: bool

    # The site's time, and that of the last sample to arrive.
    time_us: int = NEVER_US
    arrived_us: int = NEVER_US
    # How far the turbines that it waits for have reported, the last of them, and until when that
    # answer holds.
    reported_us: int = NEVER_US
    laggard: int
    recount_after_us: int = NEVER_US
    # Samples are due up to here. Nobody is waited for before `forced_us`.
    released_us: int = NEVER_US
    forced_us: int = NEVER_US
    # How long most turbines take between two uploads, and how much of that the site now waits.
    rhythm_us: int
    patience_us: int
    # The wall time at which the site's time last moved, the span of data that has come in one go,
    # and the pause before that.
    advanced_at_us: int
    upload_us: int
    upload_gap_us: int
    # The same span until a catch-up, and whether the site waits for the rest of that upload.
    unchecked_us: int
    holding: bool
    # Samples parked since the site's time last moved.
    parked_run: int

    admitted: int
    # How many turbines have ever joined.
    serials: int
    first_us: int
    # Its turbines have had time to join.
    running: bool
    # The oldest slot that takes samples, the oldest in the table, the first that is still open,
    # and the day of the last closed.
    oldest_slot: int
    floor_slot: int
    next_slot: int
    day: int
    # Samples that have come for closed slots, or while the site was holding, and the first slot
    # that is to be judged again.
    late_samples: int
    late_slot: int = NO_SLOT


class TurbineClock(Record):
    """A turbine's place in that order. Unlike `Series`, all are scanned together."""

    # Its newest time that the site's time bears out, and the time of its last arrival.
    latest_us: int = NEVER_US
    arrived_us: int = NEVER_US
    period_us: int
    # The wait for it is counted from here.
    excused_us: int = NEVER_US
    # How far behind the site it was in each of its last turns, and the most of those.
    turn_us: int = NEVER_US
    turn_lags_us: Array = array(RHYTHM_TURNS, "i8")
    rhythm_us: int
    # Samples in a row that were too far from the site's time.
    astray: int
    # The earliest of those that are parked ahead of it.
    parked_us: int = -NEVER_US
    # Its newest samples, which wait for the neighbours'.
    held: int
    first_held_us: int


class Series(Record):
    """A turbine's own samples."""

    # It stands for the turbine in the archive. A name that retires and returns gets a new one.
    serial: int
    signal: int
    samples: int
    # The newest in time order, and the times of those that have left the ring; see ring.py.
    ring_start: int
    ring_count: int
    ring_time_us: Array = array(RING_SAMPLES, "i8")
    ring_direction_deg: Array = array(RING_SAMPLES, "f4")
    ring_speed_mps: Array = array(RING_SAMPLES, "f4")
    # While a sample is held, this is its jump from the last steady direction.
    ring_residual_deg: Array = array(RING_SAMPLES, "f4")
    # A `Judgement`, by the sample's own speed and power.
    ring_judgement: Array = array(RING_SAMPLES, "i1")
    ring_flagged: Array = array(RING_SAMPLES, "u1")
    forgotten_us: int = NEVER_US
    older_count: int
    older_us: Array = array(OLDER_SAMPLES, "i8")
    # The newest time in the archive, and the newest that an older version has left unlisted.
    archived_us: int = NEVER_US
    unlisted_us: int = NEVER_US
    # The newest time in each of its loose cells; see days.py.
    loose_count: int
    loose_us: Array = array(LOOSE_CELLS, "i8")

    # How its direction moves from sample to sample; see jumps.py.
    followed_us: int = NEVER_US
    follows_newest: bool = True
    arrived_deg: float = nan
    resolution_deg: float
    usual_step_deg: float
    # The last direction that was no jump, and the run of jumps since.
    steady_deg: float = nan
    jump_run: int
    jump_weight: float
    jump_deg: float


class Column(Record):
    """A column of the table of slots, which is a ring."""

    slot: int = NEVER_US
    newest_us: int


class Sums(Record):
    """One turbine's ten minutes. It is empty while `heard` is 0."""

    # A bit for each thirty-second part of the slot in which a usable sample lies.
    parts: int = array((), "u4")
    # The sums of the directions' sines and cosines.
    east: float = array((), "f4")
    north: float = array((), "f4")
    # All samples; the usable ones; those in wind, and running; and those still to be scored.
    heard: int = array((), "u2")
    samples: int = array((), "u2")
    working: int = array((), "u2")
    unscored: int = array((), "u2")
    # In sixteenths of a sample.
    spikes: int = array((), "u2")
    spike_deg: int = array((), "u1")
    # In steps of 1.5°.
    step: int = array((), "i1")
    signal: int = array((), "u1")
    swayed: bool
    gusted: bool
    # Some of those to be scored came too early or too late for their neighbours'.
    out_of_step: bool


class Tables(NamedTuple):
    orders: Rows[Order]
    clocks: Rows[TurbineClock]
    series: Rows[Series]
    columns: Rows[Column]
    # By [turbine, column]. After the columns of the ring come LOOSE_CELLS more.
    sums: Grid[Sums]
    # By [turbine, column, input], for as many of `sums.AVERAGED` as the site has sent.
    means: Array
