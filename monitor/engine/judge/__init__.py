"""Walks the slots in time order, runs the checks, and keeps their incidents."""
