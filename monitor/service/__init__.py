"""The live monitor: broker, store, metrics and HTTP."""
