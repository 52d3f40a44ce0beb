"""Benchmarks. Run them from the project root with `python -m benchmarks.NAME`."""
