"""Why gas rose."""

from typing import Annotated

import msgspec

from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.reasons import Reason

CAUSE_KINDS = ("air_loss", "drainage_loss", "pressure_fall", "cutting", "gas_upstream", "meter", "unknown")
CauseKind = Annotated[str, msgspec.Meta(description="A later release may add kinds.", examples=list(CAUSE_KINDS))]


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """One cause of the gas at a methane meter. In a list of them, the first is the main one."""

    kind: CauseKind
    sensor: str | None = None  # that shows the cause
    meter: str  # whose gas it explains
    start_ms: int  # of the span that the figures were measured over
    end_ms: int
    before: float | None = None  # the sensor's reading before the cause, or its normal one
    value: float | None = None  # and its worst since
    gas_before: float | None = None
    gas: float | None = None
    tentative: bool = False  # the site's history is still too short to confirm it
    sudden: bool = False  # the gas doubled within about a minute
    what: str = ""
    action: str = ""
    what_code: Reason | None = None
    action_code: Reason | None = None


class CauseTrace(msgspec.Struct, frozen=True):
    """A cause's sensor and the gas, over the time in which that cause acts."""

    sensor: str
    times_ms: Ints
    values: Floats
    gas: Floats
