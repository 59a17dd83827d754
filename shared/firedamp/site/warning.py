"""Parameters of the early warning."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveFloat

from firedamp.site.section import Section


class WarningSettings(Section):
    method: Literal["probability", "pre_alarm", "trigger"] = "probability"
    # The nuisance budget of `train` and of the live warning. Where one is left out, it is what the pre-alarm costs.
    max_share_in_alert: Annotated[float, Field(gt=0, lt=1)] | None = None
    max_false_per_day: PositiveFloat | None = None

    PAPER: ClassVar[dict[str, Any]] = {"method": "trigger"}
