"""Refuses an OPC UA writer whose id another publisher has, if only their topics differ."""

from monitor.engine.times import DAY_US
from monitor.ingest.payloads.decoded import Reason, Unusable, quote
from monitor.ingest.payloads.state import Entry, StateTable


class _Claim(Entry):
    topic: str = ""


class WriterTopics:
    """Each quantity of a turbine belongs to the first topic that brought it."""

    def __init__(self, name: str) -> None:
        self.table = StateTable(name, _Claim)

    def check(self, turbine_key: str, quantity: str, topic: str, now_us: int) -> None:
        key = f"{turbine_key}\n{quantity}"
        claim = self.table.entries.get(key)
        if claim and claim.topic != topic:
            raise Unusable(
                Reason.BAD_NAME,
                f"the writer {quote(turbine_key.splitlines()[-1])} is also on the topic "
                f"{quote(claim.topic)}, and no PublisherId tells them apart. For two turbines, put "
                "{turbine} in the source's `topic` and remove its `fields.turbine`; for one, set "
                'that to "DataSetWriterId"',
            )
        # Renewing it seldom spares the disk.
        if claim is None or now_us - claim.touched_us > DAY_US:
            self.table.edit(key, now_us).topic = topic
