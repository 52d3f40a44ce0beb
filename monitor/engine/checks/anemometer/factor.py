"""A cup that reads high or low by a factor.

Either witness alone can mislead: the peers through a wake, and the power through a curtailment or
dirty blades. Neither moves both, so a small error counts only if both show it.
"""

import math

import numpy as np

from monitor.circular.core.jit import Floats, compiled
from monitor.engine.checks import ratios
from monitor.engine.checks.ratios import BLOCKS, DAY_BLOCKS, PEERS, POWER, SPARE
from monitor.engine.results import Evidence
from monitor.engine.state.fields import Field, Record
from monitor.engine.statistics import median

# Most blocks of a window must pass a limit, which is a least error or a number of the comparison's
# own σ over a day, whichever is more. Longer windows can tell smaller errors.
_WINDOW_BLOCKS = (DAY_BLOCKS, 3 * DAY_BLOCKS, BLOCKS)
# Of two witnesses the power is the sharper, and the peers need only bear it out.
_BOTH_ERRORS, _BOTH_SIGMAS, _PEERS_SHARE = (0.06, 0.04, 0.03), (5.0, 3.5, 2.5), 0.4
_ALONE_ERRORS, _ALONE_SIGMAS = (0.16, 0.10, 0.08), (6.0, 4.5, 4.0)
_BOTH_SHARE, _ALONE_SHARE = 0.55, 0.85
# Two cups on one height agree far better than any other witness does.
_TWIN_ERRORS = (0.06, 0.04, 0.03)
# A curtailment costs more power the harder it blows, while a factor is the same in any wind.
_STEADY_ERROR = 0.03
_RECOVERY_BLOCKS = DAY_BLOCKS // 2

FIELDS = (
    # The log of the factor, or 0 while there is none; which cup has it; and how it was found.
    Field("cup_error", "f8"),
    Field("wrong_cup", "i8"),
    Field("error_witness", "i8"),
    Field("error_window", "i8"),
    Field("error_since_us", "i8"),
)


@compiled
def _share_beyond(turbine: Record, comparison: int, blocks: int, limit: float) -> float:
    """The share of the last blocks that lie beyond a signed limit. NaN if under half are known."""
    beyond = known = 0
    for back in range(1, blocks + 1):
        ratio = turbine.block_ratios[comparison, (turbine.blocks - back) % BLOCKS]
        known += not math.isnan(ratio)
        beyond += ratio / limit > 1
    return beyond / known if 2 * known >= blocks else math.nan


@compiled
def _passes(turbine: Record, comparison: int, window: int, error: float, sigmas: float) -> float:
    limit = math.copysign(max(abs(error), sigmas * turbine.ratio_scatters[comparison]), error)
    return _share_beyond(turbine, comparison, _WINDOW_BLOCKS[window], limit)


@compiled
def is_suspect(turbine: Record) -> bool:
    """Whether some window passes its limit. If so, notes which one, and by what witness."""
    for comparison in (SPARE, POWER, PEERS):
        recent = turbine.recent_ratios[comparison]
        if abs(recent) < _BOTH_ERRORS[-1] / 2:
            continue
        for window in range(len(_WINDOW_BLOCKS)):
            if _is_beyond(turbine, comparison, window, math.copysign(1.0, recent)):
                turbine.error_witness, turbine.error_window = comparison, window
                return True
    return False


@compiled
def _is_beyond(turbine: Record, comparison: int, window: int, sign: float) -> bool:
    alone_error = _ALONE_ERRORS[window]
    if comparison == SPARE:
        alone_error = _TWIN_ERRORS[window]
    else:
        error, sigmas = sign * _BOTH_ERRORS[window], _BOTH_SIGMAS[window]
        by_power = _passes(turbine, POWER, window, error, sigmas)
        by_peers = _passes(turbine, PEERS, window, 2 * _PEERS_SHARE * error, _PEERS_SHARE * sigmas)
        if not math.isnan(by_power + by_peers):
            return comparison == POWER and by_power > _BOTH_SHARE and by_peers > _BOTH_SHARE
        # Where the other witness is only away for now, it is waited for unless the error is gross.
        if turbine.has_power and (
            comparison == PEERS or turbine.scatter_blocks[PEERS] > BLOCKS / 2
        ):
            alone_error *= 3
        if comparison == POWER and turbine.out_of_wind:
            return False
    share = _passes(turbine, comparison, window, sign * alone_error, _ALONE_SIGMAS[window])
    return share > _ALONE_SHARE


def judge(record: Record, suspect: bool) -> None:
    """Bring `cup_error` and `wrong_cup` up to date with the blocks."""
    table, starts_us = ratios.last_blocks(record)
    if record["cup_error"]:
        _follow(record, table, starts_us)
    elif suspect:
        _convict(record, table, starts_us)


def _convict(record: Record, table: Floats, starts_us: Floats) -> None:
    witness, blocks = int(record["error_witness"]), _WINDOW_BLOCKS[record["error_window"]]
    values = table[witness]
    error = _median(values[-blocks:])
    gains = np.nan_to_num(np.abs(values) - np.abs(values - error))
    first = int(np.argmax(np.cumsum(gains[::-1])[::-1]))
    error, by_peers = _median(values[first:]), _median(table[PEERS, first:])
    if not abs(error) > _BOTH_ERRORS[-1] / 2:
        return
    # A curtailment in a sector with a wake moves both witnesses, but not by the same factor.
    if witness == POWER and abs(by_peers - error) > max(abs(error) / 2, _BOTH_ERRORS[1]):
        return
    alone = witness == POWER and math.isnan(_median(table[PEERS, -blocks:], blocks // 2))
    if alone and error > 0 and _median(np.abs(values[first:] - error)) > _STEADY_ERROR:
        return
    # With no peers to ask, the slower of two cups is blamed, since a worn cup slows down.
    spare = error > 0 if math.isnan(by_peers) else abs(by_peers) < abs(by_peers - error)
    record["wrong_cup"] = witness == SPARE and spare
    record["cup_error"] = -error if record["wrong_cup"] else error
    record["error_since_us"] = starts_us[first]
    ratios.drop_batch(record)


def _follow(record: Record, table: Floats, starts_us: Floats) -> None:
    values = table[record["error_witness"], starts_us >= record["error_since_us"]]
    values = values[~np.isnan(values)] * (-1 if record["wrong_cup"] else 1)
    error = float(record["cup_error"])
    # A small error needs longer to be told from none.
    blocks = _RECOVERY_BLOCKS if abs(error) > _BOTH_ERRORS[0] else 3 * _RECOVERY_BLOCKS
    if len(values) < blocks:
        return
    if abs(median(values[-blocks:])) < min(abs(error) / 3, _BOTH_ERRORS[0]):
        record["cup_error"] = 0.0
        ratios.drop_blocks(record)
    elif abs(lasting := median(values[-3 * DAY_BLOCKS :])) > _BOTH_ERRORS[-1]:
        record["cup_error"] = lasting


def _median(values: Floats, least: int = 1) -> float:
    known = values[~np.isnan(values)]
    return median(known) if len(known) >= least else math.nan


def convicted(record: Record, cup: int) -> tuple[int, Evidence] | None:
    """The onset and the evidence, if this cup is off by a factor."""
    if not record["cup_error"] or record["wrong_cup"] != cup:
        return None
    factor = round(math.exp(record["cup_error"]), 2)
    return int(record["error_since_us"]), {"cause": "factor", "factor": factor}
