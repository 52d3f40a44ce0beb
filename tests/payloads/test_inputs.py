"""Every row of the table of inputs, in every shape of message."""

import math

import pytest

from monitor.engine.inputs import EXTRAS, INPUTS
from monitor.engine.samples import Sample, Signal
from monitor.engine.times import SECOND_US
from monitor.replay.publisher import item_of
from tests.payloads.support import START_S, EdgeNode, Listener, example, source

VALUES = {one.key: 10.0 + index for index, one in enumerate(INPUTS)}
TAGS = {key: key for key in VALUES}
TIME = "2026-01-01T00:00:00Z"


def record(values, time=TIME):
    return {"time": time} | {one.name: values[one.key] for one in INPUTS}


def tags(reporting):
    def shape(values):
        messages = [(f"farm/T/{k}", {"value": v, "timestamp": START_S}) for k, v in values.items()]
        return example("topic-per-tag", tags=TAGS, reporting=reporting), messages

    return shape


def sparkplug(values):
    return example("sparkplug", tags=TAGS), [EdgeNode().device_birth("T", START_S, **values)]


def opcua(values):
    message = {"Messages": [{"DataSetWriterId": "T", "Timestamp": TIME, "Payload": values}]}
    return example("opcua", tags=TAGS), [("opcua/a", message)]


def influx(values):
    fields = ",".join(f"{key}={value}" for key, value in values.items() if value is not None)
    paths = {key: f"fields.{key}" for key in VALUES} | {"turbine": "tags.turbine"}
    line = f"wind,turbine=T {fields} {START_S}".encode()
    return example("influx", fields=paths), [("telegraf/a", line)]


SHAPES = {
    "default": lambda values: (source(), [("scada/hill/T", record(values))]),
    "array": lambda values: (source(), [("scada/hill/T", [record(values, START_S)])]),
    "periodic": tags("periodic"),
    "on change": tags("on_change"),
    "sparkplug": sparkplug,
    "opcua": opcua,
    "influx": influx,
}


def read(shape, values):
    """The values that reach the engine, and the reasons that are counted."""
    settings, messages = SHAPES[shape](values)
    listener = Listener(settings)
    for message in messages:
        listener.send(*message)
    (sample,) = listener.samples + listener.blanks
    assert (sample.time_us, sample.signal) == (START_S * SECOND_US, Signal.DIRECTION)
    numbers = (sample.speed_mps, sample.direction_deg, sample.power_kw, *sample.extras)
    return {
        k: x for k, x in zip(VALUES, numbers, strict=False) if math.isfinite(x)
    }, listener.reasons


@pytest.mark.parametrize("shape", SHAPES)
def test_all_inputs_are_kept(shape):
    assert read(shape, VALUES) == (VALUES, [])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("bad", [None, -9999.0])
def test_a_missing_value_costs_no_other_even_in_the_first_message(shape, bad):
    for key in VALUES:
        kept, reasons = read(shape, VALUES | {key: bad})
        assert kept == {other: value for other, value in VALUES.items() if other != key}
        if bad:
            assert reasons == ["sentinel"] * (key in ("speed", "direction"))


@pytest.mark.parametrize("reporting", ["periodic", "on_change"])
def test_a_vane_that_never_sends_costs_no_other_tag(reporting):
    settings, messages = tags(reporting)({"nacelle": 40, "speed": 7, "power": 500})
    listener = Listener(settings)
    for message in messages:
        listener.send(*message)
    listener.wait(70)
    (blank,) = listener.blanks
    assert (blank.speed_mps, blank.power_kw, blank.extras) == (7, 500, (40,))
    assert listener.reasons == ["unpaired"]


@pytest.mark.parametrize(
    ("settings", "sent", "celsius"),
    [
        ("temperature_unit = 'F'", 14, -10),
        ("temperature_unit = 'K'\nscale.temperature = 0.1", 2731.5, 0),
        ("fields.temperature = 'none'", 14, None),
    ],
)
def test_temperature(settings, sent, celsius):
    listener = Listener(source(settings))
    listener.send("scada/hill/T", record(VALUES | {"temperature": sent}))
    found = listener.samples[0].extras[[one.key for one in EXTRAS].index("temperature")]
    assert math.isnan(found) if celsius is None else found == pytest.approx(celsius)


@pytest.mark.parametrize(
    ("speed", "angle", "signal", "extras"),
    [
        (7.0, 200.0, Signal.DIRECTION, tuple(VALUES[one.key] for one in EXTRAS)),
        (math.nan, math.nan, Signal.DIRECTION, (40.0,)),
        (7.0, 415.0, Signal.NACELLE, (415.0,)),
        (7.0, 415.0, Signal.NACELLE, (415.0, -3.0)),
        (7.0, math.nan, Signal.VANE, (40.0, math.nan, 5.0)),
        (7.0, math.nan, Signal.NONE, ()),
    ],
)
def test_what_publish_sends_is_read_back_the_same(speed, angle, signal, extras):
    sample = Sample("hill", "T", START_S * SECOND_US, speed, angle, 5.0, signal, extras=extras)
    decoded = Listener().send("scada/hill/T", item_of(sample))
    assert (repr(decoded.samples), decoded.rejected) == (repr([sample]), [])
