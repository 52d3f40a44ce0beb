"""vanewatch: a streaming wind-direction monitor for wind farms."""
