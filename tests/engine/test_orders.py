"""The steps that an alert's facts make."""

from monitor.engine import orders

DOUBT = {"vane_doubt_deg": 30.0, "if_vane_true_deg": -45.0, "if_vane_turned_deg": -15.0}


def test_a_vane_in_doubt_is_checked_before_the_encoder_and_north_is_set_last():
    assert orders.steps(DOUBT | {"inspect": "encoder", "correction_deg": -15.0}) == [
        "check the vane first",
        "check the yaw encoder",
        "if the vane reads 30° too far clockwise, align it and add -15° to the north setting; "
        "if it is true, add -45° to the north setting",
    ]


def test_a_vane_that_is_off_and_in_doubt_is_aligned_once():
    assert orders.steps(DOUBT | {"vane_error_deg": -10.0}) == [
        "check the vane first: if it reads 20° too far clockwise, align it and add -15° to the "
        "north setting; if it reads 10° too far anticlockwise, align it and add -45° to the north "
        "setting"
    ]
