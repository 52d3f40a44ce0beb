"""The CSV tables that a replay writes."""

from collections.abc import Iterable

import numpy as np

from monitor.engine.results import Judgement, OffsetStep, Output
from monitor.engine.times import SECOND_US, rfc3339

_MEASURES = (
    "speed_mps",
    "direction_deg",
    "residual_deg",
    "von_mises_distance_deg",
    "von_mises_cutoff_deg",
    "kernel_distance_deg",
    "kernel_cutoff_deg",
)
_VERDICTS = ("judgement", "von_mises_flag", "kernel_flag")
FLAGS_HEADER = ",".join(["site", "turbine", "time", *_VERDICTS, *_MEASURES]).encode() + b"\n"
OFFSETS_HEADER = b"site,turbine,time,offset_deg\n"


def text_cell(text: str) -> str:
    """A name as one cell, which a spreadsheet will not take for a formula.

    >>> print(text_cell("=1+1"), text_cell("North, old"), text_cell("T1"))
    '=1+1 "North, old" T1
    """
    # A spreadsheet set to semicolons starts a new cell at each, quotes or not.
    parts = text.split(";")
    text = ";".join(f"'{p}" if p.lstrip(' "').startswith(tuple("=+-@")) else p for p in parts)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"') else text


def flag_rows(site: str, output: Output) -> bytes:
    """Each scored sample's verdicts. What is not known is an empty cell."""
    scores = output.scores
    names = [f"{text_cell(site)},{text_cell(turbine)}" for turbine in output.turbines]
    judgements = [judgement.name.lower() for judgement in Judgement]
    times = scores["time_us"].astype("datetime64[us]")
    stamps = np.where(
        scores["time_us"] % SECOND_US,
        np.datetime_as_string(times, "us", "UTC"),
        np.datetime_as_string(times, "s", "UTC"),
    )
    measures = ",".join(["%.2f"] * len(_MEASURES))
    rows = zip(
        stamps.tolist(),
        scores[["turbine", *_VERDICTS]].tolist(),
        scores[list(_MEASURES)].tolist(),
        strict=True,
    )
    return "".join(
        f"{names[turbine]},{stamp},{judgements[judgement]},{von_mises:d},{kernel:d},"
        f"{(measures % values).replace('nan', '')}\n"
        for stamp, (turbine, judgement, von_mises, kernel), values in rows
    ).encode()


def offset_rows(site: str, steps: Iterable[OffsetStep]) -> bytes:
    """The steps that no later step has replaced, by turbine and time."""
    standing: dict[str, list[OffsetStep]] = {}
    for step in steps:
        own = standing.setdefault(step.turbine, [])
        while own and own[-1].time_us >= step.time_us:
            own.pop()
        own.append(step)
    return "".join(
        f"{text_cell(site)},{text_cell(turbine)},{rfc3339(step.time_us)},{step.offset_deg:z.1f}\n"
        for turbine in sorted(standing)
        for step in standing[turbine]
    ).encode()
