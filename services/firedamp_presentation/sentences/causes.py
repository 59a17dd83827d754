"""Causes in a miner's words, the same in an alarm and in the account of an event."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from firedamp.schemas.causes import Cause
from firedamp.schemas.reasons import Code, Reason
from firedamp.site import Site
from firedamp_presentation.sentences import worded
from firedamp_presentation.wording import clock, quantity

_STOPPED_SHARE = 0.1  # of the normal air; below it, a factor would only be the meter's rounding


def with_words(site: Site, causes: Iterable[Cause]) -> tuple[Cause, ...]:
    return tuple(replace(it, **worded(what=_what(site, it), action=_action(it))) for it in causes)


def cause_lines(causes: Sequence[Cause]) -> tuple[tuple[str, ...], tuple[Reason | None, ...]]:
    """The main cause, what to do about it, and then the other causes: in English, and as codes."""
    lines = [(cause.what, cause.what_code) for cause in causes]
    lines[1:1] = [(cause.action, cause.action_code) for cause in causes[:1]]
    return tuple(text for text, _ in lines), tuple(code for _, code in lines)


def _what(site: Site, cause: Cause) -> Reason:
    sensor, meter = site.sensors.get(cause.sensor or ""), site.sensors.get(cause.meter)
    figures: dict[str, object] = {
        "sensor": f"{cause.sensor} ({sensor.location})" if sensor and sensor.location else cause.sensor,
        "before": quantity(cause.before, sensor, unit=False),
        "value": quantity(cause.value, sensor),
        "time": clock(cause.start_ms, site.timezone, seconds=False),
        "span_ms": max(60_000, round(cause.end_ms - cause.start_ms, -3) // 60_000 * 60_000),
        "meter": cause.meter,
        "gas_before": quantity(cause.gas_before, meter, unit=False),
        "gas": quantity(cause.gas, meter),
    }
    code = Code.CAUSE_GAS_JUMPED if cause.sudden and cause.kind == "unknown" else Code[f"CAUSE_{cause.kind.upper()}"]
    if cause.kind == "air_loss" and cause.before and cause.value is not None:
        if (left := cause.value / cause.before) < _STOPPED_SHARE:
            code = Code.CAUSE_AIR_REVERSED if left < -_STOPPED_SHARE else Code.CAUSE_AIR_STOPPED
        else:
            figures["factor"] = round(1 / left, 1)
    elif cause.kind == "cutting" and cause.tentative:
        code = Code.CAUSE_CUTTING_TENTATIVE
    return code(**{name: figures[name] for name in code.params})


def _action(cause: Cause) -> Reason:
    jumped = cause.sudden and cause.kind in ("unknown", "gas_upstream")
    return Code.REMEDY_GAS_JUMPED() if jumped else Code[f"REMEDY_{cause.kind.upper()}"]()
