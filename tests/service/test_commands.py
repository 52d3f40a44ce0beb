"""`vanewatch accept` and `vanewatch retire`, through a real Mosquitto."""

import json

from tests.broker import wait_until
from tests.farm import make_farm
from tests.service.plant import catch_up, faulty_plant, messages
from tests.service.running import Running, vanewatch

ACCEPT = "vanewatch/control/hill/T02/accept"


def open_incidents(monitor):
    return [(one["turbine"], it["kind"]) for one in monitor.status() for it in one["incidents"]]


def test_accept_closes_the_offset_for_good_and_reports_each_outcome(tmp_path, broker):
    heard = broker.listen("vanewatch/alerts/hill/T02/#")
    with Running(tmp_path, broker) as monitor:
        broker.publish(messages(faulty_plant()))
        catch_up(broker)
        done = vanewatch("accept", "hill", "T02", "--broker", broker.url)
        assert (done.returncode, "now its normal" in done.stdout) == (0, True)
        wait_until(lambda: json.loads(heard[-1].payload)["state"] == "resolved")
        for site, turbine, cause in [
            ("hill", "T02", "no open offset"),
            ("hill", "T99", "no turbine 'T99'"),
            ("dale", "T02", "no site 'dale'"),
        ]:
            refused = vanewatch("accept", site, turbine, "--broker", broker.url)
            assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr
        monitor.kill()
        monitor.start()
        assert open_incidents(monitor) == []


def test_a_retained_or_repeated_command_does_not_accept_a_later_fault(tmp_path, broker):
    farm = make_farm(turbines=5, days=18)
    farm.direction_deg[farm.at(8) :, 1] += 60
    farm.direction_deg[farm.at(15) :, 1] += 70
    stream = messages(farm.samples())
    replies = broker.listen("vanewatch/replies/hill/T02")
    with Running(tmp_path, broker) as monitor:
        broker.publish(stream[: 5 * farm.at(11)])
        broker.publish([(ACCEPT, {"id": "first"})], retain=True)
        broker.publish(stream[5 * farm.at(11) :])
        catch_up(broker)
        monitor.kill()
        monitor.start()
        broker.publish([(ACCEPT, {"id": "first"})])
        broker.publish([(ACCEPT, b"")], retain=True)
        broker.publish([(ACCEPT, b"yes"), ("vanewatch/control/hill/T02/reboot", {"id": "2"})])
        catch_up(broker)
        assert open_incidents(monitor) == [("T02", "offset")]
        assert monitor.metric("vanewatch_rejected_total", reason="bad_command") == 3
    assert len(replies) >= 2
    assert {json.loads(one.payload)["outcome"] for one in replies} == {"done"}


def test_retire_forgets_the_turbine_everywhere(tmp_path, broker):
    states = broker.listen("vanewatch/state/hill/T02")
    with Running(tmp_path, broker) as monitor:
        broker.publish(messages(faulty_plant()))
        catch_up(broker)
        assert vanewatch("retire", "hill", "T02", "--broker", broker.url).returncode == 0
        wait_until(lambda: states[-1].payload == b"")
        assert sorted(one["turbine"] for one in monitor.status()) == ["T01", "T03", "T04", "T05"]
        assert "T02" not in monitor.get("/metrics")[1]


def test_without_a_monitor_or_a_broker_accept_fails_and_says_why(broker):
    unanswered = vanewatch("accept", "hill", "T02", "--broker", broker.url, "--wait", "0.2")
    assert (unanswered.returncode, "no monitor answered" in unanswered.stderr) == (1, True)
    broker.stop()
    unreached = vanewatch("accept", "hill", "T02", "--broker", broker.url)
    assert (unreached.returncode, "cannot reach the broker" in unreached.stderr) == (1, True)
