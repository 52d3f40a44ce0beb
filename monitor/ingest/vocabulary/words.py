"""What stands in the place of a number: codes and words for no value, and words with a value."""

import math

# As they are written, before any unit or scale. The default of `missing_values`.
MISSING_CODES = (-9999.0, -999.0, 9999.0)
NO_VALUE = ("", "-", "--", "---", "na", "n/a", "#n/a", "nan", "null", "none", "calm")

_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_WITH_A_VALUE = {
    "speed": {"calm": 0.0},
    "angle": {point: 22.5 * index for index, point in enumerate(_POINTS.split())},
}


def word_values(quantity: str) -> dict[str, float]:
    """Words in lower case, and their values in the engine's unit, whatever the numbers' unit is.

    >>> word_values("angle")["ne"], word_values("speed")["calm"], word_values("angle")["calm"]
    (45.0, 0.0, nan)
    """
    return dict.fromkeys(NO_VALUE, math.nan) | _WITH_A_VALUE.get(quantity, {})
