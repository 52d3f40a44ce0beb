"""The live page and the report in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from monitor.engine.times import HOUR_US
from monitor.report import offline
from monitor.report.live import Notice
from monitor.report.outcome import Rows
from monitor.report.render import REFRESH_S
from tests.report import layout
from tests.report.fleets import NOW_US, alert, farm, gap, page, report, status, story

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

MARKUP = '"></title></svg><script>alert(1)</script><img src=x onerror=alert(1)><b id="made">&amp;'


def serve(server, statuses, **options):
    server.page = lambda query: page(statuses, query, **options)


def refresh(tab):
    tab.clock.run_for(REFRESH_S * 1000)


def card(tab, name):
    return tab.get_by_role("article", name=name, exact=True)


def test_a_name_like_markup_stays_text(tab, server):
    name = MARKUP
    named = status(name, name, [alert(name, name)], note=name, neighbours=[name])
    serve(server, [named, status("T2")], notices=[Notice(name)])
    tab.goto(server.url)
    tab.locator(".job").get_by_role("link", name=name).last.click()
    expect(tab.locator(".scope b")).to_have_text(name)
    tab.get_by_role("searchbox").fill(name)
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/?find=*")

    serve(server, [named, status(name + "2", name)], notices=[Notice(name)])
    refresh(tab)
    expect(tab.locator(".card h3")).to_have_text([name, name + "2"])
    expect(tab.get_by_role("searchbox")).to_have_value(name)
    assert name in tab.title()
    assert tab.locator("main script, img, #made").count() == 0


@pytest.mark.parametrize("turbines", [8, 400])
def test_a_narrow_screen_does_not_scroll_sideways(tab, server, turbines):
    long = "W" * 128
    named = status(long, long, [alert(long, long)], neighbours=[long])
    serve(server, [*farm(["T01"], turbines), named], alerts=[alert(None, long, "silent")], days=400)
    for query, name in ("", "T01"), (f"?turbine={long}", long):
        tab.goto(server.url + query)
        for width in 320, 390, 600, 768, 900:
            tab.set_viewport_size({"width": width, "height": 700})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert card(tab, name).locator(".over-time .plot").bounding_box()["width"] > 240


def test_a_refresh_keeps_the_readers_place_and_focus(tab, server):
    serve(server, farm(["T00"]))
    tab.goto(server.url)
    tab.locator(".job").get_by_role("link", name="T00").focus()
    card(tab, "T06").evaluate("card => scrollBy(0, card.getBoundingClientRect().top + 40)")
    before = card(tab, "T06").bounding_box()["y"]

    # The worklist grows, and two cards move from below the reader to above.
    serve(server, farm(["T00", "T10", "T11"]))
    refresh(tab)
    expect(tab.locator("h1")).to_have_text("3 of 12 turbines need a visit")
    assert card(tab, "T06").bounding_box()["y"] == pytest.approx(before, abs=1)
    expect(tab.locator(".job").get_by_role("link", name="T00")).to_be_focused()


def test_a_refresh_keeps_typed_and_selected_text(tab, server):
    serve(server, farm(["T00"]))
    tab.goto(server.url)
    tab.get_by_role("searchbox").fill("T0")
    tab.locator(".job .action dd").select_text()
    selected = tab.evaluate("getSelection().toString()")

    serve(server, [*farm(["T00"])[:-1], status("T11", samples=4321)])
    refresh(tab)
    expect(card(tab, "T11")).to_contain_text("4,321")
    assert tab.evaluate("getSelection().toString()") == selected != ""
    expect(tab.get_by_role("searchbox")).to_have_value("T0")


@pytest.mark.parametrize("answer", [None, "<main>Sign in to the proxy</main>"])
def test_it_says_when_the_monitor_is_unreachable_and_recovers(tab, server, answer):
    serve(server, farm(["T00"]))
    tab.goto(server.url)
    expect(tab.get_by_role("alert", include_hidden=True)).to_be_empty()

    server.page = lambda query: answer
    refresh(tab)
    expect(tab.get_by_role("alert")).to_contain_text("Cannot reach the monitor")
    expect(tab.get_by_role("alert")).to_be_in_viewport()
    expect(tab.locator("h1")).to_have_text("1 of 12 turbines needs a visit")

    serve(server, farm())
    refresh(tab)
    expect(tab.locator("h1")).to_have_text("No turbine needs a visit")
    expect(tab.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_a_monitor_that_hangs_counts_as_unreachable(tab, server):
    serve(server, farm())
    tab.goto(server.url)
    released = threading.Event()
    server.page = lambda query: released.wait(60) and None
    tab.clock.run_for(5 * REFRESH_S * 1000)
    try:
        expect(tab.get_by_role("alert")).to_contain_text("Cannot reach the monitor")
    finally:
        released.set()


def test_pause_holds_the_page_until_resumed(tab, server):
    serve(server, farm())
    tab.goto(server.url)
    tab.get_by_role("button", name="Pause").click()
    requests = []
    tab.on("request", requests.append)
    serve(server, farm(["T03"]))
    refresh(tab)
    expect(tab.locator("#updated")).to_contain_text("Paused")
    assert requests == []

    tab.get_by_role("button", name="Resume").click()
    tab.clock.run_for(1)
    expect(tab.locator("h1")).to_have_text("1 of 12 turbines needs a visit")


def test_links_lead_from_the_worklist_and_across_pages_to_a_card(tab, server):
    serve(server, farm(["T20"], size=60))
    tab.goto(server.url)
    tab.locator(".job").get_by_role("link", name="T20").click()
    expect(tab.locator("h1")).to_contain_text("T20: offset")
    tab.get_by_role("link", name="All turbines").click()
    tab.get_by_role("link", name="Next").last.click()
    expect(card(tab, "T24")).to_be_in_viewport()
    tab.locator(".tiles").get_by_role("link", name="T59").click()
    expect(tab.locator(".card h3")).to_have_text(["T59"])


def test_charts_and_conditions_have_words(tab, server):
    serve(server, [*farm(["T00"]), status("calm", condition="not_judged", note="calm wind")])
    tab.goto(server.url)
    charts = card(tab, "T00").get_by_role("img")
    labels = [chart.get_attribute("aria-label") for chart in charts.all()]
    assert len(labels) == 3
    assert "5 flagged" in labels[0]
    assert "1 period of incidents shaded" in labels[1]
    assert "kernel fit" in labels[2]
    expect(card(tab, "calm").locator("header")).to_contain_text("Not judged calm wind")
    expect(tab.locator(".tiles").get_by_role("img", name="Critical")).to_have_count(1)


def is_grey(tab):
    return "grayscale" in tab.locator("main").evaluate("main => getComputedStyle(main).filter")


def test_a_lost_broker_is_told_in_view_with_the_age_of_the_data(tab, server):
    serve(server, farm())
    tab.goto(server.url)
    card(tab, "T06").scroll_into_view_if_needed()
    assert not is_grey(tab)

    arrived_us = {"north": NOW_US - 3 * HOUR_US}
    serve(server, farm(), stale="The broker does not answer.", arrived_us=arrived_us)
    refresh(tab)
    banner = tab.get_by_role("alert")
    expect(banner).to_contain_text("does not answer. The newest data arrived 3 hours ago")
    expect(banner).to_be_in_viewport()
    expect(tab.locator("#updated")).to_have_text("Not live")
    assert is_grey(tab)
    assert tab.title().startswith("Last known")


def test_a_restart_leaves_the_old_content_greyed_and_in_its_place(tab, server):
    serve(server, farm(["T00"]))
    tab.goto(server.url)
    card(tab, "T06").scroll_into_view_if_needed()
    before = card(tab, "T06").bounding_box()["y"]

    serve(server, [], is_loaded=False)
    refresh(tab)
    expect(tab.get_by_role("alert")).to_contain_text("starting. This is how things stood")
    assert is_grey(tab)
    assert card(tab, "T06").bounding_box()["y"] == pytest.approx(before, abs=1)

    serve(server, farm())
    refresh(tab)
    expect(tab.locator("h1")).to_have_text("No turbine needs a visit")
    assert not is_grey(tab)
    assert card(tab, "T06").bounding_box()["y"] == pytest.approx(before, abs=1)


def test_an_opened_list_and_an_opened_term_survive_a_refresh(tab, server):
    gaps = [one for hours in (10, 20, 30) for one in gap("T01", hours)]
    serve(server, farm(), alerts=gaps)
    tab.goto(server.url)
    expect(tab.locator(".gaps")).to_be_hidden()
    tab.locator("summary").click()
    card(tab, "T00").get_by_role("button", name="Judged", exact=True).click()

    serve(server, farm(["T05"]), alerts=gaps)
    refresh(tab)
    expect(tab.locator("h1")).to_contain_text("1 of 12")
    expect(tab.locator(".gaps")).to_be_visible()
    expect(tab.get_by_text("A sample is judged when it can be checked")).to_be_in_viewport()


def open_report(tab, tmp_path, html):
    path = tmp_path / "report.html"
    path.write_text(html, "utf-8")
    tab.goto(path.as_uri())


def top_of(element):
    """Once the browser has drawn what came into view."""
    expect(element).to_be_in_viewport()
    element.page.screenshot()
    return element.bounding_box()["y"]


def test_a_link_in_a_long_report_lands_on_its_card(tab, tmp_path):
    open_report(tab, tmp_path, report(farm(["T03", "T40"], size=72)))
    for name in "T60", "T25":
        tab.locator(".tiles").get_by_role("link", name=name).click()
        assert top_of(card(tab, name)) == pytest.approx(12, abs=2)


def test_a_report_of_hundreds_leads_to_any_site_and_turbine(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "MOST_CHARTED", 4)
    statuses = [status(f"T{n}", site) for site in ("east", "west") for n in range(160)]
    open_report(tab, tmp_path, report(statuses))
    west = tab.locator(".sites > li", has_text="west")
    west.locator("summary").click()
    west.locator("a").nth(77).click()
    row = tab.locator(":target")
    expect(row).to_contain_text("T77 west")
    assert top_of(row) == pytest.approx(12, abs=2)
    row.locator("a").click()
    expect(west.locator("h3")).to_be_in_viewport()


def test_everything_in_a_report_prints_but_the_timelines_earlier_events(tab, tmp_path):
    past = [
        story("T01", (hours, {"offset_deg": 9.0}), ended=hours - 5) for hours in range(50, 400, 50)
    ]
    gaps = [gap("T02", hours) for hours in (10, 20, 30)]
    statuses = farm([f"T{number:02}" for number in range(3, 17)], size=17)
    open_report(tab, tmp_path, report(statuses, [a for each in past + gaps for a in each]))
    unseen = """[...document.querySelectorAll("main li, main p, .terms p")]
        .filter(element => !element.checkVisibility()).length"""
    assert tab.evaluate(unseen) > 20
    # Firefox cannot be told to emulate print, so the two media swap their names instead.
    tab.evaluate("""() => {
        const swap = name => name === "print" ? "screen" : "print";
        for (const {media} of document.styleSheets[0].cssRules) {
            if (media) media.mediaText = media.mediaText.replace(/print|screen/g, swap);
        }
    }""")
    earlier_events = tab.locator("#more-events + .folded li").count()
    assert tab.evaluate(unseen) == earlier_events


def test_the_report_opens_on_a_phone_with_no_request_and_no_script(tab, tmp_path):
    statuses = [status(MARKUP, MARKUP, [alert(MARKUP, MARKUP)]), status("T2", MARKUP)]
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size({"width": 320, "height": 700})
    rows = Rows(1, 9, [MARKUP], [MARKUP])
    open_report(tab, tmp_path, report(statuses, sources=[MARKUP], rows=rows))
    tab.locator(".job").get_by_role("link", name=MARKUP).click()
    expect(card(tab, MARKUP)).to_be_in_viewport()
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
    assert tab.locator("script, img, #made").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320


def test_in_print_the_timeline_comes_last_and_is_short(tab):
    tab.set_content(report([status(f"T{n}", incidents=[alert(f"T{n}")]) for n in range(15)]))
    tab.emulate_media(media="print")
    timeline, cards = (tab.locator(f"#{name}").bounding_box() for name in ("timeline", "turbines"))
    assert timeline["y"] > cards["y"]
    assert tab.locator(".verb:visible").count() == 10


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 1280), ("print", 720)])
def test_no_label_lies_over_another_or_over_the_caption(tab, media, width):
    tab.set_viewport_size({"width": width, "height": 700})
    tab.set_content(layout.crowded_chart())
    assert tab.evaluate(layout.OVERPRINTS.format(media=media)) == [3, []]


def test_a_phone_keeps_the_zero_of_the_chart_of_power(tab):
    tab.set_viewport_size({"width": 320, "height": 700})
    tab.set_content(layout.power_chart())
    tab.locator(".power").scroll_into_view_if_needed()
    expect(tab.locator(".power .x:visible")).to_have_text(["−20°", "0°", "+20°"])
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_phone_has_readable_names_on_a_wide_map_and_a_link_to_the_index(tab, tmp_path):
    tab.set_viewport_size({"width": 360, "height": 700})
    open_report(tab, tmp_path, layout.wide_map())
    assert tab.evaluate(layout.SMALLEST_NAME_PX) >= 9
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert 0 <= tab.evaluate(layout.INDEX_TOP) < 30


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_busy_months_review_is_one_printed_page(tab, paper):
    tab.set_content(layout.busy_month())
    layout.assert_the_review_is_one_page(tab.pdf(format=paper, page_ranges="1-2"))
