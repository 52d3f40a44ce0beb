"""Bytes to text, in the encodings that editors and spreadsheets save."""

import charset_normalizer

ENCODINGS = "UTF-8, UTF-16 or Windows-1252"
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}


def find_encoding(raw: bytes) -> str | None:
    """The codec for these bytes, which drops any byte order mark. None if none fits."""
    matches = charset_normalizer.from_bytes(
        raw, cp_isolation=list(_CODECS), threshold=1.0, preemptive_behaviour=False
    )
    # Nearly any bytes are valid Windows-1252, and the library may rank that above valid UTF-8.
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _CODECS.items() if name in fitting), None)
