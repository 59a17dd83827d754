"""What every Firedamp HTTP server has."""

from typing import Any

from fastapi import FastAPI

from firedamp.runtime.backend import Backend
from firedamp.web.callers import Doorkeeper
from firedamp.web.guard import Guard
from firedamp.web.problems import PROBLEM_JSON, Problem, answer_errors_as_problems

_PROBLEM = {"content": {PROBLEM_JSON: {"schema": Problem.model_json_schema()}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused, and `detail` says why.", **_PROBLEM},
    503: {"description": "A server is down. Send the request again after `Retry-After` seconds.", **_PROBLEM},
}


def install(app: FastAPI, backend: Backend) -> None:
    """Call it before adding routes. Services that share an app may each call it."""
    if hasattr(app.state, "doorkeeper"):
        return
    app.state.backend = backend
    app.state.doorkeeper = Doorkeeper(backend.engine)
    app.router.responses.update(_PROBLEMS)
    app.add_middleware(Guard)
    answer_errors_as_problems(app)
