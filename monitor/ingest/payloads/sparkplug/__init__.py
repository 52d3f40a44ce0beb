"""Sparkplug B, read as a listener that is no host application."""
