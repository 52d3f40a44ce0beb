"""The fleet page, the report and plots."""
