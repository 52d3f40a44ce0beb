"""Whether the values in the table `parsed` can be what their columns were taken for.

Where they show what a column really is, the choice is corrected, and the file is read again.
Where they only contradict it, the reader stops. A broken sensor must do neither, so every test
looks at all turbines together, and asks for values that vary.
"""

from dataclasses import dataclass, replace

from monitor.engine.inputs import INPUTS
from monitor.engine.limits import MAX_NACELLE_DEG
from monitor.engine.times import DAY_US
from monitor.errors import UserError
from monitor.ingest.files.cells import Measures
from monitor.ingest.files.choice import Choice, Sensors
from monitor.ingest.files.columns import Column, ImplausibleError, flag, quoted
from monitor.ingest.files.database import Database
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.tables import Table
from monitor.ingest.vocabulary.angles import main_angle
from monitor.ingest.vocabulary.columns import USUAL, role_in, unlike_an_input

_FIELDS = {one.key: one.field for one in INPUTS}
_FEWEST_VALUES = 10
_ROWS_LOOKED_AT = 200_000
# No site's median wind, and no turbine's power, comes near these.
_MOST_MEDIAN_MPS = 40
_MOST_KW = 50_000
_MOST_MEDIAN_C = 50
_SPEED_SCALES = {
    1 / 3.6: "--speed-unit km/h",
    0.1: "--scale speed=0.1 if it is in tenths",
    0.01: "--scale speed=0.01 if it is in hundredths",
}


@dataclass(frozen=True)
class _Values:
    """Statistics of one input's values other than 0. Shares run from 0 to 1."""

    count: int
    distinct: int
    span_us: int
    low: float
    median: float
    high: float
    largest: float
    negative: float
    whole: float
    # Within 45° of zero, and anticlockwise of it.
    ahead: float
    left: float

    @property
    def vary(self) -> bool:
        return self.count >= _FEWEST_VALUES and self.distinct >= 4


def _values(database: Database, role: str) -> _Values:
    [(rows,)] = database.sql("SELECT count(*) FROM parsed").fetchall()
    [row] = database.sql(f"""
        SELECT count(*), approx_count_distinct(x), max(time_us) - min(time_us),
            quantile(x, 0.02), quantile(x, 0.5), quantile(x, 0.98),
            max(abs(x)) FILTER (x BETWEEN -180 AND 360), avg((x BETWEEN -360 AND -1)::INT),
            avg((x = round(x))::INT), avg((cos(radians(x)) > 0.707)::INT),
            avg((sin(radians(x)) < 0)::INT)
        FROM (SELECT {_FIELDS[role]} AS x, time_us FROM parsed
            WHERE problem IS NULL AND hash(line) % {rows // _ROWS_LOOKED_AT + 1} = 0)
        WHERE abs(x) < 1e12 AND x <> 0""").fetchall()
    return _Values(*(each or 0 for each in row))


def correct_roles(database: Database, choice: Choice, settings: FileSettings) -> Choice:
    """Tell a vane angle from a direction by its values, unless a flag has said which it is."""
    roles = choice.roles
    if settings.signal or settings.column("direction") or settings.column("vane"):
        return choice
    if "vane" in roles and "direction" not in roles:
        vane = _values(database, "vane")
        # Beside a nacelle, a vane that keeps to one side of it is turned, and no direction.
        is_loose = "nacelle" not in roles or _follows_nacelle(database, "vane")
        if (
            vane.distinct > 3
            and vane.ahead < 0.7
            and vane.negative < 0.02
            and vane.high > 90
            and is_loose
        ):
            return _renamed(choice, "vane", "direction", "runs from 0 to 360")
    if "direction" in roles and "nacelle" in roles and "vane" not in roles:
        direction, nacelle = _values(database, "direction"), _values(database, "nacelle")
        stays_ahead = direction.ahead > 0.7 and 0.15 < direction.left < 0.85 and nacelle.ahead < 0.5
        is_apart = direction.negative > 0.15 or 0.15 < nacelle.left < 0.85
        if direction.vary and stays_ahead and is_apart and not settings.direction_unit:
            return _renamed(choice, "direction", "vane", "stays near 0 wherever the nacelle points")
    return choice


def _follows_nacelle(database: Database, role: str) -> bool:
    [(share,)] = database.sql(f"""
        SELECT avg((cos(radians({_FIELDS[role]} - nacelle_deg)) > 0.707)::INT) FROM parsed
        WHERE abs({_FIELDS[role]} - nacelle_deg) < 1e6""").fetchall()
    return bool(share and share > 0.7)


def _renamed(choice: Choice, old: str, new: str, why: str) -> Choice:
    turbines = {}
    for name, own in choice.turbines.items():
        columns = {new if role == old else role: column for role, column in own.columns.items()}
        turbines[name] = Sensors(columns, main_angle(columns)[1])
    what = "a direction from north" if new == "direction" else "relative to the nacelle"
    note = f"{choice.quoted(old)} {why}, so it is {what} ({flag(old)})"
    return replace(choice, turbines=turbines, notes=[*choice.notes, note])


def correct_units(database: Database, measures: Measures) -> Measures:
    """Watts and kelvins show by their size, where the file states no unit."""
    corrected = dict(measures)
    for role, unit in (("power", "W"), ("power_limit", "W"), ("temperature", "K")):
        own = measures.get(role, {})
        if own and not any(each.is_stated or each.scale != 1 for each in own.values()):
            found = _values(database, role)
            if (
                found.vary and found.median > 0 and found.high > _MOST_KW
                if unit == "W"
                else 200 < found.median < 330
            ):
                corrected[role] = {name: each._replace(unit=unit) for name, each in own.items()}
    return corrected


def check_values(
    database: Database, choice: Choice, measures: Measures, settings: FileSettings
) -> list[str]:
    """Stop where a speed or direction is plainly something else. Returns lesser doubts."""
    if "speed" in measures and "speed" not in settings.scale:
        speed, name = _values(database, "speed"), choice.quoted("speed")
        if speed.vary and speed.median > _MOST_MEDIAN_MPS:
            fitting = [f"{x}, or " for f, x in _SPEED_SCALES.items() if 2 < speed.median * f < 16]
            raise ImplausibleError(
                f"half of {name} is above {speed.median:.0f} m/s, which is no wind speed. Give "
                f"{''.join(fitting)}another --speed-column"
            )
        if speed.vary and speed.negative > 0.2:
            raise ImplausibleError(
                f"{speed.negative:.0%} of {name} is negative, so it is no wind speed; give another "
                "--speed-column"
            )
    if "direction" in choice.roles and "direction" not in settings.scale:
        is_stated = any(each.is_stated for each in measures["direction"].values())
        _check_direction(_values(database, "direction"), choice, is_stated, settings)
    doubts = []
    if "temperature" in choice.roles and _values(database, "temperature").median > _MOST_MEDIAN_C:
        doubts.append(
            f"{choice.quoted('temperature')} is too warm for air in °C; give --temperature-unit F "
            "or another --temperature-column"
        )
    if "vane" in choice.roles:
        vane = _values(database, "vane")
        if vane.vary and vane.ahead < 0.5:
            doubts.append(
                f"{choice.quoted('vane')} is mostly over 45° from the nacelle's axis; if it is "
                "measured from north, name it with --direction-column"
            )
    return doubts


def _check_direction(
    found: _Values, choice: Choice, is_stated: bool, settings: FileSettings
) -> None:
    name, column = choice.quoted("direction"), next(iter(choice.columns("direction").values()))
    if found.count >= 3 and not is_stated and 0 < found.largest <= 6.3 and found.whole < 0.5:
        raise ImplausibleError(
            f"no value of {name} is above 2π, so it may be in radians; "
            "give --direction-unit radians or --direction-unit degrees"
        )
    if found.count >= 20 and found.negative > 0.2:
        own = None if choice.is_wide else column.name
        others = f"Give {flag('vane', own)} if it is relative to the nacelle, or "
        others += f"{flag('nacelle', own)}. "
        raise ImplausibleError(
            f"{found.negative:.0%} of {name} is negative, which a direction from 0 to 360 cannot "
            f"be. {others * choice.is_history}If it runs from -180 to 180, give --direction-unit "
            "signed_degrees"
        )
    if not found.vary:
        return
    if found.median > 360 and found.low < found.high - 30:
        fitting = ["--scale direction=0.1 if it is in tenths of a degree"] * (found.high <= 3600)
        if found.high <= MAX_NACELLE_DEG and choice.is_history:
            fitting.append("--nacelle-column if it counts whole turns")
        advice = ", or ".join([*fitting, "another --direction-column"])
        raise ImplausibleError(f"most of {name} is above 360. Give {advice}")
    is_wide_ranging = found.span_us >= 3 * DAY_US and found.high - found.low > found.largest / 2
    is_counted = found.whole > 0.99 and found.span_us >= DAY_US
    if 0 < found.largest <= 36 and (is_counted or is_wide_ranging) and not settings.direction_unit:
        what, scale = (
            ("16 compass sectors", 22.5) if found.largest <= 16 else ("tens of degrees", 10)
        )
        raise ImplausibleError(
            f"{name} is never above {found.largest:g} in {found.span_us / DAY_US:.1f} days, so its "
            f"scale may be {what}. Give --scale direction={scale}, or --scale direction=1 if it "
            "is in degrees"
        )


def find_turbine_column(
    database: Database, table: Table, choice: Choice, settings: FileSettings
) -> Column | None:
    """Where most times repeat with other values: the column that tells their rows apart."""
    known = choice.keys.get("turbine")
    is_guess = known and role_in("keys", known.name) != ("turbine", USUAL)
    is_settled = settings.turbine or settings.column("turbine") or (known and not is_guess)
    if is_settled or choice.is_wide or table.keys:
        return None
    angle = _FIELDS[choice.turbines[None].parts[0]]
    [(rows, repeated, most, line)] = database.sql(f"""
        SELECT sum(n), sum(n) FILTER (differ), max(n), min(line) FILTER (differ) FROM (
            SELECT count(*) AS n, min({angle}) <> max({angle}) AS differ, max(line) AS line
            FROM parsed WHERE problem IS NULL GROUP BY site, turbine, time_us)""").fetchall()
    if not repeated or repeated <= rows / 2:
        return None

    keys = [
        choice.keys[role].sql for role in ("time", "date", "site", "tag") if role in choice.keys
    ]
    taken = [*choice.keys.values(), *choice.turbines[None].columns.values()]
    sizes = {}
    for column in [c for c in table.columns if c not in taken and _may_name_turbines(c)][:30]:
        [(total, apart, names)] = database.sql(f"""
            SELECT count(*), count(DISTINCT hash({", ".join(keys)}, {column.sql})),
                count(DISTINCT hash({column.sql})) FROM ({table.rows_sql()})""").fetchall()
        # Row numbers and measurements tell rows apart too, but have far more values.
        if apart > 0.9 * total and names <= 2 * most:
            sizes[column] = names
    if len(counts := set(sizes.values())) == 1 and 3 * counts.pop() <= rows and not known:
        return next(iter(sizes))
    choices = " or ".join(flag("turbine", column.name) for column in [*sizes][:3])
    raise repeated_times(f"line {line}", choices or "--turbine-column", table.columns)


def _may_name_turbines(column: Column) -> bool:
    """Rows for the mean, the least and the most are no turbines, and neither are a time's parts."""
    is_clock = role_in("clock", column.name) and column.mostly(str.isdigit)
    return not (column.meaning or is_clock or any(map(unlike_an_input, set(column.examples))))


def repeated_times(where: str, flags: str, columns: list[Column]) -> UserError:
    return ImplausibleError(
        f"most times occur more than once, with different values (see {where}), so the rows are of "
        f"several turbines or sites. Give {flags}; or, if the times were cut to the minute or day, "
        f"save them in full. Its columns are {quoted(columns)}"
    )
