"""No data, or none that can be used."""

from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.history import Subject
from monitor.engine.results import Evidence, Judgement
from monitor.engine.times import SECOND_US

KEY = "silent"


def check_turbine(subject: Subject) -> Finding:
    record, clock = subject.record, subject.state.clocks[subject.index]
    if not record["quiet_us"]:
        return Finding(KEY, Verdict.GOOD, "silent")
    last_us = int(record["last_us"] or clock["latest_us"])
    cause = "unusable" if clock["latest_us"] - last_us > record["quiet_us"] / 2 else "no_data"
    if int(record["last_judgement"]) == Judgement.OUT_OF_STEP:
        cause, last_us = "out_of_step", subject.now_us - int(record["quiet_us"])
    return Finding(
        KEY,
        Verdict.BAD,
        "silent",
        last_us,
        {
            "cause": cause,
            "silent_s": int(record["quiet_us"]) // SECOND_US,
            "period_s": round(int(clock["period_us"]) / SECOND_US, 1),
        },
    )


def site_is_silent(since_us: int, silent_us: int, cause: str) -> Finding:
    evidence: Evidence = {"cause": cause, "silent_s": silent_us // SECOND_US}
    return Finding(KEY, Verdict.BAD, "silent", since_us, evidence, "critical")
