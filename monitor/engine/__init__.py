"""The detection engine: samples in, verdicts and alerts out, with no I/O."""
