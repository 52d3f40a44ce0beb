"""An operator's day, with a real monitor, broker and webhook."""

import json

import pytest

from monitor.history.levels import read_levels
from monitor.storage.folder import reading
from tests.farm import make_farm
from tests.service.plant import catch_up, messages
from tests.service.running import Running, vanewatch
from tests.work.servers import SECRET


@pytest.mark.slow
def test_a_fault_is_told_taken_in_hand_paused_and_repaired(tmp_path, broker, webhook):
    farm = make_farm(turbines=4, days=10)
    farm.direction_deg[farm.at(8) :, 1] += 60
    config = f'[[notify]]\nurl = "{webhook.url}"\ngroup_wait_s = 0'

    def command(*words):
        done = vanewatch(*words, "--broker", broker.url)
        assert done.returncode == 0, done.stderr

    def api(path):
        return json.loads(monitor.get(f"/api/{path}")[1])

    def last_level_deg():
        with reading(monitor.state) as store:
            return sum(read_levels(store, "hill", "T02")["residual_deg"][-1:])

    webhook.status = lambda _: 503
    with Running(tmp_path, broker, config=config) as monitor:
        broker.publish(messages(farm.samples()))
        catch_up(broker)
        monitor.wait_until(lambda: monitor.metric("vanewatch_notification_failing"))
        monitor.wait_until(lambda: last_level_deg() > 50)
        assert SECRET not in monitor.log + monitor.get("/")[1] + monitor.get("/metrics")[1]
        command("ack", "hill", "T02", "--note", "crew on Friday")
        monitor.kill()

        webhook.status = lambda _: 200
        monitor.start()
        monitor.wait_until(lambda: monitor.metric("vanewatch_notifications_sent_total"))
        assert webhook.titles[-1] == "hill/T02: offset, new (critical)"
        assert webhook.taken[-1]["message"].endswith(f"{monitor.url}/?site=hill&turbine=T02")
        assert monitor.metric("vanewatch_incidents_acknowledged", turbine="T02") == 1
        monitor.wait_until(lambda: api("turbines") == monitor.status(), timeout_s=60)

        command("pause", "hill", "--for", "1h")
        assert monitor.metric("vanewatch_incidents_paused", turbine="T02") == 1
        assert monitor.metric("vanewatch_pause_end_timestamp_seconds", turbine="_site")
        printed = vanewatch("status", "--state", monitor.state).stdout
        assert "in hand; paused until" in printed
        assert "crew on Friday" in printed
        broker.publish([("vanewatch/control/hill/_site/pause", {"id": "shorter", "for": "1s"})])
        monitor.wait_until(lambda: "still open" in webhook.titles[-1])

        command("replaced", "hill", "T02")
        monitor.wait_until(lambda: "resolved" in webhook.titles[-1])
        listed = json.loads(vanewatch("incidents", "--state", monitor.state, "--json").stdout)
        assert api("incidents") == api("incidents?site=hill&since=2000-01-01") == listed
        assert [one["resolution"] for one in listed] == ["replaced"]
        assert api("incidents?turbine=T01") == []
        assert {monitor.get(f"/api/incidents?{bad}=x")[0] for bad in ("since", "sight")} == {400}
