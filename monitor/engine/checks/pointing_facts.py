"""The facts that `offset`, `north` and `misalignment` share, so that they give one order.

A turbine's error from north is its encoder's plus its vane's. The vane's part is mended on the
nacelle, and only the rest in the north setting.
"""

import math

from monitor.engine.angles import signed
from monitor.engine.checks.verdicts import Seen
from monitor.engine.model.standing import (
    CLEAN_SLOTS,
    REPAIRED_DEG,
    RETURNED,
    STILL_TURNED,
    VERIFYING,
)
from monitor.engine.model.trend import FOLLOWS
from monitor.engine.model.vane import Cause
from monitor.engine.results import Evidence
from monitor.engine.tables import plain
from monitor.engine.times import SLOT_US, rfc3339

# A fault and two tries to mend it. Of more steps than that, some look like a try by chance.
_MOST_STEPS = 3


def tenths(**values: float) -> Evidence:
    """Rounded, and without those that are unknown."""
    return {name: round(one, 1) + 0.0 for name, one in values.items() if not math.isnan(one)}


class Facts:
    """Of one turbine in one slot."""

    def __init__(self, seen: Seen, row: int, index: int) -> None:
        model, self._settings = seen.model, seen.surroundings.settings
        self.pointing = plain(model.pointing[row, index])
        self.standing, self.vane = plain(model.standing[row, index]), plain(model.vane[row, index])
        self.offset_deg = self.pointing.offset_deg
        self.north_deg = math.nan
        if model.north.is_known:
            self.north_deg = float(model.north.errors_deg(model.pointing[row : row + 1])[0, index])
        self.moved_deg = self.vane.moved_deg - self.standing.moved_deg
        self.is_turned = abs(self.moved_deg) > self._settings.vane_tolerance_deg
        vane_deg = self.standing.vane_deg + self.moved_deg * self.is_turned
        self.vane_deg = vane_deg if abs(vane_deg) > self._settings.vane_tolerance_deg else 0.0
        # An offset may be held back, as while the clock is in doubt, and so is its order.
        self.told_by = "offset" if self.standing.is_off else None
        self.follows = FOLLOWS[model.follows[index]]
        self.cause = Cause(self.vane.step_cause)
        if self.is_turned and self.vane_deg:
            self.cause = Cause.VANE
        elif self.follows:
            self.cause = Cause.ENCODER

    def order(self) -> Evidence:
        """What is to be done to the vane, and to the north setting."""
        standing, tolerance_deg = self.standing, self._settings.north_tolerance_deg
        if standing.shown == VERIFYING or self._is_back_unverified():
            return {"repair": "verifying"}
        vane_deg = self.vane_deg
        rest_deg = signed(self.offset_deg - self.moved_deg * self.is_turned) * standing.is_off
        has_rest = abs(rest_deg) >= min(REPAIRED_DEG, self._settings.min_offset_deg)
        is_undecided = self.cause == Cause.UNKNOWN or self.vane.step_cause == Cause.UNKNOWN
        doubt_deg = rest_deg if has_rest and is_undecided and self.cause != Cause.ENCODER else 0.0
        whole_deg = rest_deg if math.isnan(self.north_deg) else signed(self.north_deg - vane_deg)
        sure_deg = signed(whole_deg - doubt_deg)
        is_asked = abs(sure_deg) > tolerance_deg or (has_rest and not doubt_deg)

        found = tenths(vane_error_deg=vane_deg) if vane_deg else {}
        if is_asked:
            found |= tenths(correction_deg=-sure_deg)
        if doubt_deg:
            found |= tenths(
                vane_doubt_deg=doubt_deg,
                if_vane_true_deg=-whole_deg,
                if_vane_turned_deg=-sure_deg if is_asked else 0.0,
            )
        if repair := self._failed_repair():
            found["repair"] = repair
        elif self.follows or (self.pointing.rate_deg_per_day and standing.is_off):
            found["inspect"] = self.follows or "drift"
        elif (has_rest and self.cause == Cause.ENCODER) or (
            standing.episodes > 1 and standing.clean_slots < CLEAN_SLOTS
        ):
            found["inspect"] = "encoder"
        return found

    def _is_back_unverified(self) -> bool:
        return self.standing.shown == STILL_TURNED and not self.vane.step_cause

    def _failed_repair(self) -> str:
        """How the last step has missed what was asked, if it looks like a try."""
        standing, pointing = self.standing, self.pointing
        if standing.shown == STILL_TURNED:
            return "wrong_part"
        is_restless = standing.episodes > 1 or self.vane.recent_steps > _MOST_STEPS
        if not standing.is_off or is_restless or pointing.rate_deg_per_day:
            return ""
        step_deg = signed(pointing.level_deg - pointing.left_deg)
        is_first = pointing.since <= standing.onset
        aims_deg = (standing.asked_deg,) if is_first else (standing.asked_deg, standing.normal_deg)
        for aim_deg in aims_deg:
            asked_deg = signed(aim_deg - pointing.left_deg)
            reach_deg = min(REPAIRED_DEG, abs(asked_deg) / 3)
            # A vane that has turned by itself is nobody's try at the north setting.
            is_try = self.vane.step_cause != Cause.VANE or not is_first or standing.vane_deg
            if is_try and abs(signed(step_deg + asked_deg)) < reach_deg:
                return "wrong_sign"
            is_for_vane = abs(asked_deg + standing.vane_deg) < reach_deg
            if is_for_vane and abs(step_deg - asked_deg) < reach_deg:
                return "wrong_part"
        return "incomplete" if abs(self.offset_deg) < standing.peak_deg / 2 and not is_first else ""

    def cost(self) -> Evidence:
        """Of the vane's error."""
        vane = self.vane
        if math.isnan(vane.loss_percent):
            return {}
        found = tenths(lost_mwh=vane.lost_mwh, loss_percent=vane.loss_percent)
        if not math.isnan(vane.loss_mwh_per_day):
            found["loss_mwh_per_day"] = round(vane.loss_mwh_per_day, 2)
        return found | {"loss_from": "measurement" if vane.is_measured else "cosine"}

    def measured(self) -> Evidence:
        """After a repair."""
        is_checked = self.vane.step_cause != Cause.UNKNOWN
        found: Evidence = {"vane_checked": int(is_checked)}
        if self.pointing.since > self.standing.onset > 0:
            found["ended_at"] = rfc3339(self.pointing.since * SLOT_US)
        # A level that has just become the normal has no offset to measure.
        if self.standing.ending == RETURNED:
            offset_deg = signed(self.pointing.level_deg - self.standing.normal_deg)
            found |= tenths(measured_offset_deg=offset_deg)
        return found | tenths(
            measured_north_error_deg=self.north_deg, measured_vane_error_deg=self.vane.error_deg
        )
