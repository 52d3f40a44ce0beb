"""Payloads and files to samples."""
