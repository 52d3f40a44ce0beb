"""The excerpt, saved in each form that plants and people use.

Each function writes into a folder and returns the files and the settings that they need.
"""

import csv
import gzip
import math
import random
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import duckdb

from monitor.data import EXCERPT

PARIS = ZoneInfo("Europe/Paris")
FORMS = {}


class Row(NamedTuple):
    time: datetime
    turbine: str
    speed: float
    direction: float
    power: float


@cache
def rows():
    with gzip.open(EXCERPT, "rt") as text:
        return [
            Row(datetime.fromisoformat(time), turbine, *map(float, values[:3]))
            for time, _, turbine, *values in list(csv.reader(text))[1:]
        ]


def form(write):
    FORMS[write.__name__] = write
    return write


def save(path, lines, encoding="utf-8", end="\n"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode(encoding))
    return path


def by_turbine():
    names = sorted({row.turbine for row in rows()})
    return {name: [row for row in rows() if row.turbine == name] for name in names}


def own_lines(some_rows, gap=","):
    yield gap.join(["time", "turbine", "wind_speed", "wind_direction", "power"])
    for row in some_rows:
        yield gap.join([row.time.isoformat(), *map(str, row[1:])])


def wide_lines(header, time_text):
    names = list(by_turbine())
    times = {}
    for row in rows():
        times.setdefault(row.time, {})[row.turbine] = ",".join(map(str, row[2:]))
    yield ",".join(["time", *(header.format(name) for name in names)])
    for time, cells in times.items():
        yield ",".join([time_text(time), *(cells.get(name, ",,") for name in names)])


@form
def own_columns(folder):
    return [save(folder / "farm.csv", own_lines(rows()))], {}


@form
def tabs_in_utf16(folder):
    return [save(folder / "farm.txt", own_lines(rows(), "\t"), "utf-16", "\r\n")], {}


@form
def gzipped_and_sorted_by_turbine(folder):
    path = save(folder / "farm.csv.gz", own_lines(sorted(rows(), key=lambda row: row.turbine)))
    path.write_bytes(gzip.compress(path.read_bytes()))
    return [path], {}


@form
def newest_first(folder):
    return [save(folder / "farm.csv", own_lines(reversed(rows())))], {}


@form
def shuffled_over_three_files(folder):
    mixed = random.Random(1).sample(rows(), len(rows()))
    return [save(folder / f"part{n}.csv", own_lines(mixed[n::3])) for n in range(3)], {}


@form
def parquet(folder):
    [source], _ = own_columns(folder)
    target = folder / "farm [1].parquet"
    with duckdb.connect() as database:
        database.read_csv(str(source)).write_parquet(str(target))
    return [target], {}


@form
def local_offsets(folder):
    lines = ["Wind_turbine_name,Date_time,P_avg,Ws_avg,Va_avg,Ya_avg,Wa_avg"]
    lines += [
        f"{r.turbine},{r.time.astimezone(PARIS).isoformat()},{r.power},{r.speed},"
        f"{r.time.minute / 10 - 3},{float(r.direction) + 3 - r.time.minute / 10},{r.direction}"
        for r in rows()
    ]
    return [save(folder / "farm.csv", lines)], {}


@form
def day_first_file_for_each_turbine(folder):
    header = "Date/Time,LV ActivePower (kW),Wind Speed (m/s),Wind Direction (°)"
    return [
        save(
            folder / f"{name}.csv",
            [header, *(f"{r.time:%d %m %Y %H:%M},{r.power},{r.speed},{r.direction}" for r in own)],
            "utf-8-sig",
        )
        for name, own in by_turbine().items()
    ], {}


@form
def file_for_each_turbine_and_month(folder):
    months = {}
    for r in rows():
        lines = months.setdefault(f"{r.turbine}_{r.time:%Y-%m}.csv", ["timestamp,ws,wd,power"])
        lines.append(f"{r.time.timestamp():.0f},{r.speed},{r.direction},{r.power}")
    return [save(folder / name, lines) for name, lines in months.items()], {}


@form
def greenbyte(folder):
    header = (
        '# Date and time,Wind speed (m/s),"Wind speed, Standard deviation (m/s)",'
        "Wind speed Sensor 1 (m/s),Wind direction (°),Nacelle position (°),"
        '"Wind direction, Maximum (°)",Power (kW),Reactive power (kvar),Rotor speed (RPM)'
    ) + "".join(f",Temperature {n} (°C)" for n in range(290))
    files = []
    for number, (name, own) in enumerate(by_turbine().items()):
        lines = [f"# Turbine: {name}", "# Turbine type: X82", "# Time zone: UTC", "#", header]
        lines += [
            f"{r.time:%Y-%m-%d %H:%M:%S},{r.speed},NaN,1,{r.direction},2,3,{r.power}" + ",NaN" * 292
            for r in own
        ]
        files.append(save(folder / f"Turbine_Data_{number}.csv", lines))
    return files, {}


@form
def campbell_toa5(folder):
    files = []
    for number, (name, own) in enumerate(by_turbine().items()):
        lines = [
            f'"TOA5","{name}","CR1000","1234","CR1000.Std.32","CPU:mast.CR1","5678","Table10"',
            '"TIMESTAMP","RECORD","WS_ms_S_WVT","WindDir_D1_WVT","WindDir_SD1_WVT","Power_Avg"',
            '"TS","RN","meters/second","Deg","Deg","kW"',
            '"","","WVc","WVc","WVc","Avg"',
        ]
        lines += [
            f'"{r.time:%Y-%m-%d %H:%M:%S}",{n},{r.speed},{r.direction},"NAN",{r.power}'
            for n, r in enumerate(own)
        ]
        files.append(save(folder / f"logger{number}.dat", lines, end="\r\n"))
    return files, {}


@form
def wide_with_turbine_first(folder):
    lines = wide_lines("{0}_speed,{0}_dir,{0}_power", datetime.isoformat)
    return [save(folder / "farm.csv", lines)], {}


@form
def wide_as_in_flasc(folder):
    lines = wide_lines("ws_{0},wd_{0},pow_{0}", lambda time: f"{time:%Y-%m-%d %H:%M:%S}")
    return [save(folder / "farm.csv", lines)], {}


@form
def german_spreadsheet(folder):
    lines = ["Windpark Süd;;;;", ";;;;", "Zeit;Anlage;Wind speed (m/s);Wind direction (°);Leistung"]
    for n, r in enumerate(rows()):
        numbers = f"{r.speed};{r.direction};{r.power:,}".translate(str.maketrans(".,", ",."))
        lines.append(f"{r.time.astimezone(PARIS):%d.%m.%Y %H:%M};{r.turbine};{numbers}")
        lines += [";;;;", ""] * (n % 1000 == 0)
    return [save(folder / "farm.csv", lines, "cp1252", "\r\n")], {"timezone": "Europe/Paris"}


@form
def american_spreadsheet(folder):
    lines = ["Date,Time,Unit,Wind Speed [mph],Wind Direction,Power (MW)"]
    lines += [
        f"{r.time.month}/{r.time.day}/{r.time.year},{r.time:%I:%M:%S %p},{r.turbine},"
        f"{r.speed / 0.44704},{r.direction},{r.power / 1000}"
        for r in rows()
    ]
    return [save(folder / "farm.csv", lines)], {}


@form
def spreadsheet_day_numbers_and_radians(folder):
    epoch = datetime(1899, 12, 30, tzinfo=UTC)
    lines = ["time,turbine,wind_speed_kmh,wind_direction_rad,power"]
    lines += [
        f"{(r.time - epoch).total_seconds() / 86_400:.6f},{r.turbine},{r.speed * 3.6},"
        f"{math.radians(r.direction)},{r.power}"
        for r in rows()
    ]
    return [save(folder / "farm.csv", lines)], {}


@form
def numbered_days_with_nacelle_and_vane(folder):
    first = rows()[0].time
    lines = ["TurbID,Day,Tmstamp,Wspd,Wdir,Ndir,Patv"]
    for n, r in enumerate(rows()):
        vane = n % 21 - 10
        nacelle = r.direction - vane + 360 * (n % 2 - 1)
        day = (r.time - first).days + 1
        lines.append(f"{r.turbine},{day},{r.time:%H:%M},{r.speed},{vane},{nacelle:.2f},{r.power}")
    settings = {"first_day": first.date(), "nacelle_column": "Ndir", "vane_column": "Wdir"}
    return [save(folder / "farm.csv", lines)], settings
