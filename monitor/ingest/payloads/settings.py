"""How MQTT messages are read: the `[[sources]]` tables."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, defstruct, field

from monitor.ingest.payloads import patterns
from monitor.ingest.vocabulary.names import DEFAULT_SITE, check_names
from monitor.ingest.vocabulary.numbers import MISSING_CODES, QUANTITIES, check_scale
from monitor.ingest.vocabulary.times import NS_PER_COUNT, parse_zone
from monitor.ingest.vocabulary.units import AngleUnit, PowerUnit, SpeedUnit, TemperatureUnit

# In place of a path: there is no such field, whatever the payload's names suggest.
NONE = "none"
# The monitor publishes here, and so never reads samples here.
OWN_TOPICS = "vanewatch/"
SPARKPLUG_NAMESPACE = "spBv1.0"
TIME_FORMATS = ("auto", *NS_PER_COUNT)


if TYPE_CHECKING:

    class _Inputs(Struct, frozen=True):
        def __getattr__(self, key: str) -> str | None: ...

else:
    _Inputs = defstruct(
        "_Inputs",
        [(key, str | None, None) for key in QUANTITIES],
        frozen=True,
        kw_only=True,
        forbid_unknown_fields=True,
    )


class Quantities(_Inputs, frozen=True, kw_only=True):
    """Where each input is, by its `Input.key`. The angles that are named decide the signal."""

    def __post_init__(self) -> None:
        if len(set(self.named.values())) < len(self.named):
            raise ValueError("two measurements have the same name")

    @property
    def named(self) -> dict[str, str]:
        return {key: name for key in QUANTITIES if (name := getattr(self, key)) and name != NONE}


class Fields(Quantities, frozen=True, kw_only=True):
    """Paths into a JSON payload, with a dot between levels."""

    # The array that holds a batch.
    items: str | None = None
    time: str | None = None
    site: str | None = None
    turbine: str | None = None
    quality: str | None = None
    # For items that hold one tag each.
    tag: str | None = None
    value: str | None = None


class Tags(Quantities, frozen=True, kw_only=True):
    """Names of the tags, where each measurement travels by itself."""

    pattern: str = "{tag}"


class SourceSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    topic: str = "scada/{site}/{turbine}"
    format: Literal["json", "influx", "opcua"] = "json"
    # Names for messages whose topic, tag and fields give none.
    site: str = DEFAULT_SITE
    turbine: str | None = None
    # Paths and the values that they must have. Other items are passed over.
    only: dict[str, str | int | bool] = field(default_factory=dict)
    fields: Fields = Fields()
    tags: Tags | None = None
    speed_unit: SpeedUnit = "m/s"
    direction_unit: AngleUnit = "degrees"
    power_unit: PowerUnit = "kW"
    temperature_unit: TemperatureUnit = "C"
    # By input, what to multiply a number by to have it in its unit.
    scale: dict[str, float] = field(default_factory=dict)
    # One of TIME_FORMATS, or a strptime pattern.
    time_format: str = "auto"
    timezone: str = "UTC"
    missing_values: tuple[float | str, ...] = MISSING_CODES
    good_quality: tuple[bool | int | str, ...] = (True, 192, "good")
    max_retained_age_s: Annotated[float, Meta(ge=0, le=1e10)] = 3600.0
    # How far apart in time the tags of one sample may be.
    max_age_s: Annotated[float, Meta(ge=0.001, le=86_400)] = 60.0
    # "on_change": a tag keeps its value until it is sent again. Unset: so for Sparkplug only.
    reporting: Literal["periodic", "on_change"] | None = None
    # Lets the monitor write rebirth requests to Sparkplug edge nodes.
    request_rebirth: bool = False

    def __post_init__(self) -> None:
        patterns.topic_filter(self.topic)
        if self.topic.startswith(OWN_TOPICS):
            raise ValueError(f"topic must not be under {OWN_TOPICS}, where the monitor publishes")
        parse_zone(self.timezone)
        _check_time_format(self.time_format)
        check_scale(self.scale)
        if self.fields.speed == NONE:
            raise ValueError("every sample needs a speed, so fields.speed cannot be none")
        check_names(self.site, self.turbine)
        captured = patterns.captures(self.topic)
        if self.is_sparkplug:
            self._check_sparkplug()
        elif self.request_rebirth:
            raise ValueError(f"request_rebirth needs a topic under {SPARKPLUG_NAMESPACE}/")
        if self.tags is not None:
            self._check_tags(self.tags)
            captured += patterns.captures(self.tags.pattern)
        elif self._needs_tags or "tag" in captured:
            raise ValueError(
                "a source of tags needs their names: set tags.speed and tags.direction"
            )
        if not ("turbine" in captured or self.fields.turbine or self.turbine):
            raise ValueError(
                "nothing names the turbine: put {turbine} in topic or tags.pattern, "
                "or set fields.turbine or turbine"
            )

    @property
    def is_sparkplug(self) -> bool:
        return self.topic.startswith(f"{SPARKPLUG_NAMESPACE}/")

    @property
    def followed_topic(self) -> str:
        """For Sparkplug the whole edge node, as its devices share one sequence and one death."""
        if not self.is_sparkplug:
            return self.topic
        levels = [level for level in self.topic.split("/") if level != "#"]
        return "/".join([*levels, "+", "+", "+"][:4]) + "/#"

    @property
    def on_change(self) -> bool:
        return self.reporting == "on_change" if self.reporting else self.is_sparkplug

    @property
    def _needs_tags(self) -> bool:
        fields = self.fields
        return bool(fields.tag or fields.value or self.reporting) or self.format == "opcua"

    def _check_tags(self, tags: Tags) -> None:
        if "speed" not in tags.named or "angle" not in map(QUANTITIES.get, tags.named):
            raise ValueError("set tags.speed, and tags.direction, tags.nacelle or tags.vane")
        if "tag" not in patterns.captures(tags.pattern):
            raise ValueError("tags.pattern must capture {tag}")
        for quantity in self.fields.named:
            raise ValueError(f"fields.{quantity} has no use beside tags; set tags.{quantity}")

    def _check_sparkplug(self) -> None:
        if not re.fullmatch(r"[^/]+/(#|[^/]+/(#|\+/[^/]+(/[^/]+)?))", self.topic):
            raise ValueError(
                f"a Sparkplug topic looks like {SPARKPLUG_NAMESPACE}/GROUP/+/NODE/DEVICE, with + "
                "for the message type, because births and deaths are needed as well as data"
            )
        if self.tags is None:
            raise ValueError("name the Sparkplug metrics: set tags.speed and tags.direction")
        if (
            self.fields != Fields()
            or self.only
            or (self.format, self.time_format) != ("json", "auto")
        ):
            raise ValueError(
                "format, fields, only and time_format have no use in a Sparkplug source"
            )


def _check_time_format(time_format: str) -> None:
    if time_format in TIME_FORMATS:
        return
    example = datetime(2016, 1, 23, 12, tzinfo=UTC)
    try:
        read = datetime.strptime(example.strftime(time_format), time_format)  # noqa: DTZ007
    except (ValueError, re.error):
        read = None
    if read is None or read.date() != example.date():
        raise ValueError(
            f"time_format must be one of {', '.join(TIME_FORMATS)}, "
            'or a pattern with a whole date, such as "%d.%m.%Y %H:%M:%S"'
        )
