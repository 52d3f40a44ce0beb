"""The engine over history: one job for each site, here or on a cluster."""
