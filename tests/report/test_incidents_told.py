"""How incidents read on the worklist, on a card and on the timeline."""

import re

import pytest
from msgspec.structs import replace

from monitor.engine.records import Ack, Note, Pause, gather
from monitor.report import faults
from tests.report.fleets import (
    Monitor,
    ago,
    alert,
    charted,
    gap,
    headline,
    page,
    report,
    section,
    status,
    story,
    text,
)

STEPS = (312, {"offset_deg": 131.0}), (168, {"offset_deg": 23.0})


def faulty(turbine, kind="offset", severity="warning", **evidence):
    return status(
        turbine, incidents=[alert(turbine, kind=kind, severity=severity, evidence=evidence)]
    )


@pytest.mark.parametrize(
    ("kind", "evidence", "expected"),
    [
        ("offset", {"offset_deg": -167.0}, "Offset −167°"),
        ("drift", {"offset_deg": 6.2, "rate_deg_per_day": 0.5}, "Drift +6.2°"),
        ("stuck", {"cause": "direction", "direction_deg": 212.3}, "Stuck at 212°"),
        ("speed_bias", {"bias_deg": 15.0, "below_mps": 5.5}, "Speed bias +15°"),
        ("anemometer", {"factor": 0.9}, "Anemometer ×0.90"),
        ("anemometer", {"cause": "dead", "speed_mps": 0.0}, "Anemometer (dead)"),
        ("clock", {"shift_s": -3600}, "Clock −1 hour"),
        ("silent", {}, "Silent"),
    ],
)
def test_a_title_gives_the_fault_and_its_size(kind, evidence, expected):
    (incident,) = gather([alert("T1", kind=kind, evidence=evidence)])
    assert faults.title(incident.stages[-1]) == expected


def test_a_kind_that_the_page_has_never_heard_of_is_told_in_its_alerts_words():
    leaning = alert("T1", kind="tower_lean", finding="T1 is out of plumb", advice="check the bolts")
    html = page([status("T1", incidents=[leaning])], alerts=[alert(None, kind="hail")])
    assert headline(html) == "1 of 1 turbine needs a visit, and 1 site has an incident (hail)"
    assert "Tower lean T1 is out of plumb. Since 18 Jun" in section(html, "worklist")
    assert "What to do Check the bolts." in section(html, "worklist")


@pytest.mark.parametrize("make", [page, report])
def test_each_stage_has_its_own_dates_and_there_is_one_present_size(make):
    alerts = story("T1", STEPS[0], (168, {"offset_deg": 20.0}))
    alerts.append(replace(alerts[-1], evidence=alerts[-1].evidence | {"offset_deg": 23.0}))
    html = make([status("T1", incidents=alerts[-1:], offset_deg=23.0)], alerts=alerts)
    jobs, card = section(html, "worklist"), section(html, "turbines")
    assert re.search(r"Offset \+23° .* offset \+131° from 9 Jun 2015 to 15 Jun 2015", jobs)
    assert "Since 15 Jun 2015, 19:00 7 days" in jobs
    assert "Offset +131° 9 Jun 2015, 19:00 to 15 Jun 2015, 19:00 (6 days)" in card
    assert "Offset +23° since 15 Jun 2015, 19:00, still open" in card
    assert "Offset +23° North" in card
    assert "+20°" not in jobs + card
    assert "Changed T1 Offset +20° since" in section(html, "timeline")


def test_many_gaps_are_one_line_after_the_faults():
    gaps = [one for hours in range(10, 200, 10) for one in gap("T1", hours, 1 + 4 * (hours == 50))]
    html = report([status("T1")], [*story("T1", *STEPS[:1], ended=250), *gaps])
    line = "19 data gaps. The longest: 5 hours from 20 Jun 2015, 17:00. The last: 1 hour from 22"
    assert re.search(rf"Offset \+131° .*, recovered {line}", section(html, "turbines"))
    assert line in section(html, "timeline")
    assert len(re.findall('class="verb"', html)) == 3


def test_the_timeline_tells_what_fired_changed_and_ended_with_the_sites_outages():
    alerts = [*story("T1", *STEPS, ended=20), *gap(None, 12)]
    assert section(page([status("T1")], alerts=alerts), "timeline") == (
        "Timeline"
        " Mon 22 Jun 2015 07:00 Outage Whole site"
        " No usable data for 3 hours, until 22 Jun 2015, 10:00."
        " Sun 21 Jun 2015 23:00 Recovered T1 Offset: it lasted 12 days."
        " Mon 15 Jun 2015 20:00 Changed T1 Offset +23° since 15 Jun 2015, 19:00."
        " Tue 9 Jun 2015 20:00 Fired T1 Offset +131° since 9 Jun 2015, 19:00."
    )


def test_long_lists_go_on_in_views_of_their_own():
    monitor = Monitor([faulty(f"T{number}", offset_deg=9.0) for number in range(130)])
    html = monitor.page()
    assert 'href="?view=worklist"' in html
    assert 'href="?view=timeline"' in html
    for view in "worklist", "timeline":
        pages = [section(monitor.page(f"view={view}&page={n}"), view) for n in (1, 2)]
        assert len(set(re.findall(r"T\d+", " ".join(pages)))) == 130


def test_an_accepted_offset_is_no_repair_and_has_the_operators_time():
    (incident,) = gather(story("T1", *STEPS, ended=30, resolution="accepted"))
    incident = replace(incident, notes=(Note(time=ago(2), action="accept"),))
    html = page([status("T1")], records=[incident])
    assert "accepted as the new normal on 22 Jun 2015, 17:00" in section(html, "turbines")
    assert "22 Jun 2015 17:00 Accepted T1" in section(html, "timeline")
    assert not re.search("resolved|recovered", text(html), re.IGNORECASE)


def test_lost_energy_comes_first_and_what_costs_none_comes_last():
    statuses = [
        faulty("encoder", severity="critical", offset_deg=130.0, cause="encoder"),
        faulty("small encoder", offset_deg=25.0, cause="encoder"),
        faulty("unknown", offset_deg=8.0, cause="unknown"),
        faulty("vane", offset_deg=9.0, cause="vane"),
        faulty("yaw", "yaw_error", loss_percent=6.0),
        faulty("large vane", offset_deg=20.0, cause="vane", loss_percent=11.7),
    ]
    html = page(statuses)
    assert charted(html) == ["large vane", "yaw", "vane", "encoder", "unknown", "small encoder"]
    jobs = section(html, "worklist")
    assert re.match(
        r"Worklist By cost: .*? large vane Warning Loses energy .*? About 12% of its power", jobs
    )
    assert jobs.endswith("An encoder fault costs no energy.")


def test_work_in_hand_and_paused_work_say_so_and_come_last():
    statuses = [
        faulty(name, offset_deg=deg) for name, deg in (("a", 90.0), ("b", 50.0), ("c", 9.0))
    ]
    (incident,) = gather(statuses[0].incidents)
    note = Note(time=ago(5), action="ack", text="<b>Friday")
    ack = Ack(time=note.time, note=note.text, stage=incident.stages[-1])
    pause = Pause(site="north", turbine="b", since=ago(1), until=ago(-47), note="gearbox")
    html = page(statuses, records=[replace(incident, ack=ack, notes=(note,))], pauses=[pause])
    assert charted(html) == ["c", "a", "b"]
    assert "In hand since 22 Jun 2015, 14:00: “<b>Friday”" in section(html, "worklist")
    assert "Paused until 24 Jun 2015, 18:00: “gearbox”" in section(html, "worklist")
    assert "14:00 In hand a Offset: “<b>Friday”" in section(html, "timeline")


def test_a_pause_shows_without_any_incident_but_only_where_it_applies():
    pause = Pause(site="north", turbine=None, since=ago(1), until=ago(-47))
    monitor = Monitor([status("T1"), status("U1", "south")], pauses=[pause])
    assert "north is paused until 24 Jun 2015, 18:00" in text(monitor.page("turbine=T1"))
    assert "aused" not in text(monitor.page("site=south"))


def test_a_sites_errors_from_north_are_one_job_with_each_correction():
    errors_deg = {"T1": -15.2, "T2": 21.0}
    statuses = [
        faulty(name, "north", north_error_deg=deg, uncertainty_deg=2.6, correction_deg=-deg)
        for name, deg in errors_deg.items()
    ]
    html = page(statuses)
    assert html.count('class="job ') == 1
    jobs = section(html, "worklist")
    assert re.search(
        r"T2 reads \+21° ±3° correct by −21° .* T1 reads −15° ±3° correct by \+15°", jobs
    )
    assert '<rect class="band' not in html


@pytest.mark.parametrize(("present", "words"), [(1, "present now"), (0, "not present now")])
def test_an_offset_that_comes_and_goes_counts_its_episodes(present, words):
    stages = [
        (400 - 50 * n, {"offset_deg": 45.0, "present": 1 - n % 2}) for n in range(6 - present)
    ]
    stages[-1][1]["episodes"] = 3
    alerts = story("T1", *stages)
    html = page([status("T1", incidents=alerts[-1:], offset_deg=45.0 * present)], alerts=alerts)
    assert f"3 episodes since 6 Jun 2015; {words}." in section(html, "worklist")
    assert f"Offset {'+45°' if present else '0.0°'} North" in text(html)
    assert html.count('<rect class="band"') == 3


def test_a_job_counts_the_episodes_on_its_card_and_gives_the_last_ones_size():
    came = {"offset_deg": -18.0, "present": 1, "episodes": 2, "peak_deg": 60.0}
    alerts = story("T1", (400, came), (100, came | {"offset_deg": 0.0, "present": 0}))
    assert (
        "1 episode since 6 Jun 2015, and one before; not present now. It was −18° until 18 Jun"
    ) in section(page([status("T1", incidents=alerts[-1:])], alerts=alerts), "worklist")


def test_stages_that_read_alike_are_one():
    alerts = story("T1", *((400 - 50 * n, {"offset_deg": 20.0 + 1.5 * n}) for n in range(4)))
    (incident,) = gather(alerts)
    assert [one.title for one in faults.periods(incident)] == ["Offset +23°", "Offset +24°"]


def test_the_fired_line_has_the_size_and_the_onset_that_were_told_then():
    first = alert("T1", time=ago(99), evidence={"offset_deg": 9.0})
    later = replace(first, state="updated", started_at=ago(200), evidence={"offset_deg": 15.0})
    html = page([status("T1", incidents=[later])], alerts=[first])
    assert "16:00 Fired T1 Offset +9.0° since 18 Jun 2015, 15:00." in section(html, "timeline")
    assert "Offset +15° since 14 Jun 2015, 11:00" in section(html, "turbines")


def test_every_shade_is_named_and_what_the_chart_cannot_show_has_none():
    kinds = "offset", "stuck", "spikes", "unwatched", "anemometer"
    alerts = [alert("T1", kind=kind) for kind in kinds]
    html = page([status("T1", incidents=alerts)], alerts=[alert(None, kind="icing")])
    assert html.count('<rect class="band') == 5
    assert re.findall(r'class="k-band (\w+)">(.*?)<', html) == [
        ("step", "offset"),
        ("other", "spikes, stuck"),
        ("ice", "icing"),
        ("gap", "unwatched"),
    ]


def test_the_end_of_an_unwatched_time_is_a_sentence():
    alerts = story("T1", (700, {}), ended=100, kind="unwatched")
    assert "Unwatched: it lasted 25 days." in section(report([status("T1")], alerts), "timeline")


def test_a_size_keeps_its_own_date_when_the_earlier_stages_are_unknown():
    html = report([status("T1", incidents=story("T1", *STEPS)[-1:])])
    assert "Offset +23° since 15 Jun 2015, 19:00, still open" in text(html)


def test_a_repair_that_awaits_proof_leaves_the_fault_its_size():
    alerts = story("T1", STEPS[0], (168, {"offset_deg": 0.8, "repair": "verifying"}))
    jobs = section(page([status("T1", incidents=alerts[-1:])], alerts=alerts), "worklist")
    assert re.search(r"No visit now .* repair being verified .* Before: offset \+131°", jobs)


def test_a_sites_ice_is_shaded_only_on_the_sensors_that_it_names():
    ice = alert(None, kind="icing", turbines=("T10", "T2"))
    monitor = Monitor([status("T1"), status("T2")], [ice])
    shaded = ['<rect class="band ice"' in monitor.page(f"turbine={name}") for name in ("T1", "T2")]
    assert shaded == [False, True]
