"""Bytes to text, in the encodings that editors and spreadsheets save."""

import charset_normalizer

ENCODINGS = "UTF-8, UTF-16 or Windows-1252"


def decode_text(raw: bytes) -> str | None:
    """The text without its byte order mark, or None if it is in none of the ENCODINGS."""
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match)
