"""Faults and repairs that must end right, on any farm. The benchmark puts them into a real one.

In the farm, one turbine is right and the others read about 17° low. Each story spoils a `Case`,
and raises AssertionError if what is told of it is wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import numpy as np

from monitor.engine import orders
from monitor.engine.angles import centre_deg, signed
from monitor.engine.samples import SampleBlock
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, HOUR_US, to_us
from tests.engine.yawing import slip_encoder as set_north
from tests.engine.yawing import steer

DAY = 144
GAIN = 0.87
NEAR_DEG = 5


@dataclass
class Case:
    # SAMPLE rows by [time, turbine], which the story may change.
    grid: np.ndarray
    names: list[str]
    # Takes any settings that are not the defaults.
    new_site: Callable[..., Site]
    # The row at which the story begins, the low turbine that it is about, and the right one.
    start: int
    column: int
    right: int
    # Each turbine's error from north, as the monitor finds it before the story.
    errors_deg: np.ndarray
    rated_kw: float

    @property
    def name(self):
        return self.names[self.column]

    def since(self, day=0, column=None):
        return self.grid[self.start + round(day * DAY) :, self.column if column is None else column]

    def turn_vane(self, turn_deg, day=0, was_deg=0):
        part = self.since(day)
        set_north(part, turn_deg)
        real = np.radians(GAIN * np.nan_to_num(part["vane_deg"]).clip(-40, 40))
        before, after = (np.cos(real - np.radians(one)) for one in (was_deg, was_deg + turn_deg))
        below = (part["power_kw"] > 0) & (part["power_kw"] < self.rated_kw)
        part["power_kw"][below] *= (after / before)[below] ** 2

    def day(self, time):
        return (to_us(datetime.fromisoformat(time)) - self.grid["time_us"][self.start, 0]) / DAY_US

    def run(self, days, replaced_on=None, **settings):
        """The alerts from the start on, but for silences. `site` is then the site at the end."""
        self.site, alerts, first = self.new_site(**settings), [], 0
        for day in [days] if replaced_on is None else [replaced_on, days]:
            if first:
                alerts += self.site.replaced(self.name).alerts
            rows = self.grid[first : (first := self.start + round(day * DAY))].ravel()
            block = SampleBlock("farm", self.names, rows[rows["timed"] > 0])
            alerts += self.site.feed_block(block, 2**60).alerts
        return [one for one in alerts if self.day(one.time) >= 0 and one.kind != "silent"]

    def open(self, *kinds):
        return [one for one in self.site.open_incidents(self.name) if one.kind in kinds]

    def order(self):
        """The facts of the turbine's one order, on which all of its alerts must agree."""
        told = sorted(self.open(*orders.ORDERING_KINDS), key=lambda one: one.time)
        assert len({len(orders.steps(one.evidence)) for one in told}) == 1, told
        return told[-1].evidence


def fired(alerts):
    """But for `north`, which fires whenever north comes to be known."""
    return [(a.turbine, a.kind) for a in alerts if a.state == "firing" and a.kind != "north"]


def resolved(alerts, kind, turbine):
    return [a for a in alerts if (a.state, a.kind, a.turbine) == ("resolved", kind, turbine)]


def is_near(found_deg, expected_deg):
    return abs(signed(found_deg - expected_deg)) <= NEAR_DEG


def a_vane_that_turns_towards_north_stays_open(case):
    case.turn_vane(20)
    alerts = case.run(30)
    assert fired(alerts) == [(case.name, "offset")]
    assert [one.evidence["cause"] for one in case.open("offset")] == ["vane"]
    assert not resolved(alerts, "north", case.name)


def a_turned_vane_and_a_wrong_north_are_one_job(case):
    case.turn_vane(-25)
    assert fired(case.run(25)) == [(case.name, "offset")]
    order = case.order()
    assert is_near(order["vane_error_deg"], -25)
    assert is_near(order["correction_deg"], -case.errors_deg[case.column])
    vane, north = orders.steps(order)
    assert "align the vane" in vane and "north setting" in north


def a_turned_vane_that_is_cancelled_in_north_stays_open(case):
    case.turn_vane(-25)
    set_north(case.since(20), 25)
    assert not resolved(case.run(45), "offset", case.name)
    (alert,) = case.open("offset")
    assert alert.evidence["repair"] == "wrong_part"
    assert "did not reach the vane" in alert.advice


def a_turned_vane_that_is_put_right_closes_with_what_was_regained(case):
    case.turn_vane(-25)
    case.turn_vane(25, day=20, was_deg=-25)
    alerts = case.run(45)
    (ended,) = resolved(alerts, "offset", case.name)
    assert fired(alerts) == [(case.name, "offset")]
    assert case.day(ended.time) > 20
    assert ended.evidence["regained_mwh_per_year"] > 0 < ended.evidence["lost_mwh"]
    assert is_near(ended.evidence["measured_offset_deg"], 0)


def _assert_all_closed(case, alerts, kind, sign=-1):
    (ended,) = resolved(alerts, kind, case.name)
    assert ended.evidence["regained_mwh_per_year"] > 0
    assert not case.open(*orders.ORDERING_KINDS)
    # The vane is never said to have been turned too far back, and the order does not come and go.
    assert all(sign * one.evidence.get("vane_error_deg", 0) >= 0 for one in alerts)
    repairs = [one.evidence.get("repair") for one in alerts if one.kind == kind]
    assert [repair for repair, _ in groupby(repairs)].count("verifying") <= 2


def a_job_of_vane_and_north_that_is_done_in_one_visit_closes(case):
    case.turn_vane(-25)
    case.turn_vane(25, day=20, was_deg=-25)
    set_north(case.since(20), -case.errors_deg[case.column])
    alerts = case.run(45)
    assert fired(alerts) == [(case.name, "offset")]
    _assert_all_closed(case, alerts, "offset")


def a_job_whose_two_parts_nearly_cancel_closes(case):
    turn_deg = 8 - case.errors_deg[case.column]
    case.turn_vane(turn_deg)
    case.turn_vane(-turn_deg, day=20, was_deg=turn_deg)
    set_north(case.since(20), -case.errors_deg[case.column])
    alerts = case.run(45)
    assert fired(alerts) == [(case.name, "offset")]
    _assert_all_closed(case, alerts, "offset", 1)


def a_vane_that_is_turned_back_too_little_says_so(case):
    case.turn_vane(-30)
    case.turn_vane(18, day=20, was_deg=-30)
    assert not resolved(case.run(45), "offset", case.name)
    order = case.order()
    assert order["repair"] == "incomplete"
    assert is_near(order["vane_error_deg"], -12)


def _misalign(case):
    case.turn_vane(-14, day=-case.start / DAY)


def a_vane_that_was_always_off_and_a_wrong_north_are_one_job(case):
    _misalign(case)
    case.run(10)
    assert case.open("misalignment")
    order = case.order()
    assert is_near(order["vane_error_deg"], -14)
    assert is_near(order["correction_deg"], -case.errors_deg[case.column])


def a_vane_that_was_always_off_is_mended_with_north_in_one_visit(case):
    _misalign(case)
    case.turn_vane(14, was_deg=-14)
    set_north(case.since(), -case.errors_deg[case.column])
    alerts = case.run(30)
    assert fired(alerts) == []
    _assert_all_closed(case, alerts, "misalignment")


def a_vane_that_was_always_off_is_mended_alone(case):
    _misalign(case)
    case.turn_vane(14, was_deg=-14)
    alerts = case.run(30)
    assert (fired(alerts), len(resolved(alerts, "misalignment", case.name))) == ([], 1)
    (step,) = orders.steps(case.order())
    assert "north setting" in step
    assert is_near(case.order()["correction_deg"], -case.errors_deg[case.column])


def a_vane_that_was_always_off_stays_open_if_only_north_is_set(case):
    _misalign(case)
    set_north(case.since(), 14 - case.errors_deg[case.column])
    assert not resolved(case.run(30), "misalignment", case.name)
    assert is_near(case.order()["vane_error_deg"], -14)


def a_true_vane_that_replaces_one_that_was_always_off_is_healthy(case):
    _misalign(case)
    case.turn_vane(14, was_deg=-14)
    assert fired(case.run(30, replaced_on=0)) == []
    assert "vane_error_deg" not in case.order()


def a_step_to_north_with_no_angles_says_that_the_vane_was_not_checked(case):
    case.grid["nacelle_deg"] = case.grid["vane_deg"] = np.nan
    set_north(case.since(), -case.errors_deg[case.column])
    alerts = case.run(10)
    (ended,) = resolved(alerts, "north", case.name)
    assert (ended.evidence["resolution"], fired(alerts)) == ("corrected", [])
    assert "the vane was not checked" in ended.summary


def a_new_cup_that_reads_low_gets_an_incident(case):
    case.since()["speed_mps"] *= 0.85
    assert fired(case.run(10, replaced_on=0)) == [(case.name, "anemometer")]


def a_new_vane_that_is_off_gets_an_incident(case):
    case.turn_vane(-14)
    assert fired(case.run(10, replaced_on=0)) == [(case.name, "offset")]


def a_new_vane_that_is_right_against_north_is_healthy(case):
    set_north(case.since(), -case.errors_deg[case.column])
    assert fired(case.run(20, replaced_on=0)) == []
    assert not case.open(*orders.ORDERING_KINDS)


def _correct_all(case, hours_apart):
    low = [column for column in range(len(case.names)) if column != case.right]
    for rank, column in enumerate(low):
        set_north(case.since(rank * hours_apart / 24, column), -case.errors_deg[column])
    alerts = case.run(21)
    assert fired(alerts) == []
    for column in low:
        (ended,) = resolved(alerts, "north", case.names[column])
        assert ended.evidence["resolution"] == "corrected"
        assert case.day(ended.time) <= 7 + (len(low) - 1) * hours_apart / 24
    assert not [one for one in case.site.incidents() if one.kind in orders.ORDERING_KINDS]


def corrections_that_are_entered_at_once_are_confirmed(case):
    _correct_all(case, 0)


def corrections_that_are_entered_over_a_day_are_confirmed(case):
    _correct_all(case, 3)


def one_correction_is_confirmed_with_no_new_incident(case):
    set_north(case.since(), -case.errors_deg[case.column])
    alerts = case.run(21)
    (ended,) = resolved(alerts, "north", case.name)
    assert (ended.evidence["resolution"], fired(alerts)) == ("corrected", [])
    assert is_near(ended.evidence["measured_north_error_deg"], 0)
    # What is left is measured, and the words claim no more than that.
    assert "has been corrected" in ended.summary and ended.summary.count("true north") == 1
    assert not any("costs" in one.summary for one in alerts)


def a_correction_with_the_wrong_sign_says_so(case):
    set_north(case.since(), case.errors_deg[case.column])
    case.run(21)
    order = case.order()
    assert order["repair"] == "wrong_sign"
    whole_deg = order.get("if_vane_true_deg", order["correction_deg"])
    assert is_near(whole_deg, -2 * case.errors_deg[case.column])


def _curtailments(case):
    """Each changes the turbine's power, first with no sign of that, then with pitch and limit."""
    part, before = case.since(), case.since().copy()
    is_night = (part["time_us"] + 2 * HOUR_US) % DAY_US < 8 * HOUR_US
    free_kw = before["power_kw"]
    for power_kw in (free_kw * np.where(is_night, 0.7, 1), np.minimum(free_kw, 400), free_kw * 0.8):
        case.grid["pitch_deg"] = case.grid["power_limit_kw"] = np.nan
        part["power_kw"], is_cut = power_kw, power_kw < free_kw
        yield
        case.grid["pitch_deg"], case.grid["power_limit_kw"] = 0.0, 1.05 * case.rated_kw
        part["pitch_deg"][is_cut], part["power_limit_kw"][is_cut] = 6.0, power_kw[is_cut]
        yield
    part[:] = before


def an_encoder_that_slips_under_curtailment_is_no_vane(case):
    set_north(case.since(), -25)
    for _ in _curtailments(case):
        alerts = case.run(21)
        assert fired(alerts) == [(case.name, "offset")]
        assert "vane" not in {one.evidence.get("cause") for one in alerts}


def curtailment_stops_and_a_better_curve_are_no_fault(case):
    for _ in _curtailments(case):
        assert fired(case.run(21)) == []
    part, before = case.since(), case.since().copy()
    in_sector = np.abs(signed(part["direction_deg"] - np.nanmedian(part["direction_deg"]))) < 15
    in_week = np.arange(len(part)) < 7 * DAY
    for share in (~in_sector, ~in_week, 1.05):
        part["power_kw"] = np.minimum(before["power_kw"] * share, np.nanmax(before["power_kw"]))
        # A turbine that stands for days cannot be watched, and says so.
        assert set(fired(case.run(21))) <= {(case.name, "unwatched")}


def declared_wake_steering_is_no_fault(case):
    part = case.since()
    in_sector = np.abs(signed(part["direction_deg"] - centre_deg(part["direction_deg"]))) < 25
    steered = part[in_sector]
    steer(steered, 18)
    part[in_sector] = steered
    assert fired(case.run(30, wake_steering_deg=18)) == []


def a_new_turbine_is_off_north_since_its_first_sample(case):
    case.grid["timed"][: case.start, case.column] = 0
    assert fired(case.run(45)) == []
    (alert,) = case.open("north")
    assert 0 <= case.day(alert.started_at) < 1


STORIES = (
    a_vane_that_turns_towards_north_stays_open,
    a_turned_vane_and_a_wrong_north_are_one_job,
    a_turned_vane_that_is_cancelled_in_north_stays_open,
    a_turned_vane_that_is_put_right_closes_with_what_was_regained,
    a_job_of_vane_and_north_that_is_done_in_one_visit_closes,
    a_job_whose_two_parts_nearly_cancel_closes,
    a_vane_that_is_turned_back_too_little_says_so,
    a_vane_that_was_always_off_and_a_wrong_north_are_one_job,
    a_vane_that_was_always_off_is_mended_with_north_in_one_visit,
    a_vane_that_was_always_off_is_mended_alone,
    a_vane_that_was_always_off_stays_open_if_only_north_is_set,
    a_true_vane_that_replaces_one_that_was_always_off_is_healthy,
    a_step_to_north_with_no_angles_says_that_the_vane_was_not_checked,
    a_new_cup_that_reads_low_gets_an_incident,
    a_new_vane_that_is_off_gets_an_incident,
    a_new_vane_that_is_right_against_north_is_healthy,
    corrections_that_are_entered_at_once_are_confirmed,
    corrections_that_are_entered_over_a_day_are_confirmed,
    one_correction_is_confirmed_with_no_new_incident,
    a_correction_with_the_wrong_sign_says_so,
    an_encoder_that_slips_under_curtailment_is_no_vane,
    curtailment_stops_and_a_better_curve_are_no_fault,
    declared_wake_steering_is_no_fault,
    a_new_turbine_is_off_north_since_its_first_sample,
)
