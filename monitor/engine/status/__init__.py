"""Builds the read-only views of a site."""
