"""The demo: a broker, the monitor and a real wind farm in one process."""
