"""A turbine that points elsewhere than its neighbours: `offset`, `drift` and `speed_bias`.

A turbine's residual is its *normal* (zero), plus its present offset, plus weather. In each slot,
`watch` puts what the offset does not account for into four `windows`, whose limits come from the
weather that they have measured. When one passes its limit, a `review` dates the `step`, and asks
`blame` whether it is this turbine's. If so, the present `offset` moves by that much, and the
windows start again from there. The rest is diagnosis: `drift`, `speed_bias`, `yaw`, and whether
the `normal` itself was the fault.
"""

from monitor.engine.checks.alignment import kinds, review, watch, windows, yaw
from monitor.engine.checks.alignment.levels import Notes, accept
from monitor.engine.checks.check import Check

__all__ = ["CHECK", "Notes", "accept"]

CHECK = Check(
    name="alignment",
    kinds=kinds.KINDS,
    fields=(*watch.FIELDS, *windows.FIELDS, *yaw.FIELDS),
    notes=Notes,
    start=windows.empty,
    observe=watch.observe,
    review=review.review,
    follow_up=review.follow_up,
    accept=accept,
)
