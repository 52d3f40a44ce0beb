"""A replay's results as data frames, of whichever library the caller has."""

import io
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any, TypeAlias

import msgspec
import numpy as np

from monitor.engine.records import IncidentRecord, by_onset, lasts_into, moment
from monitor.engine.samples import Table
from monitor.engine.times import to_us
from monitor.engine.views import TurbineStatus, worst_first
from monitor.replay.hindsight.site import Hindsight
from monitor.replay.runner import Replay
from monitor.replay.tables import CORRECTED_COLUMNS

# An array of objects holds text or None, and a list holds nested JSON.
Columns: TypeAlias = dict[str, Any]
_TIMES = ("started_at", "resolved_at", "updated_at", "last_sample")
_UTC = "datetime64[us]"
_ARRAY_TYPES: dict[object, type] = {bool: bool, int: int, float: float, float | None: float}


def incident_columns(replay: Replay) -> Columns:
    every = (one for site in replay.sites for one in site.incidents())
    incidents = by_onset(one for one in every if lasts_into(one, replay.plan.period.since_us))
    return _struct_columns(IncidentRecord, incidents, nested=("stages", "notes", "ack", "measured"))


def turbine_columns(replay: Replay) -> Columns:
    statuses = worst_first(one for site in replay.sites for one in site.ending.statuses)
    return _struct_columns(
        TurbineStatus, statuses, nested=("neighbours", "cannot_judge", "incidents")
    )


def offset_columns(hindsight: Hindsight) -> Iterator[Columns]:
    for turbine, steps in zip(hindsight.turbines, hindsight.offsets, strict=True):
        yield {
            "site": _repeated(hindsight.name, len(steps.deg)),
            "turbine": _repeated(turbine, len(steps.deg)),
            "time": steps.time_us.astype(_UTC),
            "offset_deg": steps.deg,
        }


def corrected_columns(hindsight: Hindsight) -> Iterator[Columns]:
    for some in hindsight.corrected():
        values = (
            _repeated(hindsight.name, len(some.turbine)),
            np.array(hindsight.turbines, object)[some.turbine],
            some.time_us.view(_UTC),
            some.speed_mps,
            some.direction_deg,
            some.correction_deg,
            some.reason == 0,
            np.array(some.reasons, object)[some.reason],
            *some.further,
        )
        yield dict(zip(CORRECTED_COLUMNS, values, strict=True))


def joined(parts: list[Columns]) -> Columns:
    """Empties the parts, so that only one column at a time exists twice."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def maker_for(inputs: Sequence[object]) -> Callable[[Columns], Any]:
    """By the first frame among the inputs, or else by what is installed. With neither, a dict."""
    makers = {"pandas": _pandas, "polars": _polars}
    given = [kind.__module__.partition(".")[0] for one in inputs for kind in type(one).__mro__]
    library = next(filter(makers.__contains__, given), None) or next(filter(find_spec, makers), "")
    return makers.get(library, dict)


def _pandas(columns: Columns) -> Any:
    import pandas as pd

    frame = pd.DataFrame(columns, copy=False)
    for name in frame.select_dtypes("datetime"):
        frame[name] = frame[name].dt.tz_localize("UTC")
    return frame


def _polars(columns: Columns) -> Any:
    import polars as pl

    def series(name: str, values: Any) -> pl.Series:
        if isinstance(values, list):
            # Evidence differs by kind, and only the JSON reader gathers every row's fields.
            text = io.BytesIO(msgspec.json.encode([{name: value} for value in values]))
            return pl.read_json(text, infer_schema_length=None)[name] if values else pl.Series(name)
        if values.dtype == object:
            return pl.Series(name, values.tolist(), pl.String)
        return pl.Series(name, values, nan_to_null=True)

    frame = pl.DataFrame([series(name, values) for name, values in columns.items()])
    return frame.with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))


def _repeated(text: str, count: int) -> Table:
    return np.array([text], object).repeat(count)


def _struct_columns(
    kind: type[msgspec.Struct], rows: Sequence[msgspec.Struct], nested: Sequence[str]
) -> Columns:
    columns: Columns = {}
    for field in msgspec.structs.fields(kind):
        values = [getattr(row, field.name) for row in rows]
        if field.name in nested:
            columns[field.name] = msgspec.json.decode(msgspec.json.encode(values))
        elif field.name in _TIMES:
            columns[field.name] = np.array([one and to_us(moment(one)) for one in values], _UTC)
        else:
            columns[field.name] = np.array(values, _ARRAY_TYPES.get(field.type, object))
    return columns
