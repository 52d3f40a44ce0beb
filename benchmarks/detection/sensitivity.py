"""Move each parameter of the direction model by a fifth.

`python -m benchmarks.detection.sensitivity` prints a Markdown table, and exits 1 if any move misses
a target by much. The features of La Haute Borne's healthy period are found once. Only the direction
model and its checks run on them, and the trials of one cut share its 30 healthy days.
"""

import argparse
import copy
import functools
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from benchmarks.detection.chain_faults import us
from benchmarks.detection.records import healthy
from benchmarks.detection.table import Table, percent
from monitor.engine.checks import offset, speed_bias
from monitor.engine.checks.registry import KINDS
from monitor.engine.checks.verdicts import Seen
from monitor.engine.incidents.holds import Incidents
from monitor.engine.memory import Memory
from monitor.engine.model import direction, frame, normal, parameters, relearning, speed_curve
from monitor.engine.model.parameters import Proof, Weather
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.tracker import Habits
from monitor.engine.model.vane import Vane
from monitor.engine.results import Alert
from monitor.engine.settings import DetectionSettings
from monitor.engine.surroundings import Surroundings
from monitor.engine.times import SLOT_US
from tests.engine.arrays import block_of, new_judge

_TRAINING_DAYS = 30
# The least and the most size, the operating hours allowed, and the share that is the target.
_STEPS = ((45, 180, 2, 0.95), (20, 20, 8, 0.95), (10, 10, 48, 0.9), (6, 6, 72, 0.9))
# The targets of healthy incidents and of blame, and what counts as missing any target by much.
_MOST_INCIDENTS, _MOST_BLAMED, _SLACK_INCIDENTS, _SLACK_SHARE = 5, 0.04, 2, 0.1


class Move(NamedTuple):
    name: str
    factor: float


@functools.cache
def _days() -> list[Seen]:
    history, days = healthy(), []
    grid = history.block().rows.reshape(history.speed_mps.shape)
    for seen in new_judge(history.turbines).follow(block_of(grid)):
        features = seen.features._replace(neighbours=seen.features.neighbours.copy())
        days.append(seen._replace(features=features))
    return days


class _Run:
    def __init__(self, move: Move) -> None:
        self.surroundings, self.memory = Surroundings("farm", DetectionSettings()), Memory()
        self.incidents = Incidents("farm", KINDS)
        for name in healthy().turbines:
            self.memory.add(name)
        for kind in (Habits, Weather, Proof):
            if move.name in kind.dtype.names:
                parameters.of(self.surroundings, kind)[move.name] *= move.factor

    def fork(self) -> "_Run":
        twin = copy.copy(self)
        twin.memory, twin.incidents = self.memory.copy(), Incidents("farm", KINDS)
        twin.incidents.open = copy.deepcopy(self.incidents.open)
        return twin

    def follow(self, day: Seen, turns_deg: np.ndarray | float = 0.0) -> None:
        memory, block, trust = self.memory, day.block, day.features.trust.copy()
        trust["direction_deg"] += turns_deg
        features = day.features._replace(trust=trust)
        relearning.review(memory)
        frame.review(memory, int(block.moments["slot"][0]), False)
        pointing = direction.follow(memory, self.surroundings, block, features)
        vanes = Vane.table(*pointing.shape)
        standing = normal.follow(
            memory, self.surroundings, block, features, pointing, vanes, day.model.north
        )
        memory.turbines(Pointing)[:] = pointing[-1]
        light = speed_curve.follow(memory, features, pointing)
        model = day.model._replace(pointing=pointing, standing=standing, light=light, vane=vanes)
        seen = day._replace(features=features, model=model)
        said = [*offset.check(seen, memory), *speed_bias.check(seen, memory)]
        self.incidents.follow(memory.names, block.moments["now_us"], said)

    def told(self, from_us: int = 0) -> list[Alert]:
        """The incidents that fired since then, and the further steps since then."""
        return [
            alert
            for _, alert in self.incidents.drafts
            if us(alert.time) >= from_us
            and (alert.state == "firing" or _is_step_since(alert, from_us or 2**62))
        ]


def _is_step_since(alert: Alert, from_us: int) -> bool:
    stage = alert.evidence.get("stage_started_at") if alert.evidence.get("offset_deg") else None
    return alert.state == "updated" and stage is not None and us(stage) >= from_us - 18 * SLOT_US


def _trial(
    trained: _Run, days: list[Seen], step: tuple, random: np.random.Generator
) -> tuple[bool, bool]:
    """Whether the step was told in time, and whether another turbine was blamed by then."""
    least_deg, most_deg, hours, _ = step
    column, run = int(random.integers(len(healthy().turbines))), trained.fork()
    times_us = np.concatenate([day.block.moments["now_us"] for day in days])
    operating_us = times_us[
        healthy().operating[np.searchsorted(healthy().time_us, times_us), column]
    ]
    onset_us, deadline_us = operating_us[random.integers(100) + np.array([0, 6 * hours - 1])]
    turns_deg = np.eye(len(healthy().turbines))[column] * random.uniform(least_deg, most_deg)
    turns_deg *= random.choice([-1, 1])
    for day in days:
        if day.block.moments["now_us"][0] <= deadline_us:
            run.follow(day, np.outer(day.block.moments["now_us"] >= onset_us, turns_deg))
    told = {one.turbine for one in run.told(onset_us) if us(one.time) <= deadline_us}
    name = healthy().turbines[column]
    return name in told, bool(told - {name})


def figures(cuts: int, move: Move) -> tuple[int, np.ndarray, float]:
    """The healthy incidents, the share of each step that is caught, and that of wrong blame."""
    days, whole, random, outcomes = _days(), _Run(move), np.random.default_rng(0), []
    for day in days:
        whole.follow(day)
    for first in np.linspace(2 * _TRAINING_DAYS, len(days) - _TRAINING_DAYS, cuts).astype(int):
        trained = _Run(move)
        for day in days[first - _TRAINING_DAYS : first]:
            trained.follow(day)
        after = days[first : first + _TRAINING_DAYS]
        outcomes += [[_trial(trained, after, step, random) for step in _STEPS] for _ in range(3)]
    caught, blamed = np.moveaxis(np.array(outcomes), -1, 0)
    return len(whole.told()), caught.mean(axis=0), float(blamed.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=24, help="each has three trials of each step")
    names = (*Habits.dtype.names, *Weather.dtype.names, *Proof.dtype.names)
    moves = [Move("", 1), *(Move(name, factor) for name in names for factor in (0.8, 1.2))]
    table, targets = Table(), np.array([step[-1] for step in _STEPS])
    steps = [f"{'-'.join(map(str, sorted({*step[:2]})))}° in {step[2]} h" for step in _STEPS]
    table.head("Parameter", ["Healthy incidents", *steps, "Another is blamed"])
    _days()
    with ProcessPoolExecutor() as pool:
        results = pool.map(functools.partial(figures, parser.parse_args().cuts), moves)
        for move, (incidents, caught, blamed) in zip(moves, results, strict=True):
            met = incidents <= _MOST_INCIDENTS + _SLACK_INCIDENTS
            met &= blamed <= 2 * _MOST_BLAMED and (caught >= targets - _SLACK_SHARE).all()
            cells = [str(incidents), *map(percent, caught), percent(blamed)]
            name = f"`{move.name}` × {move.factor}" if move.name else "The defaults"
            table.row(name, "", cells, bool(met))
    if table.missed:
        sys.exit(f"\nMissed by much: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()
