"""The fleet page, the report, and the plots of the batch methods."""
