"""The La Haute Borne excerpt as MQTT messages, read with no help from the product."""

import csv
import gzip
import json
from collections import defaultdict

from monitor.data import EXCERPT

_NUMBERS = (
    "wind_speed",
    "wind_direction",
    "power",
    "nacelle_position",
    "vane_angle",
    "temperature",
)


def excerpt_messages(sites=None, per_message=1):
    """(topic, payload) in time order. With `sites`, each of those gets a copy of the data."""
    with gzip.open(EXCERPT, "rt", newline="") as file:
        rows = list(csv.DictReader(file))
    messages = []
    gathered = defaultdict(list)

    def send(place):
        samples = gathered.pop(place)
        payload = json.dumps(samples if per_message > 1 else samples[0]).encode()
        messages.extend((f"scada/{site}/{place[1]}", payload) for site in sites or place[:1])

    for row in rows:
        place = row["site"], row["turbine"]
        values = {name: float(row[name]) if row[name] else None for name in _NUMBERS}
        gathered[place].append({"time": row["time"], **values})
        if len(gathered[place]) == per_message:
            send(place)
    for place in list(gathered):
        send(place)
    return messages
