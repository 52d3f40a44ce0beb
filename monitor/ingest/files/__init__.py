"""History files to samples. `monitor.ingest.files.history.read_history` is the way in."""
