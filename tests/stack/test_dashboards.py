import itertools
import re

import pytest

from tests.stack.grafana_schema import problems
from tests.stack.shipped import DASHBOARDS, load_dashboard, queries

WRAPS = re.compile(r"(direction|residual|median|offset|north_error)_degrees")


@pytest.mark.parametrize("name", DASHBOARDS)
def test_dashboard_fits_grafanas_schema(name):
    assert problems(load_dashboard(name)) == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda panel: panel.update(type="windrose"),
        lambda panel: panel.update(titel="Direction"),
        lambda panel: panel["gridPos"].update(w="24"),
        lambda panel: panel["targets"][0].update(format="pie"),
        lambda panel: panel["options"]["legend"].update(placement="middle"),
        lambda panel: panel["fieldConfig"]["defaults"]["custom"].update(drawStyle="dots"),
        lambda panel: panel["fieldConfig"]["overrides"][0]["properties"][0].update(id="colour"),
    ],
)
def test_the_schema_check_finds_mistakes(spoil):
    board = load_dashboard("turbine")
    spoil(next(panel for panel in board["panels"] if panel["title"] == "Direction"))
    assert problems(board)


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_do_not_overlap(name):
    boxes = [panel["gridPos"] for panel in load_dashboard(name)["panels"]]
    cells = [
        cell
        for box in boxes
        for cell in itertools.product(
            range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"])
        )
    ]
    assert len(cells) == len(set(cells))
    assert max(column for column, _ in cells) == 23


@pytest.mark.parametrize("name", ["fleet", "turbine"])
def test_angles_are_never_joined_by_lines_or_averaged(name):
    board = load_dashboard(name)
    plots = [
        panel
        for panel in board["panels"]
        if panel["type"] == "timeseries" and any(WRAPS.search(t["expr"]) for t in panel["targets"])
    ]
    assert plots
    for panel in plots:
        assert panel["fieldConfig"]["defaults"]["custom"]["drawStyle"] == "points"
        assert panel["options"]["legend"]["calcs"] == []
    for _, query in queries(board):
        assert not (WRAPS.search(query) and re.search("avg|sum|quantile|rate", query))
