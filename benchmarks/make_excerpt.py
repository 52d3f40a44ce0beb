"""Cut the excerpt that ships in `monitor/data`: `python -m benchmarks.make_excerpt`."""

import csv
import gzip
from datetime import UTC, datetime

from benchmarks.la_haute_borne import csv_path
from monitor.data import EXCERPT, EXCERPT_SITE

START = datetime(2015, 5, 12, tzinfo=UTC)
END = datetime(2015, 6, 23, tzinfo=UTC)
_DECIMALS = {"Ws_avg": 2, "Wa_avg": 2, "P_avg": 1}


def main() -> None:
    lines = []
    with csv_path().open(encoding="utf-8", newline="") as source:
        for row in csv.DictReader(source):
            time = datetime.fromisoformat(row["Date_time"]).astimezone(UTC)
            if START <= time < END and row["Ws_avg"] and row["Wa_avg"]:
                keys = f"{time:%Y-%m-%dT%H:%M:%SZ}", EXCERPT_SITE, row["Wind_turbine_name"]
                values = (f"{float(row[name]):.{places}f}" for name, places in _DECIMALS.items())
                lines.append(",".join([*keys, *values]) + "\n")
    text = "time,site,turbine,wind_speed,wind_direction,power\n" + "".join(sorted(lines))
    EXCERPT.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{len(lines):,} rows in {EXCERPT}")


if __name__ == "__main__":
    main()
