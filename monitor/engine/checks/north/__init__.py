"""True north, from the wakes of the farm and from a reference. See docs/north.md."""
