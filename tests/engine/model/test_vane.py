"""The vane's error, the cause of a step, and the energy lost, on a made-up farm."""

import numpy as np
import pytest

from monitor.engine.judge import Command
from monitor.engine.model.vane import Cause, Reason
from monitor.engine.model.vane_days import GAP_SLOTS, VaneDays
from monitor.engine.model.vane_views import power_over_angle
from monitor.engine.samples import Signal
from tests.engine.arrays import block_of, judged, new_judge
from tests.engine.yawing import DAY, slip_encoder, steer, turn_vane, yawing_farm

STEP = 12 * DAY + 50


def vanes_of(grid, judge=None, **settings):
    judge = judge or new_judge(grid.shape[1], **settings)
    return np.concatenate([seen.model.vane for seen in judge.follow(block_of(grid))])


def assert_holds(vanes, errors_deg, within_deg=2.5):
    misses_deg = abs(vanes["error_deg"] - errors_deg)
    assert np.all(misses_deg < np.minimum(vanes["uncertainty_deg"], within_deg)), misses_deg


def drop(grid, *fields):
    for field in fields:
        grid[field] = np.nan


@pytest.mark.parametrize("errors_deg", [(0, 0, 0, 0), (12, 0, 0, -7), (12, 12, 12, 12), (-15, 0)])
def test_errors_from_the_first_day_are_measured(errors_deg):
    grid = yawing_farm(len(errors_deg))
    for column, error_deg in enumerate(errors_deg):
        turn_vane(grid[:, column], error_deg)
    vanes = vanes_of(grid)
    assert np.all(vanes["reason"][:DAY] == Reason.LEARNING)
    assert_holds(vanes[-1], errors_deg)
    assert not vanes["is_measured"].any()
    cosines = np.cos(np.radians(vanes["error_deg"][-1]))
    assert vanes["loss_percent"][-1] == pytest.approx(100 * (1 - cosines**2), abs=0.01)


def test_the_uncertainty_holds_the_error_in_noisy_wind():
    held = []
    for seed in range(5):
        grid = yawing_farm(8, 25, seed, noise=0.15)
        errors_deg = np.random.default_rng(seed).normal(0, 6, 8)
        for column, error_deg in enumerate(errors_deg):
            turn_vane(grid[:, column], error_deg)
        vanes = vanes_of(grid)[-1]
        held += list(abs(vanes["error_deg"] - errors_deg) <= vanes["uncertainty_deg"])
    assert np.mean(held) >= 0.95


def test_a_change_that_all_vanes_make_together_is_followed():
    grid = yawing_farm(days=75, noise=0.12)
    turn_vane(grid[: 55 * DAY], -10)
    vanes = vanes_of(grid)
    assert_holds(vanes[55 * DAY - 1], -10, 3)
    assert_holds(vanes[-1], 0, 4)


def _no_power(grid):
    drop(grid, "power_kw")


def _no_peers(grid):
    drop(grid[:, 1:], "power_kw")


def _no_angle(grid):
    drop(grid, "vane_deg", "nacelle_deg")


def _no_gain(grid):
    grid["vane_deg"][:, 0] = np.random.default_rng(0).normal(0, 6, len(grid))
    grid["direction_deg"] = (grid["nacelle_deg"] + grid["vane_deg"]) % 360


def _no_wander(grid):
    grid[:] = yawing_farm(days=8, wander_deg=0.15)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (_no_power, Reason.NO_POWER),
        (_no_peers, Reason.NO_NEIGHBOURS),
        (_no_angle, Reason.NO_ANGLE),
        (_no_gain, Reason.NO_GAIN),
        (_no_wander, Reason.NO_WANDER),
    ],
)
def test_an_error_that_cannot_be_measured_is_unknown_with_the_reason(spoil, reason):
    grid = yawing_farm(days=8)
    spoil(grid)
    vanes = vanes_of(grid)[:, 0]
    assert (vanes["reason"][-1], vanes["can_tell"][-1]) == (reason, False)
    for field in ("error_deg", "uncertainty_deg", "loss_percent", "lost_mwh"):
        assert np.isnan(vanes[field]).all()


def test_a_direction_and_a_nacelle_position_give_the_vane_angle():
    grid = yawing_farm()
    turn_vane(grid[:, 0], 12)
    drop(grid, "vane_deg")
    assert_holds(vanes_of(grid)[-1], [12, 0, 0, 0])


def test_declared_wake_steering_is_no_error():
    grid = yawing_farm()
    for first in range(0, len(grid), 60):
        steer(grid[first : first + 30, 0], 18, exponent=1.0)
    assert_holds(vanes_of(grid, wake_steering_deg=20)[-1], 0)


def _derate(part):
    part["power_kw"] *= 0.8


def _quiet_at_night(part):
    part["power_kw"][np.arange(len(part)) % DAY < 48] *= 0.7


def _cap(part):
    part["power_kw"] = np.minimum(part["power_kw"], 400)


@pytest.mark.parametrize("curtail", [None, _derate, _quiet_at_night, _cap])
@pytest.mark.parametrize(("turn", "cause"), [(slip_encoder, "ENCODER"), (turn_vane, "VANE")])
def test_a_step_gets_its_cause_whatever_the_curtailment(turn, cause, curtail):
    grid = yawing_farm(days=24)
    turn(grid[STEP:, 1], -25)
    if curtail:
        curtail(grid[STEP:, 1])
    vanes, moved_deg = vanes_of(grid), -25 * (cause == "VANE")
    assert set(vanes["step_cause"][:, 1]) == {Cause.UNKNOWN, Cause[cause]}
    assert vanes["step_cause"][-1, 1] == Cause[cause]
    assert vanes["moved_deg"][-1] == pytest.approx([0, moved_deg, 0, 0], abs=1.5)
    assert_holds(vanes[-1], [0, moved_deg, 0, 0], 3)


def test_a_cap_gives_light_wind_no_more_weight_in_the_loss():
    def gap_slots(grid):
        days = judged(grid)[0].memory.turbines(VaneDays)["days"]
        return days[1, -3:, GAP_SLOTS].sum()

    grid = yawing_farm(days=12)
    grid["power_kw"][8 * DAY :] = np.resize([120, 150, 180], 4 * DAY)[:, None]
    free = gap_slots(grid)
    grid["power_kw"][8 * DAY : 8 * DAY + 6, 1] = 400
    assert gap_slots(grid) == pytest.approx(free, rel=0.1)
    assert free > 10


def test_slots_at_a_power_limit_do_not_flatten_the_curve():
    # The limit follows the wind, so the power is never flat.
    grid = yawing_farm()
    turn_vane(grid[:, 0], 15)
    limited = np.arange(len(grid)) % DAY < DAY // 2
    grid["power_kw"][limited, 0] = 1.2 * grid["speed_mps"][limited].mean(axis=1) ** 3
    block = block_of(grid)
    block.slots["power_limit_kw"][limited, 0] = grid["power_kw"][limited, 0]
    *_, last = new_judge(4).follow(block)
    assert_holds(last.model.vane[-1], [15, 0, 0, 0])


@pytest.mark.parametrize(
    ("turn", "hides_the_peak", "cause"),
    [(turn_vane, False, "VANE"), (turn_vane, True, "UNKNOWN"), (slip_encoder, True, "UNKNOWN")],
)
def test_a_limit_that_follows_the_wind_can_show_a_turned_vane_but_clears_none(
    turn, hides_the_peak, cause
):
    grid = yawing_farm(days=20)
    turn(grid[STEP:, 1], 25)
    _derate(grid[STEP:, 1])
    if hides_the_peak:
        grid["power_kw"][STEP:, 1] = 0.6 * grid["power_kw"][STEP:, [0, 2, 3]].mean(axis=1)
    block = block_of(grid)
    block.slots["power_limit_kw"][STEP:, 1] = grid["power_kw"][STEP:, 1]
    vanes = np.concatenate([seen.model.vane for seen in new_judge(4).follow(block)])
    assert set(vanes["step_cause"][:, 1]) == {Cause.UNKNOWN, Cause[cause]}


def test_a_turbine_that_is_always_curtailed_says_so():
    block = block_of(yawing_farm(days=4))
    block.slots["power_limit_kw"][:, 0] = block.slots["power_kw"][:, 0]
    *_, last = new_judge(4).follow(block)
    assert last.model.vane["reason"][-1, 0] == Reason.CURTAILED


@pytest.mark.parametrize("seed", range(3, 6))
def test_an_encoder_that_slips_to_and_fro_in_noisy_wind_is_never_a_vane(seed):
    grid, random = yawing_farm(days=36, seed=seed, noise=0.35), np.random.default_rng(seed)
    for first in range(8 * DAY, 34 * DAY, 3 * DAY):
        slip_encoder(grid[first : first + random.integers(DAY, 2 * DAY), 0], random.uniform(15, 30))
    assert not vanes_of(grid)["moved_deg"].any()


def test_a_steep_rotor_does_not_enlarge_a_step_of_the_vane():
    grid = yawing_farm(days=36)
    turn_vane(grid[STEP:, 0], 22)
    grid["power_kw"][STEP:, 0] *= np.exp(0.5 * np.radians(grid["vane_deg"][STEP:, 0]))
    assert_holds(vanes_of(grid)[-1], [22, 0, 0, 0])


def test_a_change_with_no_step_is_still_found_after_a_repair():
    grid = yawing_farm(days=50)
    turn_vane(grid[:STEP, 0], -10)
    turn_vane(grid[30 * DAY :, 0], 20)
    slip_encoder(grid[30 * DAY :, 0], -20)
    assert_holds(vanes_of(grid)[-1, 0], 20, 3)


def test_a_step_is_undecided_from_its_first_slot_and_then_adds_only_the_doubt_of_its_size():
    grid = yawing_farm(days=20)
    slip_encoder(grid[6 * DAY :, 0], 20)
    turn_vane(grid[STEP:, 0], 25)
    seen = judged(grid)[1]
    vanes = np.concatenate([one.model.vane for one in seen])[:, 0]
    since = np.concatenate([one.model.pointing["since"] for one in seen])[:, 0]
    found = STEP + int(np.argmax(since[STEP:] != since[STEP - 1]))
    before, first, last = vanes[[found - 1, found, -1]]
    assert (before.step_cause, before.reason) == (Cause.ENCODER, Reason.KNOWN)
    assert (first.step_cause, first.reason) == (Cause.UNKNOWN, Reason.UNDECIDED)
    assert last.step_cause == Cause.VANE
    assert last.lost_since == pytest.approx(grid["time_us"][STEP, 0] // 600_000_000, abs=3)
    assert last.uncertainty_deg <= np.hypot(before.uncertainty_deg, 3)


@pytest.mark.parametrize("days_later", [1, 8])
@pytest.mark.parametrize(
    ("mended_deg", "north_deg", "cause", "left_deg"),
    [
        (0, -25, Cause.ENCODER, 25),
        (-25, 0, Cause.VANE, 0),
        (-25, -17, Cause.VANE, 0),
    ],
)
def test_only_a_repair_of_the_vane_takes_its_error_away(
    mended_deg, north_deg, cause, left_deg, days_later
):
    grid = yawing_farm(days=30)
    turn_vane(grid[STEP:, 2], 25)
    later = grid[STEP + days_later * DAY :, 2]
    turn_vane(later, mended_deg, was_deg=25)
    slip_encoder(later, north_deg)
    vane = vanes_of(grid)[-1, 2]
    assert vane.step_cause == cause
    assert vane.moved_deg == pytest.approx(left_deg, abs=2)
    assert_holds(vane, left_deg, 3)


def test_a_repair_that_makes_no_step_is_found():
    grid = yawing_farm(days=36)
    turn_vane(grid[STEP : 24 * DAY, 2], 25)
    slip_encoder(grid[18 * DAY : 24 * DAY, 2], -25)
    vanes = vanes_of(grid)[:, 2]
    assert vanes["moved_deg"][24 * DAY] == pytest.approx(25, abs=2)
    assert vanes["moved_deg"][-1] == 0
    assert_holds(vanes[-1], 0, 3)


@pytest.mark.parametrize(("turn", "cause"), [(slip_encoder, "ENCODER"), (turn_vane, "UNKNOWN")])
def test_with_no_angles_only_power_that_stays_tells_a_cause(turn, cause):
    grid = yawing_farm(days=20)
    turn(grid[STEP:, 0], 30)
    _no_angle(grid)
    vanes = vanes_of(grid)[:, 0]
    assert set(vanes["step_cause"][STEP + 2 * DAY :]) == {Cause[cause]}


@pytest.mark.parametrize(("turn", "cause"), [(slip_encoder, "ENCODER"), (turn_vane, "VANE")])
def test_a_nacelle_position_alone_tells_a_cause_but_no_error(turn, cause):
    grid = yawing_farm(days=26)
    turn(grid[STEP:, 0], 30)
    _derate(grid[STEP:, 0])
    grid["direction_deg"], grid["signal"] = grid["nacelle_deg"], Signal.NACELLE
    drop(grid, "vane_deg")
    vane = vanes_of(grid)[-1, 0]
    assert (vane.step_cause, vane.reason, vane.can_tell) == (Cause[cause], Reason.NO_ANGLE, True)


@pytest.mark.parametrize("first", [0, STEP])
def test_the_energy_lost_is_counted_from_the_onset(first):
    # The record outlasts the days that are kept.
    healthy = yawing_farm(days=70)
    grid = healthy.copy()
    turn_vane(grid[first:, 0], 25)
    true_mwh = (healthy["power_kw"] - grid["power_kw"]).sum() / 6000
    vane, other = vanes_of(grid)[-1, :2]
    assert vane.lost_mwh == pytest.approx(true_mwh, rel=0.2)
    assert vane.loss_mwh_per_day == pytest.approx(true_mwh / (70 - first / DAY), rel=0.2)
    assert vane.loss_percent == pytest.approx(18, abs=3)
    assert vane.is_measured == bool(first)
    assert vane.lost_since == pytest.approx(grid["time_us"][first, 0] // 600_000_000, abs=3)
    assert (other.lost_since, other.lost_mwh) == (0, 0)


def test_a_repair_ends_the_loss_and_keeps_its_sum():
    grid = yawing_farm(days=36)
    turn_vane(grid[STEP : 24 * DAY, 0], 25)
    vanes = vanes_of(grid)[:, 0]
    assert vanes["loss_percent"][-1] < 0.5
    assert vanes["lost_mwh"][-1] == pytest.approx(vanes["lost_mwh"][24 * DAY], rel=0.15)
    assert vanes["lost_since"][-1] == vanes["lost_since"][24 * DAY] > 0


@pytest.mark.parametrize("new_deg", [0, -14])
def test_a_new_vane_is_unknown_at_first_and_held_to_the_healthy_level(new_deg):
    grid, judge = yawing_farm(days=36), new_judge(4)
    turn_vane(grid[STEP : 20 * DAY, 0], 25)
    turn_vane(grid[20 * DAY :, 0], new_deg)
    vanes_of(grid[: 20 * DAY], judge)
    judge.obey(Command(0, "replaced", "T1"))
    vanes = vanes_of(grid[20 * DAY :], judge)[:, 0]
    assert (vanes["reason"][0], vanes["moved_deg"][0]) == (Reason.LEARNING, 0)
    assert vanes["can_tell"].all()
    assert vanes["moved_deg"][-1] == pytest.approx(new_deg, abs=2)
    assert_holds(vanes[-1], new_deg, 3)


def test_results_do_not_depend_on_the_blocks_the_order_or_north():
    grid = yawing_farm(days=16)
    turn_vane(grid[STEP:, 0], 25)
    whole, judge, block = vanes_of(grid), new_judge(4), block_of(grid)
    parts = [block.part(first, first + 37) for first in range(0, len(grid), 37)]
    cut = np.concatenate([seen.model.vane for part in parts for seen in judge.follow(part)])
    slip_encoder(grid, 123)
    turned = vanes_of(grid[:, ::-1].copy())[:, ::-1]
    for field in whole.dtype.names:
        np.testing.assert_array_equal(cut[field], whole[field])
        np.testing.assert_allclose(turned[field][-1], whole[field][-1], rtol=1e-3, atol=0.05)


def test_the_chart_shows_the_power_rise_towards_its_peak():
    grid = yawing_farm()
    turn_vane(grid[:, 0], 12)
    assert power_over_angle(judged(grid[:5])[0].memory, 0) is None
    chart = power_over_angle(judged(grid)[0].memory, 0)
    assert chart.peak_deg == pytest.approx(12 / 0.9, abs=3)
    true = np.cos(np.radians(0.9 * np.array(chart.angles_deg) - 12)) ** 2 / 0.957
    assert len(true) >= 8
    assert np.all(abs(chart.powers - true) < np.add(chart.uncertainties, 0.01))
    assert chart.fitted == pytest.approx(true, abs=0.025)
