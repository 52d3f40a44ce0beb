"""Limits on a sample. They stand apart so that settings and decoders need no heavy imports."""

from monitor.engine.times import MINUTE_US

MAX_NAME_LENGTH = 128
# Stands for the turbine in a whole site's topics, so no turbine may have this name.
WHOLE_SITE = "_site"

# How far a sample's time may be ahead of the wall clock.
FUTURE_TOLERANCE_US = 10 * MINUTE_US
MAX_SPEED_MPS = 90.0
# Two and a half turns is past any cable's twist limit, and short of the usual sentinels.
MAX_NACELLE_DEG = 900.0
