"""Settings of the engine: the `[detection]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class DetectionSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # "published" runs both detectors on raw direction, with the papers' cut-offs.
    mode: Literal["neighbours", "published"] = "neighbours"
    # The share of healthy samples that each detector flags.
    alpha: Annotated[float, Meta(ge=0.001, le=0.2)] = 0.01
    # Samples in less wind are counted, but not judged.
    calm_below_mps: Annotated[float, Meta(ge=0, le=15)] = 3.5
    # The smallest lasting offset that opens an incident. The site's own wander adds to it.
    min_offset_deg: Annotated[float, Meta(ge=1, le=90)] = 3.0
    # A table of where the turbines stand, from which true north is found. The drivers read it.
    layout: str | None = None
    # The projection of its x and y, such as "EPSG:32631", or "local" for true east and north.
    layout_crs: str | None = None
    # A turbine that reads further than this from true north gets an incident.
    north_tolerance_deg: Annotated[float, Meta(ge=1, le=180)] = 10.0
    # A vane that reads further than this from the angle of most power gets an incident.
    vane_tolerance_deg: Annotated[float, Meta(ge=1, le=90)] = 5.0
    # A vane angle up to this is deliberate wake steering, and no yaw error. It holds for the
    # turbines that are named, or for all if none is.
    wake_steering_deg: Annotated[float, Meta(ge=0, le=60)] = 0.0
    wake_steering_turbines: tuple[str, ...] = ()
    # The longest that a site waits for one turbine's data before it goes on without it.
    # What comes later is still judged.
    max_wait_s: Annotated[float, Meta(ge=0, le=86_400)] = 3600.0
    # Samples up to this late are kept and judged. It covers a broker's session of 30 days.
    max_late_days: Annotated[float, Meta(ge=0.1, le=60)] = 32.0
    # A turbine is silent after this many of its own periods without usable data,
    silent_after_periods: Annotated[int, Meta(ge=2, le=1_000_000)] = 12
    # and no sooner than this.
    silent_after_s: Annotated[float, Meta(ge=1, le=31_536_000)] = 600.0
    # A turbine without data for this long is forgotten. Zero keeps turbines for ever.
    retire_after_days: Annotated[float, Meta(ge=0, le=36_500)] = 0.0
    max_turbines_per_site: Annotated[int, Meta(ge=1, le=5000)] = 2000
