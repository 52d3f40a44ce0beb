"""An account, for a person, of how messages are read."""

import math
from collections import Counter
from collections.abc import Iterator

from monitor.engine.inputs import EXTRAS
from monitor.engine.limits import MAX_NACELLE_DEG, MAX_SPEED_MPS, latest_believable_us
from monitor.engine.samples import Refusal, Sample, Signal
from monitor.engine.times import rfc3339
from monitor.ingest.payloads.decoded import Blank, Decoded, refusal_advice
from monitor.ingest.payloads.values import is_calm
from monitor.ingest.vocabulary.units import own_unit

_PAYLOAD_SHOWN = 300
_LINES_A_MESSAGE = 8
_RANGE_DEG = {
    Signal.DIRECTION: (0, 360),
    Signal.NACELLE: (-MAX_NACELLE_DEG, MAX_NACELLE_DEG),
    Signal.VANE: (-360, 360),
    Signal.NONE: (0, 360),
}


class Transcript:
    """Gives the lines to print for each message, up to `show` of each outcome, and a summary."""

    def __init__(self, calm_below_mps: float, show: int) -> None:
        self.messages = 0
        self.samples = 0
        self._calm_below_mps = calm_below_mps
        self._show = show
        self._outcomes: Counter[str] = Counter()
        self._turbines: set[tuple[str, str]] = set()
        self._rejected: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        self._passed_over = 0
        self._passed_over_cause = ""

    def message(
        self, topic: str, payload: bytes, retained: bool, decoded: Decoded, now_us: int
    ) -> list[str]:
        self.messages += 1
        if decoded.ignored and not decoded.rejected:
            self._passed_over += 1
            self._passed_over_cause = decoded.ignored
        findings = list(self._findings(decoded, now_us)) or [
            ("passed over", decoded.ignored) if decoded.ignored else ("noted", "no sample yet")
        ]
        return self._lines(heading(topic, payload, retained), findings)

    def timeouts(self, decoded: Decoded, now_us: int) -> list[str]:
        return self._lines("after a wait for other tags", list(self._findings(decoded, now_us)))

    def summary(self) -> list[str]:
        sites = {site for site, _ in self._turbines}
        lines = [
            f"{_counted(self.messages, 'message')}: {_counted(self.samples, 'usable sample')} "
            f"of {_counted(len(self._turbines), 'turbine')} at {_counted(len(sites), 'site')}, "
            f"{self._rejected.total()} rejected, {self._passed_over} passed over."
        ]
        lines += [
            f"  {count} {reason}: {self._causes[reason]}"
            for reason, count in self._rejected.most_common()
        ]
        if self._passed_over and not self.samples:
            lines.append(f"  {self._passed_over} passed over: {self._passed_over_cause}")
        if max(self._outcomes.values(), default=0) > self._show:
            lines.append("Not every message is shown; --show sets how many.")
        return lines

    def _findings(self, decoded: Decoded, now_us: int) -> Iterator[tuple[str, str]]:
        for rejection in decoded.rejected:
            yield self._reject(rejection.reason.value, rejection.detail)
        for sample in decoded.samples:
            if type(sample) is Blank:
                continue
            if refusal := refusal_of(sample, self._calm_below_mps, now_us):
                reason = refusal.name.lower()
                yield self._reject(reason, f"{_describe(sample)}: {refusal_advice(reason)}")
            else:
                self.samples += 1
                self._turbines.add((sample.site, sample.turbine))
                calm = is_calm(sample.speed_mps, self._calm_below_mps)
                yield "read", _describe(sample) + (" (calm)" if calm else "")
        for topic, _ in decoded.publish:
            yield "sent", f"a rebirth request to {_printable(topic)}"

    def _reject(self, reason: str, cause: str) -> tuple[str, str]:
        self._rejected[reason] += 1
        self._causes[reason] = cause
        return f"rejected as {reason}", cause

    def _lines(self, head: str, findings: list[tuple[str, str]]) -> list[str]:
        outcomes = {outcome for outcome, _ in findings}
        self._outcomes.update(outcomes)
        if all(self._outcomes[outcome] > self._show for outcome in outcomes):
            return []
        findings.sort(key=lambda finding: finding[0] == "read")
        lines = [head, *(f"  {outcome}: {text}" for outcome, text in findings[:_LINES_A_MESSAGE])]
        if len(findings) > _LINES_A_MESSAGE:
            lines.append(f"  and {len(findings) - _LINES_A_MESSAGE} more")
        return lines


def refusal_of(sample: Sample, calm_below_mps: float, now_us: int) -> Refusal | None:
    """What the engine will say of this sample by itself. Asking it would mean compiling it."""
    speed_mps, angle_deg = sample.speed_mps, sample.direction_deg
    if sample.time_us > latest_believable_us(now_us):
        return Refusal.FUTURE
    if math.isinf(speed_mps) or math.isinf(angle_deg):
        return Refusal.NOT_FINITE
    if math.isnan(speed_mps):
        return Refusal.MISSING_VALUE
    if not 0 <= speed_mps <= MAX_SPEED_MPS:
        return Refusal.OUT_OF_RANGE
    if math.isnan(angle_deg):
        needs_none = sample.signal is Signal.NONE or is_calm(speed_mps, calm_below_mps)
        return None if needs_none else Refusal.MISSING_VALUE
    low_deg, high_deg = _RANGE_DEG[sample.signal]
    return None if low_deg <= round(angle_deg, 3) <= high_deg else Refusal.OUT_OF_RANGE


def heading(topic: str, payload: bytes, retained: bool) -> str:
    text = payload[: 4 * _PAYLOAD_SHOWN].decode(errors="replace")[:_PAYLOAD_SHOWN]
    text = " ".join(text.split())
    if not text.isprintable() or "\ufffd" in text or not text:
        text = f"({_counted(len(payload), 'byte')})"
    elif len(payload) > _PAYLOAD_SHOWN:
        text += f" ... ({len(payload)} bytes)"
    return f"{_printable(topic[:_PAYLOAD_SHOWN])}{' (retained)' if retained else ''}  {text}"


def _describe(sample: Sample) -> str:
    angle = "angle" if sample.signal is Signal.NONE else sample.signal.name.lower()
    measured = {
        "speed": (sample.speed_mps, "speed"),
        angle: (sample.direction_deg, "angle"),
        "power": (sample.power_kw, "power"),
    }
    for one, value in zip(EXTRAS, sample.extras, strict=False):
        if not math.isnan(value):
            measured[one.key] = value, one.quantity
    values = [
        f"no {name}" if math.isnan(value) else f"{name} {value:g}{_symbol(quantity)}"
        for name, (value, quantity) in measured.items()
    ]
    time = rfc3339(sample.time_us) + ("" if sample.timed else " (time of receipt)")
    return f"site {sample.site}, turbine {sample.turbine}, {time}, {', '.join(values)}"


def _symbol(quantity: str) -> str:
    unit = own_unit(quantity)
    return {"degrees": "°", "C": " °C"}.get(unit, f" {unit}")


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
