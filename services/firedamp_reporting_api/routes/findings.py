"""Findings: each exceedance's cause, what was done, and who signed."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row

from firedamp.clock import now_ms
from firedamp.errors import Conflict
from firedamp.findings import NOT_GAS, Finding, FindingCause, FindingStatus
from firedamp.store.tables import exceedances, findings
from firedamp_presentation.language import _
from firedamp_presentation.sheets import to_csv
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Reason, RequestBody, example
from firedamp_reporting_api.bodies.exports import CsvResponse, download, every_page
from firedamp_reporting_api.bodies.results import ExceedanceItem, Item
from firedamp_reporting_api.dependencies import MayOperate, TheBackend
from firedamp_reporting_api.findings.agreement import Agreement, agreement_of
from firedamp_reporting_api.findings.announcer import announce_exclusions
from firedamp_reporting_api.findings.suggestion import suggest_cause
from firedamp_reporting_api.paging import Page, Pager, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store import findings as store
from firedamp_reporting_api.times import TimeOut, format_time

router = APIRouter(prefix="/v1/sites/{site}", tags=["Findings"])

_CSV_FIELDS = (
    "sensor",
    "start",
    "end",
    "peak",
    "cause",
    "status",
    "suggested",
    "action",
    "who",
    "time",
    "exceedance_id",
)
# A spreadsheet may drop a time's zone, so the titles say it too.
_CSV_TITLES = {"start": "start_utc", "end": "end_utc", "time": "signed_utc"}


class FindingRequest(RequestBody):
    model_config = example(cause="cutting", action="Slowed the shearer, and moved the brattice up.")

    cause: FindingCause
    action: Reason = Field(description="What was done.")


class FindingItem(Item):
    model_config = example(
        finding_id=412,
        exceedance_id="longwall-MM116-high-20200106T070130Z",
        sensor="MM116",
        start="2020-01-06T07:01:30Z",
        end="2020-01-06T07:03:00Z",
        peak=2.2,
        cause="gas_test",
        suggested="gas_test",
        agrees=True,
        action="Weekly test. The fitter forgot to declare it.",
        who="ewa",
        time="2020-01-06T09:12:00Z",
        status="confirmed",
    )

    finding_id: int = Field(validation_alias="entry_id", description="Its entry in the audit log.")
    exceedance_id: str
    sensor: str
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms")
    peak: float
    cause: FindingCause
    suggested: str | None = Field(description="Firedamp's cause then. `meter` is a gas test or a meter fault.")
    agrees: bool | None = Field(description="Null if Firedamp named no cause.")
    action: str
    who: str
    time: TimeOut = Field(validation_alias="at_ms")
    status: FindingStatus = Field(
        description="`signed` is real gas. A gas test or meter fault is `unconfirmed` until an engineer signs it, and "
        "then `confirmed`. `outdated` means that the exceedance has grown since."
    )


class ExceedanceFindings(BaseModel):
    suggested: str | None = Field(description="Firedamp's cause. `meter` is a gas test or a meter fault.")
    why: str
    entries: list[FindingItem] = Field(description="Newest first. The first holds, and corrects the others.")


def _item(row: Row[*tuple[Any, ...]]) -> FindingItem:
    return FindingItem.model_validate(store.finding_of(row))


@router.get("/findings", dependencies=GIVES_VERSION)
def list_findings(
    site: TheSite,
    backend: TheBackend,
    period: AnyPeriod,
    paging: Paging,
    corrected: Annotated[bool, Query(description="Also list the entries that a later one replaced.")] = False,
) -> Page[FindingItem]:
    """The current finding of each exceedance that overlaps the period, oldest exceedance first."""
    query = store.select_findings(site.site, *period.span(), corrected=corrected)
    with backend.engine.connect() as connection:
        return paging.fetch(connection, query, [findings.c.start_ms, findings.c.entry_id], _item)


@router.get("/findings.csv", response_class=CsvResponse)
def export_findings(site: TheSite, backend: TheBackend, period: AnyPeriod) -> CsvResponse:
    """For `--findings` of `train`, `evaluate` and `analyze`. It is UTF-8 with a byte order mark."""

    def fetch(paging: Pager) -> Page[FindingItem]:
        return list_findings(site, backend, period, paging)

    pieces = (to_csv([site.site, *(it[name] for name in _CSV_FIELDS)] for it in items) for items in every_page(fetch))
    header = ["site", *(_CSV_TITLES.get(name, name) for name in _CSV_FIELDS)]
    return download(f"{site.site}-findings", header, pieces, for_excel=True)


@router.get("/findings/open", dependencies=GIVES_VERSION)
def list_open_findings(site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging) -> Page[ExceedanceItem]:
    """Exceedances whose finding is missing, unconfirmed or outdated, newest first."""
    query = store.select_register(site.site, *period.span()).where(store.IS_OPEN)
    keys = [exceedances.c.start_ms, exceedances.c.exceedance_id]
    with backend.engine.connect() as connection:
        return paging.fetch(connection, query, keys, ExceedanceItem.model_validate, descending=True)


@router.get("/findings/agreement")
def get_agreement(site: TheSite, backend: TheBackend, period: AnyPeriod) -> Agreement:
    """How often people agreed with Firedamp's cause."""
    with backend.engine.connect() as connection:
        return agreement_of(store.findings_between(connection, site.site, *period.span()).values())


@router.get("/exceedances/{exceedance_id:path}/findings", dependencies=GIVES_VERSION)
def get_exceedance_findings(site: TheSite, backend: TheBackend, exceedance_id: str) -> ExceedanceFindings:
    with backend.engine.connect() as connection:
        cause, why = suggest_cause(connection, site.site, store.exceedance_of(connection, site.site, exceedance_id))
        entries = store.entries_of(connection, site.site, exceedance_id)
    return ExceedanceFindings(suggested=cause, why=why, entries=list(map(FindingItem.model_validate, entries)))


@router.post("/exceedances/{exceedance_id:path}/findings", status_code=201)
async def sign_finding(
    caller: MayOperate, site: TheSite, exceedance_id: str, body: FindingRequest, backend: TheBackend, seen: IfMatch
) -> FindingItem:
    """The caller signs it. It replaces an earlier one, which stays on record. No finding changes an alarm."""

    def sign(connection: Connection) -> Finding:
        seen.check_finding(connection, site.site, exceedance_id)
        row = store.exceedance_of(connection, site.site, exceedance_id)
        if row.calibration:
            raise Conflict(_("This is the test gas of a declared calibration, so it needs no finding."))
        if row.ongoing and body.cause in NOT_GAS:
            raise Conflict(_("This exceedance has not ended. Until it has, it counts as gas."))
        action = "finding.correct" if store.entries_of(connection, site.site, exceedance_id) else "finding.sign"
        details = {"exceedance_id": exceedance_id, "start": format_time(row.start_ms), "finding": body.cause}
        entry = {
            "entry_id": audit.record(connection, caller, action, row.sensor, body.action, site.site, **details),
            **{name: getattr(row, name) for name in ("exceedance_id", "sensor", "start_ms", "end_ms", "peak")},
            **body.model_dump(),
            "site": site.site,
            "suggested": suggest_cause(connection, site.site, row).cause,
            "who": caller.name,
            "by_engineer": caller.may("engineer", site.site),
            "at_ms": now_ms(),
        }
        connection.execute(findings.insert(), entry)
        return store.entries_of(connection, site.site, exceedance_id)[0]

    signed = await pipeline.write(backend, sign)
    await announce_exclusions(backend, site.site)
    return FindingItem.model_validate(signed)
