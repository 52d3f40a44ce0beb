"""Write format-1.json. Run it in a checkout of version 0.1.0: `python PATH/TO/format_1.py FILE`.

Each story is cut in two. The file holds what that version stored at the cut, the messages after the
cut, and the samples that it went on to make of them.
"""

import json
import sys
from pathlib import Path

import msgspec

from tests.payloads.support import START_S, EdgeNode, Listener, Payload, example, source


def as_json(topic, payload):
    return topic, json.dumps(payload).encode()


def periodic():
    def tag(name, value, seconds):
        return as_json(f"farm/T\u00a01/{name}", {"value": value, "timestamp": START_S + seconds})

    before = [tag("wind_speed", 7, 0), tag("power", 500, 0), tag("wind_dir", 101, 600)]
    after = [tag("wind_dir", 100, 0), tag("wind_speed", 8, 600), tag("power", 501, 600)]
    return example("topic-per-tag"), before, after


def on_change():
    def tags(seconds, **values):
        time_ms = (START_S + seconds) * 1000
        items = [{"id": f"F.T.{name}", "v": v, "t": time_ms} for name, v in values.items()]
        return as_json("iotgateway", {"values": items})

    before = [tags(0, WindSpeed=7, WindDir=200, Power=500), tags(60, WindSpeed=8)]
    return example("kepware", reporting="on_change"), before, [tags(120, Power=600)]


def sparkplug(reporting):

    def historical(message):
        payload = Payload.FromString(message[1])
        for metric in payload.metrics:
            metric.is_historical = True
        return message[0], payload.SerializeToString()

    node = EdgeNode()
    before = [
        node.birth(),
        node.device_birth("T01", START_S, WindSpeed=7.0, WindDir=200.0, Power=500),
        historical(node.data("T01", START_S - 900, WindSpeed=4.0, WindDir=90.0, Power=40)),
        historical(node.data("T01", START_S - 880, WindSpeed=5.0)),
    ]
    after = [
        historical(node.data("T01", START_S - 880, WindDir=91.0, Power=41)),
        historical(node.data("T01", START_S - 860, WindDir=92.0)),
        node.data("T01", START_S + 1, WindDir=201.0, Power=-12),
    ]
    return example("sparkplug", reporting=reporting), before, after


def autumn():
    def at(clock_time, speed):
        item = {"time": f"2025-10-26T{clock_time}", "wind_speed": speed, "wind_direction": 5}
        return as_json("scada/hill/T01", item)

    before = [at("02:00", 5), at("02:40", 6), at("02:00", 7)]
    return source("timezone = 'Europe/Paris'"), before, [at("02:10", 8)]


def record(settings, before, after):
    listener = Listener(settings)
    for message in before:
        listener.send(*message)
    stored, made = dict(listener.stored), len(listener.samples)
    for message in after:
        listener.send(*message)
    listener.wait(70)
    assert not listener.rejected, listener.rejected
    return {
        "source": msgspec.to_builtins(settings),
        "stored": {key: blob.hex() for key, blob in stored.items()},
        "after": [(topic, payload.hex()) for topic, payload in after],
        "samples": sorted(list(zip(listener.seconds, listener.values, strict=True))[made:]),
    }


if __name__ == "__main__":
    stories = {"periodic": periodic(), "on change": on_change(), "autumn": autumn()}
    stories |= {f"sparkplug {kind}": sparkplug(kind) for kind in ("on_change", "periodic")}
    lines = [f"{json.dumps(name)}: {json.dumps(record(*story))}" for name, story in stories.items()]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
