"""Parameters of forecasts."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from firedamp.site.section import Section


class ForecastSettings(Section):
    # What `train` fits. "best" is the candidate that does best on validation data, "kan" is the small
    # KAN-iTransformer, and "kan_itransformer" is the paper's, as printed.
    model: Literal["best", "kan", "kan_itransformer"] = "best"
    most_epochs: Annotated[int, Field(ge=1, le=1000)] = 30  # of either KAN-iTransformer; the small one takes 5 at most

    PAPER: ClassVar[dict[str, Any]] = {"model": "kan_itransformer"}
