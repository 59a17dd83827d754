"""Errors as problem details (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from firedamp.errors import Conflict, InputError, NotFound, Unconfirmed
from firedamp.outages import OUTAGES, Unavailable
from firedamp.translation import _
from firedamp.validation import plain_problem

PROBLEM_JSON = "application/problem+json"
RETRY_AFTER_S = 2

log = structlog.get_logger()


class ProblemDetails(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"type": "about:blank", "title": "Not Found", "status": 404, "detail": "No such alarm."}]
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    consequences: list[str] | None = Field(None, description="Of a change that needs confirming.")


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, consequences: list[str] | None = None
) -> JSONResponse:
    # A detail may quote the request, and JSON can carry half of a surrogate pair.
    body = ProblemDetails(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail.encode(errors="replace").decode(),
        consequences=consequences,
    )
    return JSONResponse(body.model_dump(exclude_none=True), status, headers, PROBLEM_JSON)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 405:  # Starlette names the methods of only the first route with this path
            routes = (route for route in iter_route_contexts(app.routes) if route.path_regex.match(request.url.path))
            allowed = ", ".join(sorted({method for route in routes for method in route.methods or ()}))
            return problem(405, f"This path does not take {request.method}.", {"Allow": allowed})
        return problem(error.status_code, str(error.detail), error.headers)

    @app.exception_handler(InputError)
    async def bad_input(_request: Request, error: InputError) -> JSONResponse:
        return problem(404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 422, str(error))

    @app.exception_handler(Unconfirmed)
    async def unconfirmed(_request: Request, error: Unconfirmed) -> JSONResponse:
        return problem(409, str(error), consequences=error.consequences)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return problem(422, "Send the body as JSON, with the header Content-Type: application/json.")
        # The place and the rule, never the value: it may be a password.
        faults = (f"{'.'.join(map(str, fault['loc']))[:200]}: {plain_problem(fault)}" for fault in error.errors()[:10])
        return problem(422, "; ".join(faults))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_request: Request, _error: ClientDisconnect) -> JSONResponse:
        return problem(400, "The connection ended before the body did.")  # a sender that timed out is no fault of ours

    async def unavailable(request: Request, error: Exception) -> JSONResponse:
        # Only the error's type: a driver's message can hold an address or a statement's values.
        log.warning("a server does not answer", path=request.url.path, error=type(error).__name__)
        own = isinstance(error, Unavailable)
        detail = str(error) if own else _("The database does not answer or refuses to write.")
        return problem(503, " ".join([detail, _("Sending this again is safe.")]), {"Retry-After": str(RETRY_AFTER_S)})

    for kind in OUTAGES:
        app.add_exception_handler(kind, unavailable)

    @app.exception_handler(Exception)
    async def failed(_request: Request, _error: Exception) -> JSONResponse:
        return problem(500, "Firedamp failed on this request. Its log has the cause.")
