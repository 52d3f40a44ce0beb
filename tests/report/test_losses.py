"""What a replay did not see stands beside its headline, in the summary and in the report."""

import re

import pytest

from tests.farm import make_farm
from tests.replay.commands import replay, save
from tests.report.fleets import headline, text


@pytest.fixture
def told(tmp_path):
    """Gives the headline, which must be the same in both, and the texts of both."""

    def tell(path):
        summary = replay(path, "--report", tmp_path / "report.html").stdout
        html = (tmp_path / "report.html").read_text("utf-8")
        assert summary.split("\n\n")[1].startswith(headline(html))
        return headline(html), [" ".join(summary.split()), text(html)]

    return tell


def test_a_file_that_is_mostly_unusable(tmp_path, told):
    farm = make_farm(days=20)
    for row in range(7):
        farm.speed_mps[row::10] = -9999
    line, texts = told(save(tmp_path / "farm.csv", farm.samples()))
    assert line.endswith("70% of the rows could not be used")
    assert all("8,064 of 11,520 rows could not be used" in each for each in texts)


def test_exports_that_overlap_have_lost_nothing(tmp_path, told):
    line, _ = told(save(tmp_path / "farm.csv", 2 * make_farm(days=8).samples()))
    assert line == "No incident is open at the end"


def test_a_site_that_ends_early_is_named_and_is_not_ok(tmp_path, told):
    samples = make_farm(days=24).samples() + make_farm(days=8, site="vale").samples()
    line, (summary, report) = told(save(tmp_path / "farm.csv", samples))
    assert line == "No incident is open at the end, but vale ends 16 days early"
    assert "The data of vale ends on 8 Jan 2020, 23:50" in summary
    assert summary.count("not judged (its site's data ends 16 days early)") == 4
    assert "4 Not judged 4 OK" in report


def test_two_hours_of_a_lone_sensor_are_not_ok(tmp_path, told):
    farm = make_farm(turbines=1, days=2 / 24, period_s=60)
    line, (_, report) = told(save(tmp_path / "farm.csv", farm.samples()))
    assert re.fullmatch(r"No incident is open .*, but only \d% of the samples were judged", line)
    assert " OK" not in report


def test_a_farm_that_stood_for_most_of_the_month_is_not_ok(tmp_path, told):
    farm = make_farm(days=31)
    farm.power_kw[farm.at(4) : farm.at(29)] = -5
    line, (_, report) = told(save(tmp_path / "farm.csv", farm.samples()))
    assert re.fullmatch(r"No incident is open .*, but only \d+% of the samples were judged", line)
    assert " OK" not in report


def test_a_turbine_with_no_usable_row_is_named(tmp_path, told):
    farm = make_farm(days=2, turbines=25)
    farm.speed_mps[:, 6] = -9999
    line, texts = told(save(tmp_path / "farm.csv", farm.samples()))
    assert line.endswith("1 turbine had no usable row")
    assert all("No row could be used for hill / T07." in each for each in texts)


def test_with_no_source_of_north_both_say_so_and_how_to_supply_it(tmp_path, told):
    _, texts = told(save(tmp_path / "farm.csv", make_farm(days=8).samples()))
    assert all(re.search(r"True north is unknown\. .{0,300}--layout", each) for each in texts)
