"""Corrects a site's directions, knowing its whole record. See docs/replay.md.

`rows` reads the samples, and `mask` says which of them the incidents spoil. The rest become each
turbine's `series` of ten-minute slots. `neighbours` finds the groups that share their wind.
`levels` finds each member's offset from its group, with `first_guess`, `pieces` and `dating`, and
`north` the group's own error, from its `sources`. `site` joins them all.
"""
