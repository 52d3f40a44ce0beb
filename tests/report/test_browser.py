"""The live page in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from monitor.report.page import REFRESH_S
from tests.report.fleets import alert, page, status

expect.set_options(timeout=30_000)

MARKUP_NAMES = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    '"><b id="made">',
    "</title></svg>{{ 7*7 }}&amp;",
]


def farm(faulty=(), size=12):
    names = [f"T{number:02}" for number in range(size)]
    return [status(name, incidents=[alert(name)] if name in faulty else []) for name in names]


def serve(server, statuses, **options):
    server.page = lambda query: page(statuses, query, **options)


def refresh(tab):
    tab.clock.run_for(REFRESH_S * 1000)


def card(tab, name):
    return tab.get_by_role("article", name=name, exact=True)


@pytest.mark.parametrize("name", MARKUP_NAMES)
def test_a_name_like_markup_stays_text(tab, server, name):
    named = status(name, name, [alert(name, name)], note=name, neighbours=[name])
    serve(server, [named, status("T2")], notices=[name])
    tab.goto(server.url)
    tab.locator(".job").get_by_role("link", name=name).last.click()
    expect(tab.locator(".scope b")).to_have_text(name)
    tab.get_by_role("searchbox").fill(name)
    tab.keyboard.press("Enter")
    expect(tab.locator(".scope")).to_contain_text("Names with")

    serve(server, [named, status(name + "2", name)], notices=[name])
    refresh(tab)
    expect(tab.locator(".card h3")).to_have_text([name, name + "2"])
    expect(tab.get_by_role("searchbox")).to_have_value(name)
    assert name in tab.title()
    assert tab.locator("main script, img, #made").count() == 0


@pytest.mark.parametrize("width", [320, 390, 600, 768, 900])
@pytest.mark.parametrize("turbines", [8, 400])
def test_a_narrow_screen_does_not_scroll_sideways(tab, server, width, turbines):
    long = "W" * 128
    statuses = [
        *farm(["T01"], turbines),
        status(long, long, [alert(long, long)], neighbours=[long]),
    ]
    serve(server, statuses, site_incidents=[alert(None, long, "silent")], notices=[long])
    tab.set_viewport_size({"width": width, "height": 700})
    tab.goto(server.url)
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert card(tab, "T01").locator(".timeline .plot").bounding_box()["width"] > 250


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
    expect(card(tab, "T20")).to_be_in_viewport()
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
    assert "1 incident shaded" in labels[1]
    assert "kernel fit" in labels[2]
    expect(card(tab, "calm").locator("header")).to_contain_text("Not judged calm wind")
    expect(tab.locator(".tiles").get_by_role("img", name="Critical")).to_have_count(1)
