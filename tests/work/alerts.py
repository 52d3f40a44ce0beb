"""Made-up alerts."""

from monitor.engine.results import Alert


def day(number):
    return f"2015-06-{number:02}T00:00:00Z"


def alert(state="firing", on=2, *, kind="offset", severity="warning", turbine="T1", **more):
    site = more.pop("site", "north")
    incident = more.pop("incident", f"{site}-{turbine}")
    return Alert(
        id=f"{incident}-{state}-{on}",
        incident=incident,
        state=state,
        kind=kind,
        first_kind="offset",
        site=site,
        turbine=turbine,
        severity=severity,
        time=day(on),
        started_at=more.pop("started_at", day(1)),
        summary=f"{turbine} is {state} on day {on}; check the vane.",
        evidence=more | ({"resolution": "recovered"} if state == "resolved" else {}),
    )
