"""Real data with a real fault, through a real broker and `vanewatch run`, in every shape."""

import csv
import gzip
import json
from collections import defaultdict
from datetime import datetime
from itertools import groupby, permutations
from typing import NamedTuple

import pytest

from monitor.data import EXCERPT
from tests.broker import wait_until
from tests.payloads.support import EXAMPLES, START_S, EdgeNode
from tests.service.plant import catch_up
from tests.service.running import Running

FAULTY = "R80790"


class Row(NamedTuple):
    time_s: int
    turbine: str
    speed: float
    direction: float
    power: float


@pytest.fixture(scope="module")
def rows():
    """A week in which the faulty turbine's direction jumps."""
    with gzip.open(EXCERPT, "rt", newline="") as file:
        return [
            Row(
                int(datetime.fromisoformat(row["time"]).timestamp()),
                row["turbine"],
                *(float(row[name]) for name in ("wind_speed", "wind_direction", "power")),
            )
            for row in csv.DictReader(file)
            if "2015-06-03" <= row["time"] < "2015-06-10T12"
        ]


def scans(rows):
    return [list(scan) for _, scan in groupby(rows, key=lambda row: row.time_s)]


def item(row):
    return {
        "time": row.time_s,
        "wind_speed": row.speed,
        "wind_direction": row.direction,
        "power": row.power,
    }


def default(rows):
    return [(f"scada/default/{row.turbine}", item(row)) for row in rows]


def arrays_newest_first(rows):
    batches = defaultdict(list)
    for row in rows:
        batches[row.time_s // 7200, row.turbine].insert(0, item(row))
    return [(f"scada/arrays/{turbine}", batch) for (_, turbine), batch in batches.items()]


def nacelle_plus_vane(rows):
    for row in rows:
        parts = item(row) | {"nacelle_position": row.direction - 355, "vane_angle": -5}
        del parts["wind_direction"]
        yield f"scada/parts/{row.turbine}", parts


def telegraf(rows):
    for scan in scans(rows):
        metrics = [
            {
                "name": "wind",
                "tags": {"turbine": row.turbine},
                "fields": {"dir": row.direction, "speed": row.speed, "power": row.power},
                "timestamp": row.time_s,
            }
            for row in scan
        ]
        yield "telegraf/host", {"metrics": metrics}


def named(row):
    return {"WindSpeed": row.speed, "WindDir": row.direction, "Power": row.power}


def kepware(rows):
    for scan in scans(rows):
        values = [
            {"id": f"kepware.{row.turbine}.{tag}", "v": value, "q": True, "t": row.time_s * 1000}
            for row in scan
            for tag, value in named(row).items()
        ]
        yield "iotgateway", {"timestamp": scan[0].time_s * 1000 + 420, "values": values}


def topic_per_tag(rows):
    for number, row in enumerate(rows):
        tags = [("wind_speed", row.speed), ("wind_dir", row.direction), ("power", row.power)]
        for tag, value in list(permutations(tags))[number % 6]:
            yield f"farm/{row.turbine}/{tag}", {"value": value, "timestamp": row.time_s}


def weewx(rows):
    for row in rows:
        loop = {
            "dateTime": row.time_s,
            "windSpeed_mph": row.speed / 0.44704,
            "windDir": row.direction,
            "power": row.power,
        }
        if not row.speed:
            del loop["windDir"]
        yield f"weather/{row.turbine}/loop", {key: str(value) for key, value in loop.items()}


def sparkplug(rows):
    node, held = EdgeNode("sparkplug"), {}
    yield node.birth()
    for row in rows:
        before, now = held.get(row.turbine), named(row)
        held[row.turbine] = now
        if before is None:
            yield node.device_birth(row.turbine, row.time_s, **now)
        elif changed := {name: value for name, value in now.items() if value != before[name]}:
            yield node.data(row.turbine, row.time_s, **changed)


def shipped(name, *edits):
    text = (EXAMPLES / f"{name}.toml").read_text()
    for old, new in edits:
        text = text.replace(old, new)
    return text


def by_site(messages):
    alerts = defaultdict(list)
    for message in list(messages):
        alert = json.loads(message.payload)
        alerts[alert["site"]].append(
            tuple(alert[key] for key in ("turbine", "kind", "state", "time", "started_at"))
        )
    return alerts


def settle(broker, monitor, samples):
    """Wait for the samples, and then for all the alerts that they gave."""
    monitor.wait_for_samples(samples)
    with broker.marker("vanewatch/control/-/-/accept", "vanewatch/replies/-/-") as sync:
        sync()
    broker.publish([("end", "")])


def alerts_until_the_end(heard):
    wait_until(lambda: heard and heard[-1].topic == "end")
    return by_site(heard[:-1])


def test_every_shape_gives_the_same_incidents(rows, broker, tmp_path):
    config = "\n".join(
        [
            "[[sources]]",
            shipped("telegraf", ('site = "farm"', 'site = "telegraf"')),
            shipped("kepware"),
            shipped("topic-per-tag"),
            shipped("weewx", ('"weather/loop"', '"weather/{turbine}/loop"')),
            shipped("sparkplug"),
        ]
    )
    shapes = [default, arrays_newest_first, nacelle_plus_vane, telegraf, kepware]
    shapes += [topic_per_tag, weewx, sparkplug]
    heard = broker.listen("vanewatch/alerts/#", "end")
    with Running(tmp_path, broker, config=config) as monitor:
        for shape in shapes:
            broker.publish(shape(rows))
        settle(broker, monitor, len(shapes) * len(rows))
        assert monitor.samples() == len(shapes) * len(rows)
        assert "rejected" not in monitor.log
    alerts = alerts_until_the_end(heard)
    assert (FAULTY, "offset", "firing") in [alert[:3] for alert in alerts["default"]]
    assert len(alerts) == len(shapes)
    assert {site: own for site, own in alerts.items() if own != alerts["default"]} == {}


def test_sparkplug_finds_a_vane_that_stopped_reporting_across_a_crash(rows, broker, tmp_path):
    rows = rows[:2000]
    stuck = [
        row._replace(direction=123.0) if row.turbine == FAULTY and number > 1000 else row
        for number, row in enumerate(rows)
    ]
    messages = list(sparkplug(stuck))
    heard = broker.listen("vanewatch/alerts/#", "spBv1.0/+/NCMD/#", "end")
    with Running(tmp_path, broker, config=shipped("sparkplug")) as monitor:
        # The crash comes after the vane's last message, and no birth follows.
        broker.publish(messages[:1011])
        monitor.wait_for_samples(1010)
        monitor.kill()
        monitor.start()
        broker.publish(messages[1011:])
        settle(broker, monitor, len(rows))
    alerts = alerts_until_the_end(heard)
    assert (FAULTY, "stuck", "firing") in [alert[:3] for alert in alerts["sparkplug"]]
    assert not [message for message in heard if "NCMD" in message.topic]


def test_run_hears_the_edge_nodes_own_birth_and_death(broker, tmp_path):
    node = EdgeNode()
    values = {"WindSpeed": 7.0, "WindDir": 200.0, "Power": 500}
    lives = [
        message
        for life in range(2)
        for message in (
            node.birth(bd_seq=life),
            node.device_birth("T01", START_S + 60 * life, **values),
            node.death(bd_seq=life),
        )
    ]
    after_death = node.data("T01", START_S + 120, **values)
    with Running(tmp_path, broker, config=shipped("sparkplug")) as monitor:
        broker.publish([*lives, after_death])
        catch_up(broker)
        assert monitor.samples() == 2
        assert monitor.metric("vanewatch_rejected_total", reason="no_birth") == 1
        assert monitor.metric("vanewatch_rejected_total", reason="sequence_gap") == 0


def test_run_says_which_setting_to_change_and_counts_each_fault_once(rows, broker, tmp_path):
    with Running(tmp_path, broker) as monitor:
        broker.publish([("scada/hill/T01", {"ws": 7, "wd": 200})])
        monitor.wait_for_log("NO USABLE DATA")
        assert "'ws', 'wd'; set the source's `fields.speed`" in monitor.log
        batch = [item(rows[0]), item(rows[4]) | {"wind_direction": -9999}, item(rows[8])]
        broker.publish([("scada/hill/T01", batch)])
        settle(broker, monitor, 2)
        reasons = ("missing_field", "sentinel", "missing_value")
        counts = [monitor.metric("vanewatch_rejected_total", reason=reason) for reason in reasons]
    assert counts == [1, 1, 0]
