"""What the bodies of requests and answers have in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from firedamp_presentation.language import _

MAX_TEXT_LENGTH = 2000
_NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store one


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError(_("this must not be blank"))
    return text


Name = Annotated[str, Field(min_length=1, max_length=200, pattern=_NO_NUL)]
Comment = Annotated[str, Field(max_length=MAX_TEXT_LENGTH, pattern=_NO_NUL)]
Reason = Annotated[Comment, Field(min_length=1), AfterValidator(_not_blank)]


class RequestBody(BaseModel):
    """A misspelt key is refused, so that nobody believes that it took effect."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class ReasonRequest(RequestBody):
    model_config = example(reason="Agreed with the ventilation officer")

    reason: Reason
