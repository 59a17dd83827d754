"""What every Firedamp HTTP server has."""

from typing import Any

from fastapi import FastAPI

from firedamp.runtime.backend import Backend
from firedamp.web.callers import Authenticator
from firedamp.web.guard import RequestLimitsMiddleware
from firedamp.web.problems import PROBLEM_JSON, ProblemDetails, answer_errors_as_problems

_PROBLEM = {"content": {PROBLEM_JSON: {"schema": ProblemDetails.model_json_schema()}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused, and `detail` says why.", **_PROBLEM},
    503: {"description": "A server is down. Send the request again after `Retry-After` seconds.", **_PROBLEM},
}


def configure_app(app: FastAPI, backend: Backend) -> None:
    """Call it before adding routes. Services that share an app may each call it."""
    if hasattr(app.state, "authenticator"):
        return
    app.state.backend = backend
    app.state.authenticator = Authenticator(backend.engine)
    app.router.responses.update(_PROBLEMS)
    app.add_middleware(RequestLimitsMiddleware)
    answer_errors_as_problems(app)
    describe = app.openapi
    app.openapi = lambda: _as_version_3_1(describe())  # type: ignore[method-assign]


def _as_version_3_1(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI states 3.1, but describes a stream with `itemSchema`, which came with 3.2."""
    answers = (
        it for path in document["paths"].values() for route in path.values() for it in route["responses"].values()
    )
    for media in (media for answer in answers for media in answer.get("content", {}).values()):
        if "itemSchema" in media:
            media |= {"schema": {"type": "string"}, "x-itemSchema": media.pop("itemSchema")}
    return document
