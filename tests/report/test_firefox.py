"""What depends on the browser, in Firefox: the refresh, the layout, links, terms and print."""

import io

import pytest
from pypdf import PdfReader

from monitor.report.names import anchor
from tests.report import layout
from tests.report.firefox import firefox
from tests.report.fleets import alert, farm, gap, page, report, status, story

pytestmark = [pytest.mark.slow, pytest.mark.interop]

T06 = f"$('#{anchor('north', 'T06')}')"
IS_GREY = "getComputedStyle($('main')).filter.includes('grayscale')"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """A script error fails the test."""
    yield browser
    browser.open("about:blank")
    problems, browser.problems = browser.problems, []
    assert problems == []


def test_the_readers_place_outlives_a_change_a_restart_and_a_lost_broker(tab, server):
    def refreshed(html):
        server.page = lambda query: html
        tab.run("refresh()")
        assert tab.run(f"{T06}.getBoundingClientRect().top") == pytest.approx(top, abs=2)
        return tab.run(f"[$('h1').textContent, $('#stale').textContent, {IS_GREY}]")

    server.page = lambda query: page(farm(["T00"]))
    tab.open(server.url)
    top = tab.run(f"{T06}.scrollIntoView() || {T06}.getBoundingClientRect().top")
    three = "3 of 12 turbines need a visit"
    assert refreshed(page(farm(["T00", "T10", "T11"]))) == [three, "", False]
    for html, warning in (None, "Cannot reach"), (page([], is_loaded=False), "is starting"):
        headline, banner, is_grey = refreshed(html)
        assert (headline, warning in banner, is_grey) == (three, True, True)
    _, banner, is_grey = refreshed(page(farm(), stale="No broker."))
    assert (banner[:26], is_grey) == ("No broker. The newest data", True)
    assert refreshed(page(farm())) == ["No turbine needs a visit", "", False]


def test_a_phone_shows_the_charts_and_a_term_without_scrolling_sideways(tab, server):
    long = "W" * 128
    statuses = [*farm(["T01"], 8), status(long, long, [alert(long, long)])]
    server.page = lambda query: page(statuses, query, days=400)
    for query in "", f"?turbine={long}":
        tab.open(server.url + query, width=320)
        assert tab.run("document.documentElement.scrollWidth") <= 320
        assert tab.run("$('.plot').scrollIntoView() || $('.dots').getBBox().width") > 500
    assert not tab.run("$('#term-offset').checkVisibility()")
    assert tab.run("$('.facts .term').click() || $('#term-offset').checkVisibility()")


def test_a_link_in_a_long_report_lands_on_its_card(tab, server):
    server.page = lambda query: report(farm(["T03"], size=72))
    tab.open(server.url)
    for name in "T60", "T25":
        card = f"#{anchor('north', name)}"
        tab.run(f"""$('.tiles [href="{card}"]').click()""")
        assert tab.run(f"$('{card}').getBoundingClientRect().top") == pytest.approx(12, abs=2)


def test_folded_lists_and_terms_are_in_the_printed_report(tab, server):
    past = [
        story("T01", (hours, {"offset_deg": hours / 5}), ended=hours - 5)
        for hours in range(50, 400, 50)
    ]
    gaps = [gap("T02", hours) for hours in (10, 20, 30)]
    server.page = lambda query: report(farm(size=3), [a for each in past + gaps for a in each])
    tab.open(server.url)
    folded = ["Offset +70°", "21 Jun 2015, 23:00, for 3 hours", "A smooth average"]
    assert not any(each in tab.run("document.body.innerText") for each in folded)
    printed = " ".join(
        " ".join(p.extract_text() for p in PdfReader(io.BytesIO(tab.pdf())).pages).split()
    )
    assert [
        each for each in folded if each not in printed.replace("\N{LATIN SMALL LIGATURE FF}", "ff")
    ] == []


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 1280), ("print", 720)])
def test_no_label_lies_over_another_or_over_the_caption(tab, server, media, width):
    server.page = lambda query: layout.crowded_chart()
    tab.open(server.url, width)
    assert tab.run(layout.OVERPRINTS.format(media=media)) == [3, []]


def test_a_phone_has_readable_names_on_a_wide_map_and_a_link_to_the_index(tab, server):
    server.page = lambda query: layout.wide_map()
    tab.open(server.url, width=360)
    assert tab.run(layout.SMALLEST_NAME_PX) >= 9
    assert tab.run("document.documentElement.scrollWidth") <= 360
    assert 0 <= tab.run(layout.INDEX_TOP) < 30


def test_a_busy_months_review_is_one_printed_page(tab, server):
    server.page = lambda query: layout.busy_month()
    tab.open(server.url, width=320)
    assert tab.run("document.documentElement.scrollWidth") <= 320
    layout.assert_the_review_is_one_page(tab.pdf())
