"""The most turbines for one monitor, at 1 Hz, while every site is being saved."""

from benchmarks.speed.fleet_run import SETTLE_S, run
from benchmarks.speed.row import Row
from monitor.fleet.journal import JOURNAL_SAMPLES_PER_TURBINE


def measure(quick: bool) -> list[Row]:
    count, seconds = (500, 40) if quick else (10_000, 90)
    # Every site is saved when the journal is full, so a backlog first all but fills it.
    large = run(count, seconds, by_site=True, backlog_s=JOURNAL_SAMPLES_PER_TURBINE - 2 * SETTLE_S)
    name = f"{count:,} turbines at 1 Hz for {seconds} s, a message for each site of 50"
    each_kb = large.peak_mb * 1000 / count
    busy = large.saved_sites and large.page_views > 0 and set(large.scrapes) == {True}
    return [
        Row(name, large.losses, target="nothing lost", met=large.lost == 0),
        Row(
            "The same: the whole process's peak memory",
            f"{each_kb:.0f} kB a turbine",
            target="at most 200 kB at 10,000",
            met=None if quick else each_kb <= 200,
        ),
        Row(
            "The same: publish to verdict during scrapes, snapshots and page views",
            large.delays,
            target="no stall: longest under 2 s",
            met=busy and large.verdict_s.max() < 2,
        ),
        Row("The same: cost", large.costs),
    ]
