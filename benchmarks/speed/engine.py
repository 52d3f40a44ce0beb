"""The whole engine, all checks on, beside river's HalfSpaceTrees and beside a smaller site."""

import math

import numpy as np
from river import anomaly

from benchmarks.detection.records import History, la_haute_borne_history
from benchmarks.speed.row import Row, best_cpu_s
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site, warm_up

_NOW_US = 2**60
# As `run` feeds it when it has time to spare, and as `replay` does.
_TARGETS = (("one sample a call", 0.4), ("in blocks", 0.12))


def measure(quick: bool) -> list[Row]:
    warm_up()
    history = la_haute_borne_history()
    return [*_beside_trees(history, quick), _large_site(history, quick)]


def _beside_trees(history: History, quick: bool) -> list[Row]:
    # Around the real fault of June 2015, so that an open incident is part of the work.
    days = 60 if quick else 180
    block = history.rows(75_500 - 72 * days, 75_500 + 72 * days).block()
    samples = [one for one in block.samples() if not math.isnan(one.speed_mps + one.direction_deg)]

    def in_blocks() -> None:
        Site("farm", DetectionSettings(), history=True).feed_block(block, _NOW_US)

    def one_by_one() -> None:
        site = Site("farm", DetectionSettings())
        for sample in samples:
            site.feed([sample], _NOW_US)

    def trees() -> None:
        models = {name: anomaly.HalfSpaceTrees(seed=0) for name in block.turbines}
        for sample in samples:
            radians = math.radians(sample.direction_deg)
            features = {
                "sin": (math.sin(radians) + 1) / 2,
                "cos": (math.cos(radians) + 1) / 2,
                "speed": sample.speed_mps / 25,
            }
            models[sample.turbine].score_one(features)
            models[sample.turbine].learn_one(features)

    *ours_s, trees_s = best_cpu_s(one_by_one, in_blocks, trees, rounds=3)
    return [
        Row(
            f"Whole engine for each sample, {how}",
            f"{cost_s / len(samples) * 1e6:.1f} µs",
            f"HalfSpaceTrees: {trees_s / len(samples) * 1e6:.1f} µs",
            f"{cost_s / trees_s:.2f} of the cost",
            f"{most} of the cost",
            cost_s <= trees_s * most,
        )
        for (how, most), cost_s in zip(_TARGETS, ours_s, strict=True)
    ]


def _large_site(history: History, quick: bool) -> Row:
    history = history.rows(0, 144 * (8 if quick else 20))

    def block(turbines: int):
        """The four real turbines over and over, each copy with an offset and noise of its own."""
        random, columns = np.random.default_rng(0), np.arange(turbines) % 4
        directions_deg = history.direction_deg[:, columns] + random.uniform(-20, 20, turbines)
        return History(
            [f"T{number:03d}" for number in range(turbines)],
            history.time_us,
            history.speed_mps[:, columns],
            (directions_deg + random.normal(0, 2, directions_deg.shape)) % 360,
            history.power_kw[:, columns],
        ).block()

    large, small = block(200), block(4)
    large_s, small_s = best_cpu_s(
        lambda: Site("farm", DetectionSettings(), history=True).feed_block(large, _NOW_US),
        lambda: [
            Site("farm", DetectionSettings(), history=True).feed_block(small, _NOW_US)
            for _ in range(50)
        ],
        rounds=3,
    )
    return Row(
        "A site of 200 turbines, for each sample",
        f"{large_s / len(large.rows) * 1e6:.1f} µs",
        f"A site of 4: {small_s / len(large.rows) * 1e6:.1f} µs",
        f"{large_s / small_s:.2f} times the cost",
        "at most twice",
        large_s <= 2 * small_s,
    )
