"""A plain mean across north is one incident of the site, which names the turbines that show it."""

from collections.abc import Iterator

import numpy as np

from monitor.engine.checks.verdicts import BAD, GOOD, Finding, Kind, Seen, Sign, Verdicts
from monitor.engine.memory import Memory
from monitor.engine.tables import anywhere
from monitor.engine.times import DAY_SLOTS, SLOT_US, slot_at

KINDS = (
    Kind(
        "averaging",
        noun="the averaging across north",
        describe=lambda _facts, _site: "has had wrong directions whenever the wind is near north",
        advise=lambda _facts, _site: (
            "check how the SCADA or logger averages directions: it needs a vector mean, "
            "not a plain mean of degrees"
        ),
        hold_slots=DAY_SLOTS,
        has_changed=lambda told, found: int(found["sensors"]) >= 2 * int(told["sensors"]),
    ),
)


def suspects(seen: Seen) -> bool:
    return anywhere(seen.features.averaging["proved_since"], seen.features.averaging["blamed"])


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts | Sign]:
    averaging = seen.features.averaging
    since = averaging["proved_since"]
    proved = since.any(axis=1)

    def finding(row: int, _column: int) -> Finding:
        columns = since[row].nonzero()[0]
        names = tuple(seen.names[column] for column in columns)
        return Finding("averaging", int(since[row, columns].min()) * SLOT_US, turbines=names)

    passed_slots = slot_at(seen.block.moments["passed_us"])
    yield Verdicts("averaging", np.where(proved, BAD, GOOD), finding, passed_slots)
    if (blamed := averaging["blamed"]).any():
        yield Sign("averaging", blamed, since * blamed)
        yield Sign("missed_north", averaging["blamed_for_step"])
