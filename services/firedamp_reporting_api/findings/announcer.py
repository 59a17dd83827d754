"""Tells the stages which readings were no gas, so that they leave them out of their scores."""

import asyncio

import structlog
from sqlalchemy import Connection, select

from firedamp.clock import DAY_MS
from firedamp.findings import NOT_GAS
from firedamp.outages import OUTAGES, describe_outage
from firedamp.runtime.backend import Backend
from firedamp.schemas.control import ExcludedSpan, ReadingsExcluded
from firedamp.schemas.outlooks import MEMORY_MS
from firedamp.store.tables import findings
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.parameters import OpenPeriod
from firedamp_reporting_api.store.findings import finding_of, select_findings

_SCORED_MS = MEMORY_MS + DAY_MS  # the outlook reaches furthest back
_RESTATE_EVERY_S = 600

log = structlog.get_logger()


async def announce_exclusions(backend: Backend, site: str) -> None:
    """An outage only puts it off, until it is restated."""
    try:
        if message := await pipeline.read(backend, lambda db: _exclusions(db, site)):
            await backend.submit(site, message)
    except OUTAGES as error:
        log.warning("findings have not reached the scores yet", site=site, cause=describe_outage(error))


async def restate_exclusions(backend: Backend) -> None:
    """This heals a lost message, and takes back a finding whose row has grown."""
    concerned = select(findings.c.site).where(findings.c.cause.in_(NOT_GAS)).distinct()
    while True:
        await asyncio.sleep(_RESTATE_EVERY_S)
        for site in await pipeline.read(backend, lambda db: db.scalars(concerned).all()):
            await announce_exclusions(backend, site)


def _exclusions(connection: Connection, site: str) -> ReadingsExcluded | None:
    """None if nobody has called a recent exceedance a gas test or meter fault, even in an entry since corrected."""
    _, end_ms = OpenPeriod(None, None).recent_span(connection, site)
    span = OpenPeriod(end_ms - _SCORED_MS, None).span()
    ever = select_findings(site, *span, corrected=True).where(findings.c.cause.in_(NOT_GAS))
    if connection.execute(ever.limit(1)).first() is None:
        return None
    current = map(finding_of, connection.execute(select_findings(site, *span)).all())
    return ReadingsExcluded(
        spans=tuple(ExcludedSpan(it.sensor, it.start_ms, it.end_ms) for it in current if it.excluded)
    )
