import pytest

from monitor.engine.records import MAX_STAGES, gather, is_worse
from tests.work.alerts import alert, day


def course(*alerts):
    [record] = gather(alerts)
    return [(one.started_at, one.kind, one.evidence["offset_deg"]) for one in record.stages]


def test_each_stage_has_its_own_date_and_its_best_size():
    story = [
        alert(offset_deg=135.0),
        alert("updated", 3, offset_deg=131.0),
        alert("updated", 16, offset_deg=27.0, stage_started_at=day(15)),
        alert("updated", 17, offset_deg=23.0, stage_started_at=day(15)),
        alert("resolved", 20, offset_deg=23.0, stage_started_at=day(15)),
    ]
    assert course(*story) == [(day(1), "offset", 131.0), (day(15), "offset", 23.0)]
    [record] = gather(story)
    assert (record.resolved_at, record.resolution, record.is_open) == (day(20), "recovered", False)
    assert [stage.reported_at for stage in record.stages] == [day(2), day(16)]
    assert record.summary == story[-2].summary


def test_a_new_diagnosis_of_the_same_period_counts_from_when_it_was_made():
    assert course(
        alert(offset_deg=9.0, stage_started_at=day(1)),
        alert("updated", 5, kind="drift", offset_deg=12.0, stage_started_at=day(1)),
        alert("updated", 9, kind="drift", offset_deg=17.0, stage_started_at=day(1)),
    ) == [(day(1), "offset", 9.0), (day(5), "drift", 17.0)]


def test_a_stage_that_is_dated_back_is_still_one_stage():
    assert course(
        alert(offset_deg=40.0),
        alert("updated", 9, offset_deg=20.0, stage_started_at=day(8)),
        alert("updated", 10, offset_deg=21.0, stage_started_at=day(7)),
    ) == [(day(1), "offset", 40.0), (day(7), "offset", 21.0)]


def test_the_last_alert_alone_makes_a_record():
    [record] = gather([alert("resolved", 9, offset_deg=20.0)])
    assert (record.started_at, record.resolved_at) == (day(1), day(9))
    assert record.evidence == {"offset_deg": 20.0}


def test_a_fault_that_never_settles_keeps_its_first_and_newest_stages():
    starts = [f"{year}-01-01T00:00:00Z" for year in range(2016, 2316)]
    steps = [alert("updated", offset_deg=9.0, stage_started_at=start) for start in starts]
    stages = course(alert(offset_deg=40.0), *steps)
    assert (len(stages), stages[0][0], stages[-1][0]) == (MAX_STAGES, day(1), starts[-1])


@pytest.mark.parametrize(
    ("change", "worse"),
    [
        ({"offset_deg": -25.0}, True),
        ({"offset_deg": -22.0}, False),
        ({"offset_deg": -8.0}, False),
        ({"offset_deg": -20.0, "severity": "critical"}, True),
        ({"offset_deg": -20.0, "kind": "drift"}, True),
    ],
)
def test_worse_is_larger_graver_or_another_fault(change, worse):
    [before], [now] = gather([alert(offset_deg=-20.0)]), gather([alert(**change)])
    assert is_worse(now.stages[-1], before.stages[-1]) is worse


@pytest.mark.parametrize(("offset_deg", "worse"), [(21.0, False), (30.0, True)])
def test_an_offset_that_comes_back_is_measured_against_its_peak(offset_deg, worse):
    [gone] = gather([alert(offset_deg=0.0, peak_deg=20.0, present=0)])
    [back] = gather([alert(offset_deg=offset_deg)])
    assert is_worse(back.stages[-1], gone.stages[-1]) is worse
