"""Tags that travel apart, joined into samples."""
