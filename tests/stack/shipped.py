"""The stack's shipped files."""

import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
DASHBOARDS = ["fleet", "service", "turbine"]


def load_yaml(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def load_dashboard(name):
    return json.loads((CONFIGS / f"grafana/dashboards/{name}.json").read_text(encoding="utf-8"))


def alert_rules():
    groups = load_yaml(CONFIGS / "prometheus/rules.yml")["groups"]
    return [rule for group in groups for rule in group["rules"] if "alert" in rule]


def queries(board):
    """(title, PromQL) of every panel and annotation."""
    found = [(one["name"], one["expr"]) for one in board.get("annotations", {}).get("list", [])]
    for panel in board["panels"]:
        found += [(panel["title"], target["expr"]) for target in panel["targets"]]
    return found
