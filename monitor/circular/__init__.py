"""Circular statistics for streams."""
