"""The detection benchmark: faults added to real data, and false alarms on healthy data."""
