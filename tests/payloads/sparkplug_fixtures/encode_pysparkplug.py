"""Write pysparkplug.json. pysparkplug pins an old paho, so it needs an environment of its own:

uv run --no-project --with pysparkplug==0.6.1 encode_pysparkplug.py > pysparkplug.json
"""

import json
from pathlib import Path


def main():
    import pysparkplug as psp

    types = {name: psp.DataType[name.upper()] for name in psp.DataType.__members__}
    classes = {"NBIRTH": psp.NBirth, "DBIRTH": psp.DBirth, "DDATA": psp.DData}
    story = json.loads(Path(__file__).with_name("story.json").read_text())
    encoded = []
    for topic, message in story:
        metrics = tuple(
            psp.Metric(
                timestamp=metric.get("timestamp", message["timestamp"]),
                name=metric.get("name"),
                alias=metric.get("alias"),
                datatype=types[metric["type"].upper()],
                value=metric["value"],
                is_historical=metric.get("isHistorical", False),
            )
            for metric in message["metrics"]
        )
        kind = topic.split("/")[2]
        if kind == "NDEATH":
            payload = psp.NDeath(message["timestamp"], metrics[0])
        else:
            payload = classes[kind](message["timestamp"], message["seq"], metrics)
        encoded.append([topic, payload.encode().hex()])
    print(json.dumps(encoded, indent=1))


if __name__ == "__main__":
    main()
