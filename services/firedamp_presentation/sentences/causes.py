"""Causes in a miner's words, the same in an alarm and in the account of an event."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from firedamp.clock import MINUTE_MS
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
    figures: dict[str, Callable[[], object]] = {
        "sensor": lambda: f"{cause.sensor} ({sensor.location})" if sensor and sensor.location else cause.sensor,
        "before": lambda: quantity(cause.before, sensor, unit=False),
        "value": lambda: quantity(cause.value, sensor),
        "factor": lambda: round(1 / _share_left(cause), 1),
        "time": lambda: clock(cause.start_ms, site.timezone, seconds=False),
        "span_ms": lambda: max(1, round((cause.end_ms - cause.start_ms) / MINUTE_MS)) * MINUTE_MS,
        "meter": lambda: cause.meter,
        "gas_before": lambda: quantity(cause.gas_before, meter, unit=False),
        "gas": lambda: quantity(cause.gas, meter),
    }
    code = _code(cause)
    return code(**{name: figure() for name, figure in figures.items() if name in code.params})


def _code(cause: Cause) -> Code:
    match cause.kind:
        case "air_loss" if (left := _share_left(cause)) < _STOPPED_SHARE:
            return Code.CAUSE_AIR_REVERSED if left < -_STOPPED_SHARE else Code.CAUSE_AIR_STOPPED
        case "cutting" if cause.tentative:
            return Code.CAUSE_CUTTING_TENTATIVE
        case "unknown" if cause.sudden:
            return Code.CAUSE_GAS_JUMPED
    return Code[f"CAUSE_{cause.kind.upper()}"]


def _share_left(loss: Cause) -> float:
    assert loss.before and loss.value is not None
    return loss.value / loss.before


def _action(cause: Cause) -> Reason:
    jumped = cause.sudden and cause.kind in ("unknown", "gas_upstream")
    return Code.REMEDY_GAS_JUMPED() if jumped else Code[f"REMEDY_{cause.kind.upper()}"]()
