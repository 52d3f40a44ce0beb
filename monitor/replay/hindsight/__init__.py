"""Corrects a site's directions, knowing its whole record. See docs/replay.md.

`rows` reads the samples, and `mask` says which of them the incidents spoil. The rest become each
turbine's `series` of ten-minute slots. `neighbours` finds the groups that share their wind, `levels`
each member's offset from its group, in `pieces`, and `north` the group's own error. `site` joins all.
"""
