"""The excerpt through real Mosquitto, vanewatch, Prometheus and Alertmanager."""

import json
import os
import re
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from monitor.data import EXCERPT, EXCERPT_SITE
from tests.broker import wait_until
from tests.forked import COMMAND
from tests.programs import free_port, require
from tests.stack import servers
from tests.stack.servers import get
from tests.stack.shipped import CONFIGS, DASHBOARDS, ROOT, load_dashboard, queries

pytestmark = pytest.mark.interop
FAULTY = "R80790"
LABEL_VALUES = re.compile(r"label_values\((.+), (\w+)\)")
# What Grafana would put in.
VARIABLES = {
    "${site:doublequote}": f'"{EXCERPT_SITE}"',
    "${turbine:doublequote}": f'"{FAULTY}"',
    "$site": ".+",
    "$instance": ".+",
    "$__rate_interval": "1m",
    "$__range": "1h",
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    monitor = f"127.0.0.1:{free_port()}"
    # Six weeks are too few to find north from wakes.
    (folder / "layout.csv").write_text("turbine,x,y,true_north\nR80711,0,0,true\n")
    with ExitStack() as started:
        broker = started.enter_context(servers.mosquitto(folder))
        webhook_url, notifications = started.enter_context(servers.webhook())
        alertmanager = started.enter_context(servers.alertmanager(folder, webhook_url))
        prometheus = started.enter_context(servers.prometheus(folder, monitor, alertmanager))
        environment = os.environ | {
            "VANEWATCH_CONFIG": str(CONFIGS / "vanewatch.toml"),
            "VANEWATCH_BROKER__URL": broker.url,
            "VANEWATCH_SERVICE__STATE": str(folder / "state"),
            "VANEWATCH_DETECTION__LAYOUT": str(folder / "layout.csv"),
            "VANEWATCH_SERVICE__LISTEN": monitor,
        }
        command = [*COMMAND, "run"]
        ready_url = f"http://{monitor}/readyz"
        started.enter_context(servers.running(command, ready_url, folder / "run.log", environment))
        stack = SimpleNamespace(
            monitor=monitor,
            prometheus=prometheus,
            alertmanager=alertmanager,
            notifications=notifications,
            started_s=time.time(),
        )
        wait_until(lambda: series(stack, "vanewatch_samples_total"), "the first scrape")
        changes = {"/demo": str(EXCERPT.parent), "mqtt://mosquitto:1883": broker.url, "2400": "0"}
        subprocess.run(COMMAND + servers.compose_command("feed", changes), check=True)
        yield stack


def series(stack, query):
    url = f"http://{stack.prometheus}/api/v1/query_range"
    reply = get(url, query=query, start=stack.started_s, end=time.time(), step=1)
    return json.loads(reply)["data"]["result"]


def test_the_real_fault_reaches_the_webhook_with_a_working_runbook_link(stack):
    def offset_alerts():
        alerts = [alert for message in stack.notifications for alert in message["alerts"]]
        return [alert for alert in alerts if alert["labels"]["alertname"] == "VaneOffset"]

    alerts = wait_until(offset_alerts, "an offset at the webhook")
    assert {alert["labels"]["turbine"] for alert in alerts} == {FAULTY}
    assert {"site": EXCERPT_SITE} in [message["groupLabels"] for message in stack.notifications]
    annotations = alerts[0]["annotations"]
    assert re.search(rf"{FAULTY} .* is offset by \+\d+ degrees", annotations["summary"])
    assert "### VaneOffset" in get(annotations["runbook_url"])


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_dashboard_query_has_data(stack, name):
    board = load_dashboard(name)
    wanted = queries(board)
    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = LABEL_VALUES.fullmatch(variable["query"]).groups()
            # Only a count that has the label is left.
            wanted.append((variable["label"], f"count by ({label}) ({selector}) unless vector(1)"))
    for title, query in wanted:
        for variable, value in VARIABLES.items():
            query = query.replace(variable, value)

        def has_numbers(query=query):
            return any(v != "NaN" for one in series(stack, query) for _, v in one["values"])

        wait_until(has_numbers, f"data in {title}: {query}", timeout_s=90)


def test_metrics_follow_the_conventions_and_are_all_documented(stack):
    wait_until(lambda: series(stack, "vanewatch_broker_dropped_messages_total"), "the $SYS count")
    text = get(f"http://{stack.monitor}/metrics")
    subprocess.run([require("promtool"), "check", "metrics"], input=text.encode(), check=True)
    names = re.findall(r"^# TYPE (\w+)", text, re.MULTILINE)
    assert all(name.startswith("vanewatch_") for name in names)
    manual = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    short = [name.removeprefix("vanewatch_") for name in names if "_process_" not in name]
    assert [name for name in short if f"`{name}`" not in manual] == []


def test_a_silent_site_and_work_in_hand_inhibit_their_own_alerts_only(stack):
    url = f"http://{stack.alertmanager}/api/v2/alerts"
    alerts = [
        {"labels": {"alertname": "SiteSilent", "site": "moor", "turbine": "_site"}},
        {"labels": {"alertname": "TurbineSilent", "site": "moor", "turbine": "T1"}},
        {"labels": {"alertname": "TurbineSilent", "site": "coast", "turbine": "T1"}},
        *(
            {"labels": {"alertname": name, "site": "coast", "turbine": "T2", "kind": kind}}
            for name, kind in [
                ("IncidentInHand", "offset"),
                ("VaneOffset", "offset"),
                ("VaneStuck", "stuck"),
            ]
        ),
    ]
    urlopen(Request(url, json.dumps(alerts).encode(), {"Content-Type": "application/json"})).close()

    def states():
        found = json.loads(get(url, filter='site=~"moor|coast"'))
        return {
            (one["labels"]["site"], one["labels"]["alertname"]): (
                one["receivers"][0]["name"] if one["status"]["state"] == "active" else "suppressed"
            )
            for one in found
        }

    expected = {
        ("moor", "SiteSilent"): "operators",
        ("moor", "TurbineSilent"): "suppressed",
        ("coast", "TurbineSilent"): "operators",
        ("coast", "IncidentInHand"): "nobody",
        ("coast", "VaneOffset"): "suppressed",
        ("coast", "VaneStuck"): "operators",
    }
    wait_until(lambda: states() == expected, "the inhibition", timeout_s=60)


def test_a_backlog_survives_a_restart_of_the_broker(tmp_path):
    heard = []
    client = Client(CallbackAPIVersion.VERSION2, "absent", clean_session=False)
    client.on_message = lambda _client, _data, message: heard.append(int(message.payload))
    client.on_subscribe = lambda client, *_: client.disconnect()
    with servers.mosquitto(tmp_path) as broker:
        client.connect("127.0.0.1", broker.port)
        client.subscribe("scada/#", qos=1)
        client.loop_forever()
        broker.publish(("scada/moor/T1", str(number)) for number in range(5000))
        broker.stop()
        broker.start()
        client.reconnect()
        client.loop_start()
        try:
            wait_until(lambda: len(heard) >= 5000, "the backlog", timeout_s=60)
        finally:
            client.disconnect()
            client.loop_stop()
    assert heard == list(range(5000))
