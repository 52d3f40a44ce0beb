import numpy as np
import pytest

from monitor.errors import UserError
from monitor.report.plot import Fit, check_plot_path, plot_outliers

DIRECTIONS_DEG = np.array([350.0, 355, 0, 5, 10, 170])
FLAGGED = DIRECTIONS_DEG == 170
ROWS = np.array([1, 2, 3, 5, 6, 7])
SPEEDS_MPS = np.arange(6.0)


def draw(folder, curve_deg):
    fit = Fit(SPEEDS_MPS, np.linspace(0, 5, len(curve_deg)), np.array(curve_deg, float), "Fit")
    return plot_outliers(folder / "a.png", DIRECTIONS_DEG, FLAGGED, ROWS, title="a", fit=fit)


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_extension_picks_the_format(tmp_path, name, start):
    plot_outliers(tmp_path / name, DIRECTIONS_DEG, FLAGGED, ROWS, title="a", median_deg=2.5)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("title", [r"$\nonsense{$ <b>.csv", "风向.csv"])
def test_any_file_name_can_be_the_title(tmp_path, title):
    plot_outliers(tmp_path / "a.png", DIRECTIONS_DEG, FLAGGED, ROWS, title=title)
    assert (tmp_path / "a.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("name", "cause"), [("a.docx", ".png"), ("a", ".png"), ("none/a.png", "does not exist")]
)
def test_a_bad_path_is_named(tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        check_plot_path(tmp_path / name)


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "a.png").mkdir()
    with pytest.raises(UserError, match="Cannot write"):
        plot_outliers(tmp_path / "a.png", DIRECTIONS_DEG, FLAGGED, ROWS, title="a")


def test_flagged_points_carry_their_row_numbers_in_both_plots(tmp_path):
    circle, fit = draw(tmp_path, [0, 1]).axes
    assert [label.get_text() for label in (*circle.texts, *fit.texts)] == ["row 7", "row 7"]
    assert fit.collections[1].get_offsets().tolist() == [[5, 170]]


@pytest.mark.parametrize(("curve_deg", "cuts"), [([357, 359, 1, 3], 0), ([177, 179, 181, 183], 1)])
def test_the_fit_never_jumps_across_the_plot(tmp_path, curve_deg, cuts):
    figure = draw(tmp_path, curve_deg)
    heights = figure.axes[1].lines[0].get_ydata()
    assert np.nanmax(np.abs(np.diff(heights))) == 2
    assert np.isnan(heights).sum() == cuts


def test_a_large_sample_makes_a_small_vector_file(tmp_path):
    random = np.random.default_rng(1)
    directions_deg, speeds_mps = random.uniform(0, 360, 50_000), random.uniform(0, 20, 50_000)
    fit = Fit(speeds_mps, np.arange(20.0), np.zeros(20), "Fit")
    path, rows = tmp_path / "a.svg", np.arange(50_000) + 1
    plot_outliers(path, directions_deg, rows % 20 == 0, rows, title="a", fit=fit)
    assert path.stat().st_size < 2_500_000
