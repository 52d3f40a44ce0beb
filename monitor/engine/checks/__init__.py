"""The checks. Each looks at one turbine and returns a verdict with its evidence."""
