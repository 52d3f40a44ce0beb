"""SQL that turns the text in the table `cells` into numbers in m/s, degrees and kW."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.engine.limits import MAX_NACELLE_DEG
from monitor.errors import UserError
from monitor.ingest.files.columns import ANGLES, Column, Role
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.settings import DecimalMark, FileSettings
from monitor.ingest.vocabulary import units

# Patterns for a unit in a header, in lower case and without spaces.
_SPEED_UNITS = {
    "m/s": r"m/?s(ec)?(\^?[-−]1|⁻¹)?|m.s-1|mps|met(er|re)s?(/|per)s(ec(ond)?)?",
    "km/h": "km/?hr?|kph",
    "mph": "mph|miles?(/|per)h(our)?",
    "knots": "knots?|kts?|kn",
}
_ANGLE_UNITS = {
    "degrees": "[°º˚]n?|deg(ree)?s?(_?(n|north|true))?\\.?|0-360°?|compass",
    "radians": "rad(ian)?s?",
}
_POWER_UNITS = {"W": "w|watts?", "kW": "kw", "MW": "mw"}
_NO_VALUE = ("", "-", "--", "---", "na", "n/a", "#n/a", "null", "none", "calm")


def unit_flag(role: Role) -> str:
    return f"--{'direction' if role in ANGLES else role}-unit"


def stated_unit(
    role: Role, column: Column, turbine: str | None, settings: FileSettings
) -> str | None:
    """The unit that the settings or the header give."""
    given: str | None
    match role:
        case "speed":
            given, patterns = settings.speed_unit, _SPEED_UNITS
        case "power":
            given, patterns = settings.power_unit, _POWER_UNITS
        case "temperature":
            return "°C"
        case _:
            given, patterns = settings.direction_unit, _ANGLE_UNITS
    written = column.unit(turbine)
    if given or not written:
        return given
    for unit, pattern in patterns.items():
        if re.fullmatch(pattern, written.casefold().replace(" ", "")):
            return unit
    raise UserError(
        f"the unit {written!r} of {column.name!r} is not known; give {unit_flag(role)} "
        f"({', '.join(patterns)}), or another --{role}-column"
    )


def default_unit(role: Role) -> str:
    return {"speed": "m/s", "power": "kW"}.get(role, "degrees")


def factor(unit: str) -> float:
    return (units.MPS_PER_UNIT | units.DEG_PER_UNIT | units.KW_PER_UNIT).get(unit, 1.0)


def find_decimal_mark(database: Database, roles: Sequence[Role]) -> DecimalMark:
    """Speeds and angles stay below 1,000, so a mark in them is the decimal one."""

    def count(among: Sequence[Role], pattern: str) -> str:
        tests = [f"regexp_matches({role}, {literal(pattern)})" for role in among]
        return f"count(*) FILTER ({' OR '.join(tests) or 'false'})"

    wind = [role for role in roles if role != "power"]
    power: list[Role] = [role for role in roles if role == "power"]
    unlike_thousands = r"\d[{0}](\d\d?|\d{{4,}})$|\d{{4}}[{0}]|^-?0[{0}]|[.,]\d+[{0}]\d+$"
    for among, pattern in ((wind, r"\d[{0}]\d"), (power, unlike_thousands)):
        counts = f"{count(among, pattern.format('.'))}, {count(among, pattern.format(','))}"
        [(points, commas)] = database.sql(f"SELECT {counts} FROM cells").fetchall()
        if points or commas:
            return "comma" if commas > points else "point"
    if power:
        doubtful = r"SELECT line, power FROM cells WHERE regexp_matches(power, '\d[.,]\d') LIMIT 1"
        for line, text in database.sql(doubtful).fetchall():
            raise UserError(
                f"the mark in {text!r} on line {line} could be for decimals or for thousands; "
                "give --decimal point or --decimal comma"
            )
    return "point"


@dataclass(frozen=True)
class Numbers:
    """How one file writes its numbers."""

    mark: DecimalMark
    missing_values: tuple[float | str, ...]

    def written(self, role: Role) -> str:
        """SQL for the number as written: NaN if the cell has no value, NULL if it is unreadable."""
        text: str = role
        if role == "power":
            thousands = "," if self.mark == "point" else "."
            # Only a mark before exactly three digits groups thousands.
            grouped = rf"\D*[1-9]\d?\d?([{thousands}]\d\d\d)+(\D.*)?"
            is_grouped = f"regexp_full_match({role}, '{grouped}')"
            text = f"if({is_grouped}, replace({role}, '{thousands}', ''), {role})"
            text = rf"regexp_replace({text}, '(\d)[\pZ''\x{{2019}}](\d\d\d)', '\1\2', 'g')"
        text = f"translate({text}, ',−°', '.-')"
        text = rf"regexp_replace({text}, '^\((.*)\)$|^(.*\d)-$', '-\1\2')"
        plain = f"TRY_CAST({role} AS DOUBLE)"
        if self.mark == "comma":
            plain = f"TRY_CAST(replace({role}, ',', '.') AS DOUBLE)"
            plain = "NULL" if role == "power" else plain
        points = " ".join(f"WHEN '{name}' THEN {deg}" for name, deg in units.COMPASS_DEG.items())
        compass = f"CASE upper({role}) {points} END" if role == "direction" else "NULL"
        # coalesce tries the dearer readings only where the cheaper ones fail.
        return f"""coalesce({plain},
            CASE WHEN {role} IS NULL OR lower({role}) IN {_NO_VALUE} THEN 'NaN'::DOUBLE END,
            TRY_CAST({text} AS DOUBLE), {compass})"""

    def is_code(self, role: Role) -> str:
        return is_among(self.missing_values, role, f"{role}_written")


def is_among(choices: tuple[float | str, ...], text: str, number: str) -> str:
    """SQL that compares a cell with some values: as a number if they are one, else as a word."""
    tests = []
    for choice in choices:
        try:
            value = float(choice)
        except ValueError:
            value = math.nan
        is_word = not math.isfinite(value)
        tests.append(
            f"lower({text}) = {literal(str(choice).lower())}"
            if is_word
            else f"{number} = {value!r}"
        )
    return f"coalesce({' OR '.join(tests) or 'false'}, false)"


def angle_sql(roles: Sequence[Role], settings: FileSettings) -> tuple[str, str | None]:
    """SQL for the angle to watch, and for whether its parts rule the row out.

    What is wrapped here is checked first: wrapping would make any code a plausible angle.
    """
    angles = [role for role in roles if role in ANGLES]
    if len(angles) == 2:
        total = "nacelle_value + vane_value"
        outside = f"abs(nacelle_value) > {MAX_NACELLE_DEG} OR vane_value NOT BETWEEN -180 AND 360"
        return f"fmod(fmod({total}, 360), 360)", f"({outside}) AND NOT isnan({total})"
    angle = f"{angles[0]}_value"
    if angles == ["direction"] and settings.direction_unit == "signed_degrees":
        angle = f"if({angle} >= -180 AND {angle} < 0, {angle} + 360, {angle})"
    return angle, None


def check_looks_like_degrees(database: Database, column: Column, unit_is_stated: bool) -> None:
    """Stop where the directions in the table `parsed` are plainly something else."""
    [(count, negative, largest, fractional)] = database.sql("""
        SELECT count(*), count(*) FILTER (angle_deg < -1), max(abs(angle_deg)),
            count(*) FILTER (angle_deg <> round(angle_deg))
        FROM parsed WHERE problem IS NULL AND angle_deg BETWEEN -180 AND 360 AND angle_deg <> 0
        """).fetchall()
    if count >= 3 and not unit_is_stated and largest <= 6.3 and fractional > count / 2:
        raise UserError(
            f"no value of {column.name!r} is above 2π, so it may be in radians; "
            "give --direction-unit radians or --direction-unit degrees"
        )
    if count >= 20 and negative > count / 5:
        raise UserError(
            f"{negative / count:.0%} of {column.name!r} is negative, which a direction from 0 to "
            "360 cannot be. Name it with --vane-column if it is relative to the nacelle, or with "
            "--nacelle-column. If it runs from -180 to 180, give --direction-unit signed_degrees"
        )
