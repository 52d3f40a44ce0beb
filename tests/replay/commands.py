"""`vanewatch replay` in this process, and files for it."""

import json

from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.engine.times import rfc3339
from tests.farm import make_farm


def replay(*arguments):
    """The result, with `stdout` and `stderr`. A UserError is raised as it is."""
    result = CliRunner().invoke(app, ["replay", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def alerts(*arguments):
    return [json.loads(line) for line in replay(*arguments, "--json").stdout.splitlines()]


def faulty_farm(**how):
    """Twelve days, in which T02 turns by 90° on the eighth."""
    farm = make_farm(days=12, **how)
    farm.direction_deg[farm.at(8) :, 1] += 90
    return farm


def save(path, samples, angle="wind_direction"):
    lines = [f"time,site,turbine,wind_speed,{angle},power"]
    lines += [
        f'{rfc3339(s.time_us)},"{s.site}","{s.turbine}",{s.speed_mps},{s.direction_deg},{s.power_kw}'
        for s in samples
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
