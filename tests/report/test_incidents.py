import pytest

from monitor.report.incidents import gather, title
from tests.report.fleets import NOW_US, alert


@pytest.mark.parametrize(
    ("kind", "evidence", "expected"),
    [
        ("offset", {"offset_deg": -167.0}, "Offset −167°"),
        ("drift", {"offset_deg": 6.2, "rate_deg_per_day": 0.5}, "Drift +6.2°, at 0.5° a day"),
        ("stuck", {"cause": "direction", "direction_deg": 212.3}, "Stuck at 212°"),
        ("stuck", {"cause": "link", "direction_deg": 212.3}, "Stuck data link"),
        ("erratic", {"noise_deg": 30}, "Erratic, 30° of noise"),
        ("spikes", {"spike_deg": 95, "spike_share": 0.1}, "Spikes of 95° in 10% of samples"),
        ("speed_bias", {"bias_deg": 15.0, "below_mps": 5.5}, "Speed bias +15° below 5.5 m/s"),
        ("speed_bias", {"bias_deg": -8.0, "above_mps": 7.0}, "Speed bias −8.0° above 7 m/s"),
        ("silent", {"cause": "unusable"}, "No usable data"),
        ("silent", {}, "Silent"),
    ],
)
def test_a_title_gives_the_fault_and_its_size(kind, evidence, expected):
    assert title(alert("T1", kind=kind, evidence=evidence)) == expected


def test_an_incident_keeps_its_first_largest_and_last_size():
    story = [alert("T1", evidence={"offset_deg": deg}) for deg in (40.0, 90.0, -130.0, 60.0, 24.0)]
    (incident,) = gather([*story, alert("T1", state="resolved")])
    assert incident.course == ["Offset +40°", "Offset −130°", "Offset +24°"]
    assert incident.ended_us == NOW_US
