"""Models: adding one, running it in shadow, promoting it and rolling it back."""

import re
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection
from starlette.datastructures import UploadFile

from firedamp.errors import InputError
from firedamp.models import MANIFEST, MAX_MODEL_BYTES, Model
from firedamp.store.setups import SetupRecord
from firedamp.web.guard import allow_body, check_nesting
from firedamp_presentation.language import _
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Comment, Name, Reason, RequestBody, example
from firedamp_reporting_api.dependencies import MayEngineer, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.routes.setup import SetupItem
from firedamp_reporting_api.store import setup_changes, setups

router = APIRouter(prefix="/v1/sites/{site}/models", tags=["Models"])

MAX_MODEL_FILES = 100
_FORM = {
    "type": "object",
    "required": ["files"],
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "reason": {"type": "string"},
    },
}


class ModelItem(BaseModel):
    version: str
    state: Literal["in_force", "shadow", "stored"]
    targets: tuple[str, ...]
    data_start: str
    data_end: str


class ModelChange(RequestBody):
    model_config = example(version="5d41402abc4b", reason="A week in shadow with half the false warnings")

    version: Name | None = Field(None, description="For `shadow` and `promote`. Without it, the shadow is promoted.")
    reason: Reason


def _item(model: Model, setup: SetupRecord) -> ModelItem:
    trained = model.manifest
    in_force, shadow = model.version == setup.model_version, model.version == setup.shadow_version
    return ModelItem(
        version=model.version,
        state="in_force" if in_force else "shadow" if shadow else "stored",
        targets=trained.targets,
        data_start=trained.data_start,
        data_end=trained.data_end,
    )


@router.get("", dependencies=GIVES_VERSION)
def list_models(site: TheSite, backend: TheBackend, paging: Paging) -> Page[ModelItem]:
    with backend.engine.connect() as connection:
        setup = setups.required_setup(connection, site.site)
        items = [_item(model, setup) for model in setups.list_models(connection, site.site)]
    return paging.cut(items, lambda item: f"{item.data_end[:40]} {item.version}")


@router.post(
    "", status_code=201, openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _FORM}}}}
)
async def add_model(caller: MayEngineer, site: TheSite, request: Request, backend: TheBackend) -> ModelItem:
    """Send the files of a folder that `firedamp train` wrote. It does nothing until it is shadowed or promoted."""
    allow_body(request, MAX_MODEL_BYTES)
    async with request.form(max_files=MAX_MODEL_FILES, max_fields=1) as form:
        sent = {part.filename: part for part in form.getlist("files") if isinstance(part, UploadFile)}
        if MANIFEST not in sent:
            problem = _("Send the model's files as the form field 'files'. %(file)s is not among them.")
            raise InputError(problem % {"file": MANIFEST})
        if not all(re.fullmatch(r"\w[\w.-]{0,99}", name or "") for name in sent):
            raise InputError(_("A model's files have plain names, without a folder."))
        manifest = {MANIFEST: await sent[MANIFEST].read()}
        check_nesting(manifest[MANIFEST])
        listed = Model(manifest).manifest.sha256
        model = Model({name: await sent[name].read() for name in listed if name in sent} | manifest)
        try:
            reason = TypeAdapter(Comment).validate_python(form.get("reason", ""))
        except ValidationError:
            raise InputError("reason: " + _("this is too long, or is not text.")) from None
    await pipeline.write(backend, lambda db: setup_changes.add_model(db, caller, site.site, model, reason))
    return _item(model, await pipeline.read(backend, lambda db: setups.required_setup(db, site.site)))


@router.post("/{action}")
async def change_model(
    caller: MayEngineer,
    site: TheSite,
    action: Literal["shadow", "unshadow", "promote", "roll-back", "withdraw"],
    body: ModelChange,
    backend: TheBackend,
    seen: IfMatch,
) -> SetupItem:
    """A shadow is scored beside the model in force, and sounds nothing. No restart is needed."""
    change = "roll_back" if action == "roll-back" else action

    def store(connection: Connection) -> SetupRecord:
        seen.check_setup(connection, site.site)
        return setup_changes.change_model(connection, caller, site.site, change, body.version, body.reason)

    return SetupItem.of(await pipeline.change_setup(backend, store))
