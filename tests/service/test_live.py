"""`vanewatch run` against real brokers."""

import json

import pytest
from msgspec.structs import replace
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from monitor.data import EXCERPT
from monitor.engine.settings import DetectionSettings
from monitor.engine.times import rfc3339
from monitor.mqtt.client import connected
from tests.broker import EACH_BROKER, EACH_BROKER_AND_PROTOCOL, Mosquitto, wait_until
from tests.farm import make_farm, payload
from tests.service.excerpt import excerpt_messages
from tests.service.plant import (
    catch_up,
    distinct_alerts,
    expected_alerts,
    faulty_plant,
    in_time_order,
    messages,
)
from tests.service.running import Running, vanewatch

GOOD = {"time": "2020-01-01T00:00:00Z", "wind_speed": 7.0, "wind_direction": 180.0}


def alerts_after_catching_up(broker, heard, count):
    catch_up(broker)
    wait_until(lambda: len(distinct_alerts(heard)) >= count, "the alerts")
    return distinct_alerts(heard)


@pytest.fixture(scope="module")
def replayed_excerpt():
    done = vanewatch("replay", EXCERPT, "--json")
    assert done.returncode == 0, done.stderr
    alerts = [json.loads(line) for line in done.stdout.splitlines()]
    assert ("R80790", "offset") in [(alert["turbine"], alert["kind"]) for alert in alerts]
    return alerts


@EACH_BROKER_AND_PROTOCOL
def test_live_and_replay_give_the_same_alerts_on_the_excerpt(
    tmp_path, broker, replayed_excerpt, protocol
):
    heard = broker.listen("vanewatch/alerts/#")
    with Running(tmp_path, broker, config=f'[broker]\nprotocol = "{protocol}"') as monitor:
        assert f"with MQTT {protocol}," in monitor.log
        broker.publish(excerpt_messages())
        # Live, only the clock can show that a whole site is silent.
        expected = [alert for alert in replayed_excerpt if alert["turbine"]]
        assert alerts_after_catching_up(broker, heard, len(expected)) == expected


def test_every_output_topic_and_the_status_command(tmp_path, broker):
    samples = faulty_plant()
    expected = expected_alerts(samples)
    alerts, outliers = broker.listen("vanewatch/alerts/#"), broker.listen("vanewatch/outliers/#")
    presence = broker.listen("vanewatch/status")
    with Running(tmp_path, broker) as monitor:
        broker.publish(messages(samples))
        assert alerts_after_catching_up(broker, alerts, len(expected)) == expected
        assert {one.topic for one in alerts} == {
            "vanewatch/alerts/hill/T02/offset",
            "vanewatch/alerts/hill/T03/stuck",
        }
        assert all(one.qos == 1 for one in alerts)

        flags = [(one.topic, json.loads(one.payload)) for one in list(outliers)]
        assert flags
        for topic, flag in flags:
            assert topic == f"vanewatch/outliers/hill/{flag['turbine']}"
            assert flag["speed_mps"] == round(flag["speed_mps"], 4)
            assert any(
                flag[f"{name}_flag"] and flag[f"{name}_distance_deg"] > flag[f"{name}_cutoff_deg"]
                for name in ("von_mises", "kernel")
            )

        late = broker.listen("vanewatch/state/hill/T02", "vanewatch/state/hill/T03")
        wait_until(lambda: len(late) == 2)
        states = {one.topic[-3:]: json.loads(one.payload)["incidents"] for one in late}
        assert [incident["kind"] for incident in states["T02"]] == ["offset"]
        assert states["T03"] == []

        assert monitor.metric("vanewatch_samples_total") == len(samples)
        while_running = monitor.status()
        assert while_running[0]["turbine"] == "T02"
        assert [one["samples"] for one in while_running] == [len(samples) // 5] * 5
        assert monitor.stop() == 0
        wait_until(lambda: [one.payload for one in presence] == [b"online", b"offline"])

    assert [one["samples"] for one in monitor.status()] == [len(samples) // 5] * 5
    table = vanewatch("status", "--state", monitor.state).stdout
    assert "T02" in table.splitlines()[1]
    # The job tells the cost in a line of its own.
    (alert,) = states["T02"]
    since = alert["started_at"][:16].replace("T", " ")
    assert f"offset: T02 {alert['description']} since {since} UTC." in table


@pytest.mark.parametrize("mode", ["published", "neighbours"])
def test_only_as_published_is_a_turn_of_the_wind_an_outlier(tmp_path, broker, mode):
    farm = make_farm(days=6)
    farm.direction_deg[farm.at(5)] += 170
    # One turbine alone is an outlier in both modes, and shows that the turn has been judged.
    farm.direction_deg[farm.at(5) + 72, 0] += 170
    turn, spike = (rfc3339(int(farm.time_us[farm.at(5) + step, 0])) for step in (0, 72))
    outliers = broker.listen("vanewatch/outliers/#")

    def flagged():
        return {json.loads(one.payload)["time"] for one in list(outliers)}

    with Running(tmp_path, broker, env={"VANEWATCH_DETECTION__MODE": mode}):
        broker.publish(messages(farm.samples()))
        wait_until(lambda: spike in flagged())
    assert (turn in flagged()) == (mode == "published")


def test_a_burst_is_not_dropped_by_an_untuned_mosquitto(tmp_path):
    samples = make_farm(turbines=10, days=7).samples()
    with Mosquitto(tmp_path) as broker, Running(tmp_path, broker) as monitor:
        with monitor.paused():
            broker.publish(messages(samples))
        catch_up(broker)
        assert monitor.samples() == len(samples) > 10_000


def test_bad_messages_are_counted_by_reason_and_harm_no_other(tmp_path, broker):
    def at(minute, **changes):
        return GOOD | {"time": f"2020-01-02T00:{minute:02d}:00Z"} | changes

    bad = {
        "not_json": b"{nope",
        "not_utf8": b'{"time": "\xff"}',
        "wrong_type": at(1, wind_speed=[7]),
        "sentinel": at(2, wind_direction=-9999),
        "out_of_range": at(3, wind_direction=415.2),
        "missing_value": at(4, wind_direction=None),
        "not_finite": json.dumps(at(5, wind_speed=float("inf"))),
        "duplicate": at(0),
        "late": GOOD | {"time": "2019-12-01T00:00:00Z"},
        "future": at(6, time="2999-01-01T00:00:00Z"),
        "too_deep": "[" * 100_000,
        "too_large": bytes(5 * 2**20),
    }
    broker.publish([("scada/hill/T09", {"wind_speed": 7, "wind_direction": 1})], retain=True)
    with Running(tmp_path, broker) as monitor:
        mixed = [at(10), "nonsense", at(11)]
        broker.publish(("scada/hill/T01", one) for one in [at(0), mixed, *bad.values()])
        broker.publish([("scada/hill/_site", GOOD), *[("scada/hill/T01", b"{nope")] * 500])
        catch_up(broker)
        expected = dict.fromkeys([*bad, "old_retained", "bad_name"], 1)
        expected |= {"wrong_type": 2, "not_json": 501}
        counted = {why: monitor.metric("vanewatch_rejected_total", reason=why) for why in expected}
        assert counted == expected
        assert [(one["turbine"], one["samples"]) for one in monitor.status()] == [("T01", 3)]
        assert 1 <= monitor.log.count("rejected as not_json") < 20
        assert "scada/hill/T01" in monitor.log


def test_a_publishers_mqtt_5_properties_do_not_stop_the_stream(tmp_path, broker):
    # paho takes a byte order mark for a malformed packet. The long one has a size of two bytes.
    texts = {"T1": "\ufeffgateway", "T2": "x" * 300}
    with (
        Running(tmp_path, broker) as monitor,
        connected(replace(broker.settings, protocol="5")) as client,
    ):
        for turbine, text in texts.items():
            properties = Properties(PacketTypes.PUBLISH)
            properties.UserProperty = ("origin", text)
            for qos in (1, 0):
                client.publish(f"scada/a/{turbine}-{qos}", json.dumps(GOOD), qos, False, properties)
        monitor.wait_for_samples(4)
        assert {one["turbine"] for one in monitor.status()} == {"T1-0", "T1-1", "T2-0", "T2-1"}
        assert monitor.metric("vanewatch_broker_connections_total") == 1


def test_it_says_so_loudly_when_nothing_is_usable(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        broker.publish([("scada/hill/T01", {"ws": 7.0, "wd": 180.0})])
        monitor.wait_for_log("NO USABLE DATA")
        line = next(line for line in monitor.log.splitlines() if "NO USABLE DATA" in line)
        assert "ERROR" in line
        assert "fields." in line


def test_it_says_so_when_only_the_sites_of_others_send(tmp_path, broker):
    config = '[[sources]]\ntopic = "scada/farm-{site}/{turbine}"'
    with Running(tmp_path, broker, "--site", "hill", config=config) as monitor:
        broker.publish([("scada/farm-dale/T1", GOOD)])
        monitor.wait_for_log("Cause: the site 'dale' is not among service.sites. ")
        assert monitor.samples() == 0


def test_sites_and_turbines_beyond_the_limits_are_refused(tmp_path, broker):
    with Running(tmp_path, broker, config="[service]\nmax_sites = 2\nmax_turbines = 3") as monitor:
        for place in ["a/1", "b/1", "c/1", "a/2", "b/2"]:
            broker.publish([(f"scada/{place}", GOOD)])
            catch_up(broker)
        broker.publish([("scada/a/1", GOOD | {"time": "2020-01-01T00:10:00Z"})])
        catch_up(broker)
        counts = {f"{one['site']}/{one['turbine']}": one["samples"] for one in monitor.status()}
        assert counts == {"a/1": 2, "a/2": 1, "b/1": 1}
        assert monitor.metric("vanewatch_rejected_total", reason="too_many_sites") == 1
        assert monitor.metric("vanewatch_rejected_total", reason="too_many_turbines") == 1


def test_a_site_without_turbines_takes_no_room(tmp_path, broker):
    states = broker.listen("vanewatch/state/a/_site")
    with Running(tmp_path, broker, config="[service]\nmax_sites = 1") as monitor:
        broker.publish([("scada/junk/1", GOOD | {"wind_direction": -9999}), ("scada/a/1", GOOD)])
        assert vanewatch("retire", "a", "1", "--broker", broker.url).returncode == 0
        broker.publish([("scada/b/1", GOOD)])
        catch_up(broker)
        assert [one["site"] for one in monitor.status()] == ["b"]
        assert monitor.metric("vanewatch_rejected_total", reason="too_many_sites") == 0
        wait_until(lambda: states and states[-1].payload == b"")


def test_a_name_stays_in_its_topic_level_and_own_output_is_not_read(tmp_path, broker):
    config = '[[sources]]\ntopic = "#"\nfields = {turbine = "name"}'
    states = broker.listen("vanewatch/state/#")
    with Running(tmp_path, broker, config=config) as monitor:
        broker.publish([("plant", GOOD | {"name": "a/#/+[red]"})])
        wait_until(
            lambda: "vanewatch/state/default/a%2F%23%2F%2B[red]" in [s.topic for s in states]
        )
        catch_up(broker)
        # The sample, and the empty message with which `publish` ends.
        assert monitor.metric("vanewatch_messages_total") == 2
        assert "a/#/+[red]" in vanewatch("status", "--state", monitor.state).stdout


@EACH_BROKER
def test_a_quiet_site_is_one_alert_that_its_data_resolves(tmp_path, broker):
    config = "[detection]\nsilent_after_s = 1\nsilent_after_periods = 2"
    samples = make_farm(days=0.001, period_s=0.5).samples()
    heard = broker.listen("vanewatch/alerts/#")
    with Running(tmp_path, broker, config=config):
        broker.publish([("scada/hill/" + one.turbine, payload(one)) for one in samples[:-4]])
        wait_until(lambda: heard)
        broker.publish(messages(samples[-4:]))
        wait_until(lambda: len(heard) > 1)
    assert {one.topic for one in heard} == {"vanewatch/alerts/hill/_site/silent"}
    assert [json.loads(one.payload)["state"] for one in heard[:2]] == ["firing", "resolved"]


def test_a_state_trained_by_replay_starts_warm(tmp_path, broker):
    samples = faulty_plant()
    history, live = samples[: 5 * 144 * 8], samples[5 * 144 * 8 :]
    rows = [[one.site, one.turbine, *payload(one).values()] for one in history]
    lines = ["site,turbine,time,wind_speed,wind_direction,power"]
    lines += [",".join(map(str, row)) for row in rows]
    (tmp_path / "history.csv").write_text("\n".join(lines))
    trained = vanewatch("replay", tmp_path / "history.csv", "--state", tmp_path / "state")
    assert trained.returncode == 0, trained.stderr
    heard = broker.listen("vanewatch/alerts/#")
    with Running(tmp_path, broker) as monitor:
        broker.publish(messages(live))
        expected = expected_alerts(samples)
        assert alerts_after_catching_up(broker, heard, len(expected)) == expected
        assert monitor.samples() == len(samples)


def test_two_instances_give_the_alerts_of_one(tmp_path, broker):
    samples = in_time_order(faulty_plant("hill"), faulty_plant("dale", seed=1))
    expected = expected_alerts(samples, DetectionSettings())
    heard, presence = broker.listen("vanewatch/alerts/#"), broker.listen("vanewatch/status/#")
    with (
        Running(tmp_path / "a", broker, "--instance", "a", "--site", "hill") as first,
        Running(tmp_path / "b", broker, "--instance", "b", "--site", "dale") as second,
    ):
        broker.publish(messages(samples))
        wait_until(lambda: len(heard) >= len(expected))
        for monitor, site in ((first, "hill"), (second, "dale")):
            monitor.wait_for_samples(len(samples) // 2)
            assert {one["site"] for one in monitor.status()} == {site}
            assert monitor.metric("vanewatch_messages_total") == len(samples) // 2
        assert distinct_alerts(heard) == expected
        assert len(heard) == len(expected)
        assert {one.topic for one in presence} == {"vanewatch/status/a", "vanewatch/status/b"}
        assert vanewatch("accept", "dale", "T02", "--broker", broker.url).returncode == 0


def test_an_instance_leaves_a_stored_site_to_the_one_that_now_lists_it(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        broker.publish([("scada/hill/T1", GOOD), ("scada/dale/T1", GOOD)])
        monitor.wait_for_samples(2)
        assert monitor.stop() == 0
    with Running(tmp_path, broker, "--site", "hill") as monitor:
        assert [one["site"] for one in monitor.status()] == ["hill"]
        assert "dale" not in monitor.get("/metrics")[1]
        refused = vanewatch("retire", "dale", "T1", "--broker", broker.url)
        assert "has no site 'dale'" in refused.stderr


def test_a_shared_subscription_is_refused_with_the_reason(tmp_path, broker):
    config = '[[sources]]\ntopic = "$share/group/scada/{site}/{turbine}"'
    with Running(tmp_path, broker, config=config, wait=False) as monitor:
        assert monitor.process.wait(120) == 1
        assert "shared subscription" in monitor.log


def test_a_second_monitor_on_one_state_is_refused(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        flags = ["--state", monitor.state, "--broker", broker.url, "--listen", "127.0.0.1:0"]
        second = vanewatch("run", *flags)
        assert second.returncode == 1
        assert f"{monitor.state} is in use" in second.stderr
        assert monitor.metric("vanewatch_broker_connections_total") == 1


@EACH_BROKER
def test_a_topic_of_earlier_settings_is_no_longer_received(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        monitor.stop()
        monitor.config.write_text('[[sources]]\ntopic = "plant/{turbine}"')
        monitor.start()
        broker.publish([("scada/hill/T01", GOOD), ("plant/T02", GOOD)])
        catch_up(broker)
        assert monitor.metric("vanewatch_messages_total") == 1


def test_a_narrower_subscription_stands_before_the_wider_one_is_dropped(tmp_path):
    with Mosquitto(tmp_path, "log_type subscribe", "log_type unsubscribe") as broker:
        with Running(tmp_path, broker) as monitor:
            assert monitor.stop() == 0
        with Running(tmp_path, broker, "--site", "hill"):
            catch_up(broker)
    filters = [word for word in broker.log.read_text().split() if word.startswith("scada/")]
    assert filters == ["scada/+/+", "scada/hill/+", "scada/+/+"]
