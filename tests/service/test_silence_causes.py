"""Whether the page blames a silence on the link, or on messages that are rejected."""

import json
import time

import pytest

from monitor.service.rejected_topics import RejectedTopics
from tests.farm import make_farm
from tests.report.fleets import section, text
from tests.service.intake import offline
from tests.service.plant import in_time_order, messages
from tests.service.running import vanewatch

pytestmark = pytest.mark.slow
REJECTED = "Messages arrive, but are rejected"


def changed(message, change):
    topic, payload = message
    return topic, change(payload if isinstance(payload, dict) else json.loads(payload))


def null(payload):
    return payload | {"wind_speed": None}


def renamed(payload):
    return {name.replace("wind_speed", "ws"): value for name, value in payload.items()}


def impossible(payload):
    return payload | {"wind_speed": 900.0}


@pytest.fixture(scope="module")
def two_sites():
    farms = (make_farm(turbines=5, days=1, site=site) for site in ("hill", "dale"))
    return messages(in_time_order(*(farm.samples() for farm in farms)))


@pytest.mark.parametrize("nulls", [[-1], [-50, -40, -30]])
def test_a_cut_feed_after_null_samples_is_blamed_on_the_link(
    tmp_path, monkeypatch, two_sites, nulls
):
    sent = list(two_sites)
    with offline(tmp_path) as monitor:
        for at in nulls:
            sent[at] = changed(sent[at], null)
        monitor.receive(sent[:-1])
        monitor.receive(sent[-1:])
        monitor.pass_quiet_time(7 * 86_400)
        monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 3600)
        monitor.intake.rejections.check(connected_s=3600)
        page = monitor.page()
    assert section(page, "worklist").lower().count("link") == 2
    assert "Messages arrive" not in text(page)


def test_status_lists_a_silent_site_as_a_job(tmp_path, two_sites):
    with offline(tmp_path) as monitor:
        monitor.receive(two_sites)
        monitor.pass_quiet_time(7 * 86_400)
    table = vanewatch("status", "--state", tmp_path).stdout
    for site in ("hill", "dale"):
        assert f"  {site} / whole site\n    silent: " in table


def test_one_sites_rejections_do_not_explain_anothers_silence(tmp_path, two_sites):
    with offline(tmp_path) as monitor:
        monitor.receive(two_sites)
        monitor.receive(changed(one, renamed) for one in two_sites[-50:] if "hill" in one[0])
        monitor.pass_quiet_time(7 * 86_400)
        jobs = section(monitor.page(), "worklist")
    assert (jobs.count(REJECTED), jobs.lower().count("link")) == (1, 1)


@pytest.mark.parametrize(("change", "cause"), [(renamed, "`fields."), (impossible, "speed_unit")])
def test_each_turbine_whose_messages_are_rejected_names_the_cause(
    tmp_path, two_sites, change, cause
):
    broken = {f"scada/hill/T0{number}" for number in (1, 2, 3)}
    with offline(tmp_path) as monitor:
        monitor.receive(two_sites[:500])
        monitor.receive(
            changed(one, change) if one[0] in broken else one for one in two_sites[500:]
        )
        jobs = section(monitor.page(), "worklist")
    assert (jobs.count(REJECTED), jobs.count(cause)) == (3, 3)


def test_rejections_stop_explaining_a_silence_when_they_stop_coming():
    topics = RejectedTopics()
    for now_s in (0, 600, 601):
        topics.rejected("scada/hill/T1", "cause", now_s)
    [streak] = topics.recent(601)
    assert (streak.is_ongoing(2400), streak.is_ongoing(2402)) == (True, False)
