"""Arithmetic on angles in degrees. NaN and infinities give NaN."""

from monitor.circular.core.jit import compiled


@compiled
def wrap(angle_deg: float) -> float:
    """The same direction in [0, 360)."""
    if 0.0 <= angle_deg < 360.0:
        return angle_deg + 0.0  # Turns -0.0 into 0.0.
    wrapped = angle_deg % 360.0
    # A tiny negative angle rounds up to a whole turn.
    return 0.0 if wrapped == 360.0 else wrapped


@compiled
def difference(a_deg: float, b_deg: float) -> float:
    """The shortest turn from b to a, in [-180, 180). Clockwise is positive."""
    turn = a_deg - b_deg
    if not -540.0 <= turn < 540.0:
        turn %= 360.0
    if turn >= 180.0:
        return turn - 360.0
    return turn + 360.0 if turn < -180.0 else turn


@compiled
def distance(a_deg: float, b_deg: float) -> float:
    """The length of the shorter arc between two directions, in [0, 180]."""
    return abs(difference(a_deg, b_deg))
