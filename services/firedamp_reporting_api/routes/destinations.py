"""Where a site's alarms are sent. For its administrators only: an address can hold a password."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp import outbox
from firedamp.channels import CHANNELS
from firedamp.channels.base import Wants
from firedamp.clock import now_ms
from firedamp.encryption import SecretKey
from firedamp.errors import NotFound
from firedamp.outbox import Destination
from firedamp.schemas.alarms import Priority
from firedamp.site.languages import Language, LanguageSetting
from firedamp.store.credentials import read_credentials
from firedamp.store.tables import deliveries
from firedamp_presentation.language import _
from firedamp_reporting_api.bodies.base import Comment, Name, RequestBody, example
from firedamp_reporting_api.dependencies import MayAdminister, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.store import audit, destinations
from firedamp_reporting_api.store.review_mailings import ReviewPeriod, mailed_periods
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1/sites/{site}/destinations", tags=["Notifications"])


class NewDestination(RequestBody):
    model_config = example(name="Automation platform", channel="webhook", address="https://scada.example/firedamp")

    name: Name
    channel: Name = Field("webhook", description=" ".join(f"`{name}`: {it.summary}" for name, it in CHANNELS.items()))
    address: str = Field(max_length=destinations.MAX_ADDRESS_CHARS, repr=False)
    wants: Wants | None = Field(None, description="Without it, what suits the channel.")
    lowest_severity: Priority = "advisory"
    language: LanguageSetting | None = Field(None, description="Of notices for people. Without it, the site's.")
    reviews: list[ReviewPeriod] = Field([], description="Also mail the review of each week, or month, or both.")
    outlooks: bool = Field(False, description="Also send the outlook for each shift: an hour before, and at its start.")
    reason: Comment = ""


class RecipientItem(BaseModel):
    recipient: str = Field(description="A mailbox or telephone number. Empty if the address names none.")
    failing_since: TimeOut | None = Field(validation_alias="failing_since_ms")
    last_failure: str | None = Field(description="The result of the latest attempt, if that failed.")


class DestinationItem(BaseModel):
    destination_id: str
    name: str
    channel: str
    address: str = Field(validation_alias="shown_address", description="Without its credentials.")
    wants: Wants
    reviews: list[ReviewPeriod]
    lowest_severity: Priority
    outlooks: bool
    language: Language | None = Field(description="Of notices for people. If null, the site's.")
    failing_since: TimeOut | None = Field(validation_alias="failing_since_ms", description="Of any recipient.")
    recipients: list[RecipientItem]
    gone: bool = Field(description="The receiver answered 410. It gets nothing until a test is delivered.")
    key_missing: bool = Field(description="Its address cannot be decrypted. Put the key back, or enter it again.")


class AddedDestination(DestinationItem):
    secret: str = Field(description="The key to a webhook's signatures, shown this once.")


class DeliveryItem(BaseModel):
    message_id: str
    type: str
    alarm_id: str | None
    sensor: str | None
    recipient: str
    created: TimeOut = Field(validation_alias="created_ms")
    status: Literal["pending", "delivered", "abandoned"]
    attempts: int
    last_attempt: TimeOut | None = Field(validation_alias="last_attempt_ms")
    last_result: str | None


class QueuedTest(BaseModel):
    message_id: str = Field(description="Look for it among the deliveries.")


def describe(connection: Connection, key: SecretKey | None, destination: Destination) -> dict[str, object]:
    """The fields of a `DestinationItem`."""
    recipients = destinations.list_recipients(connection, destination.destination_id)
    return vars(destination) | {
        "recipients": list(map(vars, recipients)),
        "failing_since_ms": min(filter(None, (it.failing_since_ms for it in recipients)), default=None),
        "reviews": mailed_periods(connection, destination.destination_id),
        "key_missing": read_credentials(connection, key, destination.destination_id) is None,
    }


def _destination(_caller: MayAdminister, site: TheSite, destination_id: str, backend: TheBackend) -> Destination:
    with backend.engine.connect() as connection:
        destination = destinations.find_destination(connection, destination_id)
    if destination is None or destination.site != site.site:
        raise NotFound(_("This site has no destination with this id."))
    return destination


TheDestination = Annotated[Destination, Depends(_destination)]


@router.get("")
def list_destinations(_: MayAdminister, site: TheSite, backend: TheBackend, paging: Paging) -> Page[DestinationItem]:
    with backend.engine.connect() as connection:
        found = outbox.list_destinations(connection, site.site)
        items = [DestinationItem.model_validate(describe(connection, backend.secret_key, it)) for it in found]
    return paging.cut(items, lambda item: f"{item.name} {item.destination_id}")


@router.post("", status_code=201)
def add_destination(
    caller: MayAdminister, site: TheSite, body: NewDestination, backend: TheBackend
) -> AddedDestination:
    with backend.engine.begin() as connection:
        key = backend.secret_key
        added, secret = destinations.add_destination(connection, key, site.site, **body.model_dump(exclude={"reason"}))
        item = AddedDestination.model_validate(describe(connection, key, added) | {"secret": secret})
        details = item.model_dump(
            include={
                "destination_id",
                "channel",
                "address",
                "wants",
                "reviews",
                "lowest_severity",
                "language",
                "outlooks",
            }
        )
        audit.record(connection, caller, "destination.add", added.name, body.reason, site.site, **details)
    return item


@router.delete("/{destination_id}", status_code=204)
def remove_destination(
    caller: MayAdminister, destination: TheDestination, backend: TheBackend, reason: Annotated[Comment, Query()] = ""
) -> None:
    with backend.engine.begin() as connection:
        destinations.remove_destination(connection, destination.destination_id)
        details = {"destination_id": destination.destination_id, "address": destination.shown_address}
        audit.record(connection, caller, "destination.remove", destination.name, reason, destination.site, **details)


@router.post("/{destination_id}/test", status_code=202)
def send_test(caller: MayAdminister, destination: TheDestination, backend: TheBackend) -> QueuedTest:
    with backend.engine.begin() as connection:
        message_id = destinations.send_test(connection, destination, now_ms())
        audit.record(connection, caller, "destination.test", destination.name, site=destination.site)
    return QueuedTest(message_id=message_id)


@router.get("/{destination_id}/deliveries")
def list_deliveries(destination: TheDestination, backend: TheBackend, paging: Paging) -> Page[DeliveryItem]:
    """The delivery log, newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            destinations.select_deliveries(destination.destination_id),
            [deliveries.c.number],
            lambda row: DeliveryItem.model_validate(row._asdict()),
            descending=True,
        )
