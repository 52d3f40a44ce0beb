"""Reports that are hard to lay out, and what must hold of them in any browser."""

import io

from pypdf import PdfReader

from monitor.engine.views import PowerOverAngle
from monitor.report.money import EnergySettings
from monitor.report.words import parse_us
from tests.report.fleets import ago, alert, report, site_north, status, story

# Pairs of texts in one figure that lie over each other, where {media} is screen or print. Firefox
# cannot be told to emulate print, so the two media swap their names instead. It also pads a text's
# box by some pixels.
OVERPRINTS = """(async () => {{
    const swap = name => name === "print" ? "screen" : "print";
    for (const {{media}} of "{media}" === "print" ? document.styleSheets[0].cssRules : []) {{
        if (media) media.mediaText = media.mediaText.replace(/print|screen/g, swap);
    }}
    const figure = document.querySelector(".over-time");
    figure.scrollIntoView();
    for (const _ of [1, 2, 3]) await new Promise(done => new ResizeObserver(done).observe(figure));
    const texts = [...figure.querySelectorAll("figcaption, .label, .x")]
        .map(one => [one.textContent, one.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const pairs = texts.flatMap(([text, box], at) =>
        texts.slice(0, at).filter(([, other]) => meet(box, other)).map(([other]) => [text, other]));
    return [figure.querySelectorAll(".label").length, pairs];
}})()"""
SMALLEST_NAME_PX = """Math.min(...[...document.querySelectorAll(".map a text")]
    .map(name => name.getBoundingClientRect().height))"""
INDEX_TOP = """new Promise(done => {
    addEventListener("hashchange", done);
    document.querySelector(".bar nav a:last-child").click();
}).then(() => document.querySelector("#overview").getBoundingClientRect().top)"""


def crowded_chart():
    """Three rows of labels."""
    alerts = story("T1", *((480 - 40 * n, {"offset_deg": 100.0 + 30 * n}) for n in range(3)))
    return report([status("T1", incidents=alerts[-1:])], alerts)


def power_chart():
    powers = [1.02, 1.0, 0.96]
    plot = PowerOverAngle([-8, 0, 8], powers, [0.01] * 3, powers, -15.0)
    return report([status("T1")], power=plot)


def wide_map():
    places = [(f"T{n:03}", 500 * (n % 12), 900 * (n // 12), 5.0 * n - 170) for n in range(68)]
    return report([status(name) for name, *_ in places], north=site_north(places))


def busy_month():
    cost = {"offset_deg": 114.0, "cause": "vane", "lost_mwh": 1250.0, "loss_mwh_per_day": 12.0}
    statuses, alerts = [], []
    for number in range(12):
        site, name = f"La Haute Plaine {number}", f"WTG-{number:04}"
        kinds = "offset", "anemometer", "yaw_error"
        statuses.append(status(name, site, [alert(name, site, k, evidence=cost) for k in kinds]))
        alerts += story("T2", (300, cost), site=site, ended=20)
        statuses.append(status("T2", site))
    energy = EnergySettings(price_per_mwh=80, currency="EUR")
    return report(statuses, alerts, energy=energy, since_us=parse_us(ago(700)))


def assert_the_review_is_one_page(pdf):
    first, second = (
        " ".join(p.extract_text().split()) for p in PdfReader(io.BytesIO(pdf)).pages[:2]
    )
    assert all(words in first for words in ("Newly found", "Energy lost", "Open, by cost"))
    assert first.count("And 2 more.") == 2
    assert ("Worklist" in first, "Worklist" in second) == (False, True)
