"""How often a check asks for a review, which costs a hundred times what a slot does.

A turbine with no fault and no incident needs none. While the two disagree it is reviewed hourly,
and while they agree, daily, to keep the evidence fresh.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# Whether an incident is open, which the check's `follow_up` sets, and the slot of the last review.
TOLD, _ASKED = 0, 1


def field(name: str) -> Field:
    return Field(name, "i8", shape=2)


@compiled
def is_due(pace: Table, slot: int, faulty: bool) -> bool:
    if not (faulty or pace[TOLD]):
        return False
    if slot - pace[_ASKED] < (DAY_SLOTS if faulty and pace[TOLD] else HOUR_SLOTS):
        return False
    pace[_ASKED] = slot
    return True
