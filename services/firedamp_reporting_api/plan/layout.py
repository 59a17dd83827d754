"""What an engineer places on the picture."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from firedamp.site.model import MAX_SENSORS
from firedamp_presentation.language import _
from firedamp_reporting_api.bodies.base import Name, RequestBody

MAX_ARROWS = 200

_LABEL_GAP = 0.1  # of the picture's height
_Share = Annotated[float, Field(ge=0, le=1)]


class Point(RequestBody):
    x: _Share = Field(description="From 0 at the picture's left edge to 1 at its right.")
    y: _Share = Field(description="From 0 at the picture's top to 1 at its bottom.")

    @property
    def xy(self) -> tuple[float, float]:
        return self.x, self.y


class Place(RequestBody):
    at: Point
    label: Point | None = Field(None, description="Where its value is shown. Without it, just above the sensor.")

    @model_validator(mode="after")
    def _default_label(self) -> Self:
        x, y = self.at.xy
        self.label = self.label or Point(x=x, y=round(y - _LABEL_GAP if y > 1.5 * _LABEL_GAP else y + _LABEL_GAP, 4))
        return self


class Arrow(RequestBody):
    """The air goes from `start` to `end`."""

    start: Point
    end: Point
    air: Literal["intake", "return"] = "intake"

    @model_validator(mode="after")
    def _check_direction(self) -> Self:
        if self.start == self.end:
            raise ValueError(_("an air direction must not end where it starts"))
        return self


class Layout(RequestBody):
    sensors: dict[Name, Place] = Field(default={}, max_length=MAX_SENSORS)
    arrows: list[Arrow] = Field(default=[], max_length=MAX_ARROWS)
