"""Properties of the engine as a whole: cuts, snapshots, rotation and names."""

import functools
import itertools

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.engine.features import averaging
from monitor.engine.features.averaging import Averaging
from monitor.engine.samples import Sample, Signal
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US
from tests.engine.running import new_site, run, story
from tests.farm import NOW_US, START_US, make_farm


def troubled_farm():
    farm = make_farm(8, days=9, seed=7)
    random = np.random.default_rng(0)
    farm.direction_deg[farm.at(4) : farm.at(7), 0] += 70
    farm.direction_deg[farm.at(5) : farm.at(6), 1] = 12
    farm.direction_deg[farm.at(6) :, 2] += random.normal(0, 30, 3 * 144)
    farm.direction_deg[farm.at(5) :, 4] += 11
    farm.sent[farm.at(3) : farm.at(3.5), 3] = False
    return farm


@functools.cache
def unbroken():
    site, output = run(troubled_farm())
    assert len(output.alerts) >= 8
    return troubled_farm().samples(), output, site.status()


@settings(max_examples=10)
@given(st.lists(st.integers(0, 10_000), min_size=1, max_size=6))
def test_restoring_at_any_cut_gives_the_same_results(cuts):
    samples, expected, statuses = unbroken()
    site, alerts, scores = new_site(), [], []
    edges = [0, *sorted(cuts), len(samples)]
    for start, end in itertools.pairwise(edges):
        output = site.feed(samples[start:end], NOW_US)
        alerts += output.alerts
        scores.append(output.scores)
        site, reset = Site.restore(site.snapshot(), DetectionSettings(), all_scores=True)
        assert reset == []
    assert alerts == expected.alerts
    assert site.status() == statuses
    for column in expected.scores.dtype.names:
        np.testing.assert_array_equal(np.concatenate(scores)[column], expected.scores[column])


def test_one_sample_a_call_gives_the_same_alerts():
    samples, expected, _ = unbroken()
    site = new_site()
    assert [a for sample in samples for a in site.feed([sample], NOW_US).alerts] == expected.alerts


@functools.cache
def turned(turn_deg):
    """Without the search for plain means, which is about north and so depends on where that is."""
    farm = troubled_farm()
    farm.direction_deg += turn_deg
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            averaging, "follow", lambda _, block, _wind: Averaging.table(*block.slots.shape)
        )
        return run(farm)[1]


@settings(max_examples=10)
@given(st.floats(0, 360))
def test_turning_all_inputs_changes_no_verdict(turn_deg):
    output, expected = turned(turn_deg), turned(0)
    assert len(expected.alerts) >= 8
    assert [alert.id for alert in output.alerts] == [alert.id for alert in expected.alerts]
    assert [alert.time for alert in output.alerts] == [alert.time for alert in expected.alerts]
    np.testing.assert_allclose(
        output.scores["residual_deg"], expected.scores["residual_deg"], atol=0.01
    )
    # Rounding may tip a sample that lies on its cut-off.
    assert (output.scores["von_mises_flag"] != expected.scores["von_mises_flag"]).sum() <= 2


def test_names_do_not_matter():
    farm = troubled_farm()
    farm.turbines.reverse()
    renamed = dict(zip(farm.turbines, reversed(farm.turbines), strict=True))
    told = [(renamed[turbine], kind, state) for turbine, kind, state in story(run(farm)[1].alerts)]
    assert sorted(told) == sorted(story(unbroken()[1].alerts))


def test_memory_does_not_depend_on_the_rate():
    sites = [run(make_farm(days=0.2, period_s=period))[0] for period in (600, 0.5)]
    sizes = [len(site.snapshot_in_parts()[0]) for site in sites]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.001)


def test_a_new_alpha_resets_the_detectors_and_nothing_else():
    site = run(troubled_farm())[0]
    restored, reset = Site.restore(site.snapshot(), DetectionSettings(alpha=0.05))
    assert "detection.alpha" in reset[0]
    assert restored.status() == site.status()
    assert Site.restore(site.snapshot(), DetectionSettings(calm_below_mps=3))[1] == []


@pytest.mark.parametrize("damage", ["cut", "flipped", "newer", "empty"])
def test_a_damaged_snapshot_is_refused(damage):
    blob = bytearray(run(make_farm(days=1))[0].snapshot())
    if damage == "flipped":
        blob[len(blob) // 2] ^= 1
    elif damage == "newer":
        blob[0] += 1
    else:
        del blob[-100 if damage == "cut" else 0 :]
    with pytest.raises(ValueError, match="the site's state"):
        Site.restore(bytes(blob), DetectionSettings())


wild_samples = st.builds(
    Sample,
    st.just("hill"),
    st.sampled_from("abcd"),
    st.integers(0, 250_000_000_000_000_000) | st.integers(START_US, START_US + 9 * DAY_US),
    st.floats() | st.floats(0, 30),
    st.floats() | st.floats(0, 360),
    st.floats(),
    st.sampled_from(Signal),
    st.booleans(),
    st.lists(st.floats(), max_size=5).map(tuple),
)


@given(st.lists(st.tuples(st.integers(0, 2000), wild_samples), max_size=40))
def test_any_samples_are_counted_once_and_leave_the_site_whole(insertions):
    farm = make_farm(days=3.5)
    farm.turbines = list("abcd")
    samples = farm.samples()
    for position, sample in insertions:
        samples.insert(position, sample)
    site = new_site()
    output = site.feed(samples, NOW_US)
    assert output.accepted + len(output.refused) == len(samples)
    assert sum(status.samples for status in site.status()) == output.accepted
    assert len(output.scores) + len(site.finish().scores) == output.accepted
    assert b"null" not in msgspec.json.encode([alert.evidence for alert in output.alerts])
    assert len(site.readings()) == 4
    assert len(site.detail("a").recent)


def test_optional_inputs_take_room_only_once_they_are_sent():
    site, samples = new_site(), make_farm(days=1).samples()
    site.feed(samples[:-4], NOW_US)
    plain = len(site.snapshot())
    site.feed([msgspec.structs.replace(one, extras=(5.0,) * 5) for one in samples[-4:]], NOW_US)
    restored, _ = Site.restore(site.snapshot(), DetectionSettings(max_late_days=8))
    assert plain < 0.9 * len(site.snapshot())
    assert len(restored.snapshot()) == len(site.snapshot())
