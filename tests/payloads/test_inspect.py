"""`vanewatch inspect` against a real broker."""

import math
import subprocess
import sys

from tests.broker import wait_until
from tests.payloads.support import EXAMPLES, START_S, EdgeNode

GOOD = {"time": "2026-01-01T00:00:00Z", "wind_speed": 7.1, "wind_direction": 182}


def inspect(broker, messages, *flags):
    command = [
        sys.executable,
        "-m",
        "monitor",
        "inspect",
        "--broker",
        broker.url,
        "--seconds",
        "120",
    ]
    with subprocess.Popen(
        [*command, *map(str, flags)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert "Listening" in process.stderr.readline()
        broker.publish(messages)
        output, errors = process.communicate(timeout=180)
    assert (process.returncode, errors) == (0, "")
    return output


def test_it_shows_how_each_message_is_read_or_why_not(broker):
    payloads = [
        GOOD,
        GOOD | {"wind_direction": 415.2},
        GOOD | {"wind_direction": math.nan},
        {"ws": 7, "[red]wd\x1b": 5},
        b"\x1b[2J",
    ]
    output = inspect(broker, [("scada/hill/T01", payload) for payload in payloads], "--count", 5)
    assert (
        "read: site hill, turbine T01, 2026-01-01T00:00:00Z, speed 7.1 m/s, direction 182°"
    ) in output
    for words in ("out_of_range", "`nacelle`", "missing_value", "`fields.speed`", "[red]wd"):
        assert words in output
    assert "5 messages: 1 usable sample of 1 turbine at 1 site, 4 rejected" in output
    assert "\x1b" not in output


def test_when_nothing_is_usable_it_lists_the_other_topics(broker):
    broker.publish([("plant/T01/dir", "206.4")], retain=True)
    output = inspect(broker, [], "--seconds", 3)
    assert "0 messages" in output
    assert "plant/T01/dir (retained)  206.4" in output


def test_the_table_that_it_prints_reads_the_message(broker, tmp_path):
    messages = [("scada/hill/T01", {"ts": START_S, "met": {"ws": 7.1, "wd": 182}})]
    output = inspect(broker, messages, "--count", 1)
    config = tmp_path / "proposed.toml"
    config.write_text(output[output.index("# This reads") :], encoding="utf-8")
    output = inspect(broker, messages, "--count", 1, "--config", config)
    assert "site hill, turbine T01, 2026-01-01T00:00:00Z, speed 7.1 m/s, direction 182°" in output
    assert "[[sources]]" not in output


def test_it_names_the_tag_that_never_came(broker):
    messages = [("farm/T01/wind_speed", "7"), ("farm/T01/WindDir", "206")]
    output = inspect(broker, messages, "--count", 2, "--config", EXAMPLES / "topic-per-tag.toml")
    assert "1 unpaired: 'T01' has no value of the tag 'wind_dir'" in output
    assert "not for 'WindDir'" in output


def test_it_reads_sparkplug_and_writes_nothing(broker):
    heard = broker.listen("spBv1.0/+/NCMD/#", "end")
    node = EdgeNode()
    messages = [node.birth(), node.device_birth("T01", START_S, WindSpeed=7.0, WindDir=200.0)]
    node.device_birth("T02", START_S, WindSpeed=7.0)  # lost
    messages.append(node.data("T02", START_S, WindSpeed=8.0))
    output = inspect(broker, messages, "--count", 3, "--config", EXAMPLES / "sparkplug.toml")
    assert "speed 7 m/s, direction 200°" in output
    assert "no_birth" in output
    broker.publish([("end", "")])
    assert wait_until(lambda: heard)[0].topic == "end"
