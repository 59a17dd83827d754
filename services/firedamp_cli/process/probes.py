"""What a supervisor and Prometheus ask of every process. None of it needs a token."""

from collections.abc import Sequence

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import Engine, select

from firedamp.outages import OUTAGES
from firedamp.runtime.follower import StageConsumer


def add_probes(app: FastAPI, engine: Engine, consumers: Sequence[StageConsumer]) -> None:
    @app.get("/healthz", tags=["operation"])
    async def alive() -> Response:
        """Every stage's loop is moving. A server that is down does not fail this: a restart would not help."""
        return _verdict("stuck", [consumer.service.name for consumer in consumers if not consumer.moving])

    @app.get("/readyz", tags=["operation"])
    def ready() -> Response:
        """The database answers, and every stage has loaded its checkpoints and is not cut off from its topic."""
        waiting = [consumer.service.name for consumer in consumers if not consumer.ready]
        try:
            with engine.connect() as connection:
                connection.execute(select(1))
        except OUTAGES:
            waiting.append("database")
        return _verdict("waiting", waiting)

    @app.get("/metrics", include_in_schema=False)
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _verdict(fault: str, names: list[str]) -> Response:
    return JSONResponse({"status": fault, "for": names}, 503) if names else JSONResponse({"status": "ok"})
