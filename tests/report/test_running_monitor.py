"""The page of a real monitor, behind a real broker, through one operator's day."""

import re

import pytest

from tests.report.fleets import headline, section, text
from tests.service.plant import catch_up, faulty_plant, messages
from tests.service.running import Running


@pytest.mark.slow
def test_the_page_follows_rejections_work_a_restart_and_a_lost_broker(tmp_path, broker):
    def page(query=""):
        status, html = monitor.get(f"/?{query}")
        assert status == 200, monitor.log
        return html

    def wait_for(words, query=""):
        return monitor.wait_until(lambda: words in text(html := page(query)) and html, words, 60)

    with Running(tmp_path, broker) as monitor:
        waiting = text(wait_for("Waiting for the first sample"))
        assert broker.url in waiting and "scada/+/+" in waiting
        broker.publish([("scada/hill/T01", {"time": "2020-01-01T00:00:00Z", "speeed": 7})])
        assert "`fields." in text(wait_for("No message could be used"))

        broker.publish(messages(faulty_plant()))
        catch_up(broker)
        broker.publish([("vanewatch/control/hill/T02/ack", {"id": "1", "note": "Friday"})])
        html = wait_for("In hand since")
        assert headline(html) == "1 of 5 turbines needs a visit"
        assert re.search(
            r"Recovered T03 Stuck: .* Fired T02 Offset \+\d\d°", section(html, "timeline")
        )

        broker.publish([("vanewatch/control/hill/T02/accept", {"id": "2"})])
        wait_for("Accepted T02")
        monitor.kill()
        monitor.start()
        record = text(page("find=hill/t02")).partition("Whole record")[2]
        assert re.search("Residual by day . Jan 2020 to 14 Jan 2020", record)
        assert re.search(r"accepted as the new normal on \d+ \w+ \d{4}, .* “Friday”", record)

        broker.stop()
        html = wait_for("Last known: T01", "site=hill&turbine=T01")
        assert re.search('role="alert">The monitor is not taking in data: .* ago', html)
