import json
import re
import subprocess
from pathlib import Path

import pytest

from monitor.config import load_settings
from monitor.engine.checks.registry import KINDS
from tests.programs import require
from tests.stack.shipped import CONFIGS, ROOT, alert_rules, load_yaml


def run(program, *arguments):
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def services():
    options = ["--file", ROOT / "docker-compose.yml", "--profile", "demo"]
    return json.loads(run("docker-compose", *options, "config", "--format", "json"))["services"]


def test_every_mounted_path_exists(services):
    mounts = [one for service in services.values() for one in service["volumes"]]
    binds = [mount for mount in mounts if mount["type"] == "bind"]
    assert binds
    for mount in binds:
        assert Path(mount["source"]).exists()
        assert mount["read_only"]


def test_the_feeds_file_is_in_its_mount(services):
    [mount] = services["feed"]["volumes"]
    inside = Path(services["feed"]["command"][1]).relative_to(mount["target"])
    assert Path(mount["source"], inside).is_file()


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_notifications_link_to_the_published_page(services):
    [monitor] = [one for one in services.values() if "build" in one and "ports" in one]
    [port] = monitor["ports"]
    url = monitor["environment"]["VANEWATCH_SERVICE__PUBLIC_URL"]
    assert url == f"http://localhost:{port['published']}"


def test_images_are_pinned(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    images += re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []


@pytest.mark.interop
def test_promtool_accepts_the_config_and_the_rules_pass_their_tests():
    run("promtool", "check", "config", CONFIGS / "prometheus/prometheus.yml")
    assert "SUCCESS" in run("promtool", "test", "rules", CONFIGS / "prometheus/rules.test.yml")


def test_every_kind_of_incident_has_a_rule():
    selected = re.findall(r'held{kind="(\w+)"', " ".join(rule["expr"] for rule in alert_rules()))
    assert set(selected) == set(KINDS)


def test_every_alert_is_tested_and_links_to_its_runbook_entry():
    tests = load_yaml(CONFIGS / "prometheus/rules.test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    seen_firing = {check["alertname"] for check in checks if check["exp_alerts"]}
    runbook = (ROOT / "docs/runbook.md").read_text(encoding="utf-8")
    entries = re.findall(r"^### (\w+)$", runbook, re.MULTILINE)
    assert {rule["alert"] for rule in alert_rules()} == seen_firing == set(entries)
    for rule in alert_rules():
        assert rule["annotations"]["runbook_url"].endswith(f"runbook.md#{rule['alert'].lower()}")


def test_the_commented_receivers_are_valid_once_uncommented(tmp_path):
    shipped = (CONFIGS / "alertmanager/alertmanager.yml").read_text()
    config = tmp_path / "alertmanager.yml"
    config.write_text(shipped.replace("\n    # ", "\n    "))
    assert load_yaml(config)["receivers"][-1].keys() == {"name", "webhook_configs", "email_configs"}
    run("amtool", "check-config", config)


def test_links_in_notifications_lead_to_the_published_port(services, monkeypatch):
    monitor = services["vanewatch"]
    environment = {"VANEWATCH_SERVICE__LISTEN": "0.0.0.0:9464"} | monitor["environment"]
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    page_url = load_settings(CONFIGS / "vanewatch.toml").service.page_url()
    assert page_url == f"http://localhost:{monitor['ports'][0]['published']}/"
