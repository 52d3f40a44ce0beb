"""The baselines, each with the settings that did best on 2014; see tuning.py."""

from functools import partial

from benchmarks.detection import hoger, streaming
from benchmarks.detection.detector import Detector

BASELINES = [
    Detector("von Mises", partial(streaming.von_mises, window_size=144)),
    Detector("Kernel residual", partial(streaming.kernel_residual, window_size=1008)),
    Detector(
        "HalfSpaceTrees", partial(streaming.half_space_trees, window_size=1008, threshold=0.9937)
    ),
    Detector(
        "Daily median",
        partial(streaming.daily_median, threshold_deg=6.5, level_days=30),
        needs_neighbours=True,
    ),
    # 72 does as well on 2014, but misses one of the two real faults.
    Detector("FLASC", partial(hoger.steps, threshold=144), needs_neighbours=True, hindsight=True),
]
