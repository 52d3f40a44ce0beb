import json
import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.errors import UserError
from tests.circular import oracles


@pytest.fixture
def outliers(tmp_path):
    def run(lines, *flags):
        path = tmp_path / "sample.csv"
        path.write_text("\n".join(map(str, lines)) + "\n")
        return CliRunner().invoke(app, ["outliers", str(path), *flags], catch_exceptions=False)

    return run


def veering_wind():
    speeds = np.linspace(3, 12, 80)
    directions = 300 + 12 * speeds + np.resize([-4, 1, 5, -2, 0, 3, -3], 80)
    directions[[9, 49]] += 100
    rows = (f"{s:.2f},{d % 360:.1f}" for s, d in zip(speeds, directions, strict=True))
    return ["wind_speed,wind_direction", *rows]


def test_the_sea_stars(outliers):
    lines = ["wind_direction", *oracles.published_data("sea stars")]
    found = json.loads(outliers(lines, "--json").stdout)
    assert (found["median_deg"], found["cmad_deg"], found["outliers"]) == (2, 15, [13, 14])
    assert found["kappa"] == pytest.approx(6.6376, abs=1e-4)
    assert np.radians(found["cutoff_deg"]) == pytest.approx(1.0756, abs=1e-4)
    text = outliers(lines).stdout
    assert "Outliers: 2 of 22" in text
    assert text.splitlines()[-2].split() == ["13", "147.00", "145.00"]


def test_radians_and_alpha(outliers):
    lines = ["wind_direction", *np.radians(oracles.published_data("Col de la Roa"))]
    flags = ["--direction-unit", "radians", "--alpha", "0.02", "--json"]
    found = json.loads(outliers(lines, *flags).stdout)
    assert np.radians(found["cutoff_deg"]) == pytest.approx(1.3517, abs=2e-4)


def test_skipped_rows_are_told_and_keep_their_numbers(outliers):
    result = outliers(["wind_direction", 10, "NaN", 12, 999, 14, 11, 200], "--json")
    assert json.loads(result.stdout)["outliers"] == [7]
    assert "Skipped" in result.stderr


@pytest.mark.parametrize("method", ["nw", "ll"])
def test_the_kernel_methods_find_what_the_median_misses(outliers, method):
    assert 10 not in json.loads(outliers(veering_wind(), "--json").stdout)["outliers"]
    found = json.loads(outliers(veering_wind(), "--method", method, "--json").stdout)
    assert found["outliers"] == [10, 50]
    assert found["rho"] > 0.9


@pytest.mark.parametrize("method", ["median", "ll"])
def test_a_plot_is_written(outliers, tmp_path, method):
    result = outliers(veering_wind(), "--method", method, "--plot", str(tmp_path / "plot.png"))
    assert "Cut-off" in result.stdout
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("directions", "flags", "cause"),
    [
        ([10, 20, 30], ["--alpha", "5"], "--alpha"),
        ([10, 20, 30], ["--alpha", "nan"], "--alpha"),
        ([10, 20, 30], ["--resolution", "-1"], "--resolution"),
        ([10, 20, 30], ["--method", "nw"], "speed"),
        ([10, 20], [], "at least 3"),
        ([0, 90, 180, 270], [], "no median"),
    ],
)
def test_a_job_that_cannot_be_done_names_the_cause(outliers, directions, flags, cause):
    with pytest.raises(UserError, match=cause):
        outliers(["wind_direction", *directions], *flags)


def test_an_ascii_terminal_gets_escapes_for_what_it_cannot_show(tmp_path):
    (tmp_path / "sample.csv").write_text("direction\n352\n357\n0\n3\n9\n170\n")
    command = [sys.executable, "-m", "monitor", "outliers", tmp_path / "sample.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert result.stdout.startswith(rb"Median 1.50\xb0, CMAD 6.00\xb0")


def test_a_small_sample_in_radians_is_not_taken_for_degrees(outliers):
    lines = ["direction", 6.2, 6.25, 0.05, 0.1, 0.15]
    with pytest.raises(UserError, match="--direction-unit radians"):
        outliers(lines)
    result = json.loads(outliers(lines, "--direction-unit", "radians", "--json").stdout)
    assert result["median_deg"] == pytest.approx(2.865, abs=0.001)
