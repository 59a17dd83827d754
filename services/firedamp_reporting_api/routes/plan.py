"""The mine's plan: its picture, the places of sensors and air directions, its versions, and replays of events."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Annotated, Any, Self

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection
from starlette.datastructures import UploadFile

from firedamp.clock import now_ms
from firedamp.errors import Conflict, InputError
from firedamp.schemas.grades import Grade
from firedamp.store.tables import plans
from firedamp.validation import plain_problem
from firedamp.web.guard import allow_body
from firedamp_presentation.language import _
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Comment, RequestBody, example
from firedamp_reporting_api.dependencies import MayEngineer, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import TheSite, current_site, sensor_of
from firedamp_reporting_api.plan import store
from firedamp_reporting_api.plan.layout import Arrow, Layout, Place
from firedamp_reporting_api.plan.picture import MAX_PICTURE_BYTES, MEDIA_TYPE, clean_picture, too_many_bytes
from firedamp_reporting_api.plan.replay import read_replay
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.grade import SensorCondition
from firedamp_reporting_api.store.events import event_of, event_row
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1/sites/{site}", tags=["Plan"])

_FORM_BYTES = 20_000  # beside the picture
_DECODER = ThreadPoolExecutor(1, "plan-picture")  # one at a time, since a picture can take 500 MB to decode
_PICTURE_HEADERS = {
    "Cache-Control": "private, max-age=31536000, immutable",  # its address is a digest of it
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
}


class PictureItem(BaseModel):
    url: str
    width_px: int
    height_px: int


class PlanItem(BaseModel):
    version: int = Field(description="0 if the site has never had a plan.")
    time: TimeOut | None
    user: str
    reason: str
    picture: PictureItem | None
    sensors: dict[str, Place]
    arrows: list[Arrow]

    @classmethod
    def of(cls, plan: store.Plan) -> Self:
        size = {"width_px": plan.width_px, "height_px": plan.height_px}
        return cls(
            version=plan.version,
            time=plan.changed_ms or None,
            user=plan.who,
            reason=plan.reason,
            picture=PictureItem.model_validate({"url": plan.picture_url, **size}) if plan.picture_id else None,
            sensors=plan.layout.sensors,
            arrows=plan.layout.arrows,
        )


class NewLayout(Layout):
    model_config = example(
        sensors={"MM116": {"at": {"x": 0.8, "y": 0.3}, "label": {"x": 0.85, "y": 0.2}}},
        arrows=[{"start": {"x": 0.7, "y": 0.3}, "end": {"x": 0.5, "y": 0.3}, "air": "return"}],
        reason="The face has advanced",
    )

    reason: Comment = ""


class EarlierVersion(RequestBody):
    model_config = example(version=3, reason="The wrong picture was uploaded")

    version: int = Field(ge=1, lt=2**31)
    reason: Comment = ""


class _PictureFields(BaseModel, extra="forbid"):
    keep_places: bool = Field(False, description="Only for a picture of the same area, at the same scale.")
    reason: Comment = ""


class SensorReplay(BaseModel):
    """Each list has an entry for each step."""

    values: list[float | None] = Field(description="The worst reading of the step, or the last that was seen.")
    grades: list[Grade]
    conditions: list[SensorCondition]


class ReplayItem(BaseModel):
    plan: PlanItem = Field(description="As it was when the event began.")
    step_s: float
    times: list[TimeOut] = Field(description="When each step starts.")
    sensors: dict[str, SensorReplay]


def _picture_form() -> dict[str, Any]:
    fields = {"picture": {"type": "string", "format": "binary"}} | _PictureFields.model_json_schema()["properties"]
    schema = {"type": "object", "required": ["picture"], "properties": fields}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.get("/plan", dependencies=GIVES_VERSION)
def get_plan(site: TheSite, backend: TheBackend) -> PlanItem:
    """It leaves out a sensor that has been moved, or has left the site file, since it was placed."""
    with backend.engine.connect() as connection:
        return PlanItem.of(store.current_plan(connection, site))


@router.put("/plan")
def place_on_plan(caller: MayEngineer, site: str, body: NewLayout, backend: TheBackend, seen: IfMatch) -> PlanItem:
    """Replaces all places and air directions. The picture stays."""
    with backend.engine.begin() as connection:
        seen.check_plan(connection, site)
        in_force = current_site(connection, site)
        for name in body.sensors:
            sensor_of(in_force, name)
        picture_id = _required_picture(connection, site)
        layout = Layout(sensors=body.sensors, arrows=body.arrows)
        return PlanItem.of(store.add_version(connection, caller, site, "plan.place", body.reason, picture_id, layout))


def _required_picture(connection: Connection, site: str) -> str:
    if (picture_id := store.plan_in_force(connection, site).picture_id) is None:
        raise Conflict(_("The plan has no picture. Upload one first."))
    return picture_id


@router.put("/plan/picture", openapi_extra=_picture_form())
async def upload_plan_picture(
    caller: MayEngineer, site: TheSite, request: Request, backend: TheBackend, seen: IfMatch
) -> PlanItem:
    """PNG, JPEG, WebP, GIF, BMP or TIFF, of up to 20 MB and 50 million pixels. Only its pixels are kept."""
    upload, fields = await _read_form(request)
    picture = await asyncio.wrap_future(_DECODER.submit(copy_context().run, clean_picture, upload))

    def save(connection: Connection) -> store.Plan:
        seen.check_plan(connection, site.site)
        layout = store.current_plan(connection, site).layout if fields.keep_places else Layout()
        store.add_picture(connection, site.site, picture)
        return store.add_version(
            connection, caller, site.site, "plan.upload", fields.reason, picture.picture_id, layout
        )

    return PlanItem.of(await pipeline.write(backend, save))


async def _read_form(request: Request) -> tuple[bytes, _PictureFields]:
    allow_body(request, MAX_PICTURE_BYTES + _FORM_BYTES)
    try:
        async with request.form(max_files=1, max_fields=2) as form:
            sent = dict(form)
            if not isinstance(file := sent.pop("picture", None), UploadFile):
                raise InputError(_("Send the file as the form field 'picture'."))
            if (file.size or 0) > MAX_PICTURE_BYTES:
                raise HTTPException(413)
            return await file.read(), _PictureFields.model_validate(sent)
    except HTTPException as error:
        if error.status_code == 413:
            raise HTTPException(413, too_many_bytes()) from None
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{str(fault['loc'][0])[:200]}: {plain_problem(fault)}") from None


@router.delete("/plan/picture")
def remove_plan_picture(
    caller: MayEngineer, site: TheSite, backend: TheBackend, seen: IfMatch, reason: Annotated[Comment, Query()] = ""
) -> PlanItem:
    """The console goes back to the schematic. Earlier versions keep their picture."""
    with backend.engine.begin() as connection:
        seen.check_plan(connection, site.site)
        _required_picture(connection, site.site)
        return PlanItem.of(store.add_version(connection, caller, site.site, "plan.remove", reason, None, Layout()))


@router.get("/plan/pictures/{picture_id}", response_class=Response, responses={200: {"content": {MEDIA_TYPE: {}}}})
def get_plan_picture(site: TheSite, picture_id: str, backend: TheBackend) -> Response:
    with backend.engine.connect() as connection:
        return Response(store.picture_content(connection, site.site, picture_id), 200, _PICTURE_HEADERS, MEDIA_TYPE)


@router.get("/plan/history")
def list_plan_history(site: TheSite, backend: TheBackend, paging: Paging) -> Page[PlanItem]:
    """Each version as it was saved, newest first."""
    with backend.engine.connect() as connection:
        query, keys = store.select_plans(site.site), [plans.c.version]
        return paging.fetch(connection, query, keys, lambda row: PlanItem.of(store.plan_of(row)), descending=True)


@router.post("/plan/restore")
def restore_plan(
    caller: MayEngineer, site: TheSite, body: EarlierVersion, backend: TheBackend, seen: IfMatch
) -> PlanItem:
    """Saves an earlier version as the newest, without the sensors that have been moved or removed since."""
    with backend.engine.begin() as connection:
        seen.check_plan(connection, site.site)
        old = store.true_at(connection, store.stored_plan(connection, site.site, body.version), site, now_ms())
        new = store.add_version(connection, caller, site.site, "plan.restore", body.reason, old.picture_id, old.layout)
    return PlanItem.of(new)


@router.get("/events/{event_id}/replay")
def replay_event(site: TheSite, event_id: str, backend: TheBackend) -> ReplayItem:
    """Every sensor from before the event until after it, judged by the limits of that time."""
    with backend.engine.connect() as connection:
        event = event_of(event_row(connection, site.site, event_id))
        window = SiteHistory.around(connection, site, event)
        plan = store.plan_in_force(connection, site.site, event.start_ms)
        plan = store.true_at(connection, plan, window.site_at(event.start_ms), event.start_ms)
        replay = read_replay(connection, window, window.site.names)
    sensors = {
        name: SensorReplay(
            values=[it.value for it in states],
            grades=[it.grade for it in states],
            conditions=[it.condition for it in states],
        )
        for name, states in replay.states.items()
    }
    return ReplayItem(plan=PlanItem.of(plan), step_s=replay.step_ms / 1000, times=replay.times_ms, sensors=sensors)
