"""The ways in which plants upload. Each takes a site's samples in time order, and gives uploads."""

import random
from collections import defaultdict
from typing import NamedTuple

import msgspec

from monitor.engine.records import gather, moment
from monitor.engine.results import Alert
from monitor.engine.times import DAY_US, HOUR_US
from tests.farm import payload


class Upload(NamedTuple):
    """One message."""

    sent_us: int
    samples: list

    @property
    def message(self):
        first, bodies = self.samples[0], [payload(sample) for sample in self.samples]
        return f"scada/{first.site}/{first.turbine}", bodies if len(bodies) > 1 else bodies[0]


def in_sending_order(uploads):
    return sorted(uploads, key=lambda upload: upload.sent_us)


def at_once(samples):
    return [Upload(sample.time_us, [sample]) for sample in samples]


def in_arrays(samples, every_us):
    """At the end of each period, turbine after turbine."""
    arrays = defaultdict(list)
    for sample in samples:
        arrays[(sample.time_us // every_us + 1) * every_us, sample.turbine].append(sample)
    return [Upload(sent_us, own) for (sent_us, _), own in sorted(arrays.items())]


def in_rounds(samples, every_us):
    """The same, one sample a message."""
    arrays = in_arrays(samples, every_us)
    return [Upload(array.sent_us, [sample]) for array in arrays for sample in array.samples]


def after_outages(samples, starts_us, turbine=None, days=3):
    """A link or the site is down for some days. Then come a live sample and the backlog."""
    uploads = []
    for sample in samples:
        sent_us = sample.time_us
        for start_us in starts_us if turbine in (None, sample.turbine) else ():
            if start_us <= sample.time_us < start_us + days * DAY_US:
                sent_us = start_us + days * DAY_US + 1
        uploads.append(Upload(sent_us, [sample]))
    return in_sending_order(uploads)


def after_a_month(samples, start_us):
    """The site is down for 30 days. Then each turbine sends its own backlog, oldest first."""
    end_us = start_us + 30 * DAY_US
    backlog = [sample for sample in samples if start_us <= sample.time_us < end_us]
    uploads = [Upload(end_us, [one]) for one in sorted(backlog, key=lambda one: one.turbine)]
    rest = at_once(sample for sample in samples if not start_us <= sample.time_us < end_us)
    return in_sending_order(uploads + rest)


def reordered(samples, seed=0):
    """One sample in five is half an hour late, and one in fifty is sent again then."""
    chance = random.Random(seed)
    uploads = []
    for sample in samples:
        luck = chance.random()
        if luck < 0.22:
            uploads.append(Upload(sample.time_us + HOUR_US // 2, [sample]))
        if luck >= 0.2:
            uploads.append(Upload(sample.time_us, [sample]))
    return in_sending_order(uploads)


def at_random(samples, seed=0):
    """One sample in fifty is up to two days late, and as many are sent twice."""
    chance = random.Random(seed)
    uploads = []
    for sample in samples:
        luck, late_us = chance.random(), sample.time_us + chance.randrange(2 * DAY_US)
        if luck < 0.04:
            uploads.append(Upload(late_us, [sample]))
        if luck >= 0.02:
            uploads.append(Upload(sample.time_us, [sample]))
    return in_sending_order(uploads)


def incidents_of(alerts):
    """From alerts as JSON objects, without `silent`, which depends on when the samples came."""
    records = gather(msgspec.convert(alerts, list[Alert]))
    return [record for record in records if record.kind != "silent"]


def unmatched(wanted, found):
    """The incidents of each that the other lacks: same turbine and kind, onset within an hour."""

    def same(one, other):
        apart_s = abs(moment(one.started_at) - moment(other.started_at)).total_seconds()
        place = (one.site, one.turbine, one.kind) == (other.site, other.turbine, other.kind)
        return place and apart_s * 10**6 <= HOUR_US

    missed, extra = [], list(found)
    for incident in wanted:
        if match := next((other for other in extra if same(incident, other)), None):
            extra.remove(match)
        else:
            missed.append(incident)
    return missed, extra
