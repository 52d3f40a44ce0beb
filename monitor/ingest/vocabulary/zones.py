"""Time zones by name or by offset."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def parse_zone(name: str) -> tzinfo:
    """The zone for "UTC", "Europe/Paris" or "+01:00". ValueError for anything else."""
    try:
        if name.upper() == "UTC":
            return UTC
        if re.fullmatch(r"[+-]\d\d:?\d\d", name):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"timezone {name!r} is not known; give a name such as Europe/Paris, or +01:00"
        ) from None
