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
