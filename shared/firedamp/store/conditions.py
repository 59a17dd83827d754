"""What holds now: the state of the meters, early warnings and the scores of models. A site's grade rests on these."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from sqlalchemy import Column, Connection, Table, Text, select

from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.present import PresentState
from firedamp.schemas.risk import EarlyWarning, WarningScore
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

MessageT = TypeVar("MessageT", bound=Message)

# The last message of each kind about each subject. A kind has one writer: the service whose stage says it.
conditions = Table(
    "conditions",
    metadata,
    Column("site", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("message", Text, nullable=False),
)
# The fields that tell one subject from another.
_SUBJECTS: dict[type[Message], tuple[str, ...]] = {
    PresentState: (),
    EarlyWarning: ("sensor",),
    WarningScore: ("shadow",),
    ForecastScore: ("sensor", "shadow"),
}


def record_conditions(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    """A backfill lane tells of the past, so it changes none of them."""
    rows = [
        {
            "site": envelope.site,
            "kind": type(envelope.body).__struct_config__.tag,
            "subject": encode([getattr(envelope.body, field) for field in _SUBJECTS[type(envelope.body)]]).decode(),
            "message": encode(envelope.body).decode(),
        }
        for envelope in envelopes
        if type(envelope.body) in _SUBJECTS and not envelope.lane
    ]
    upsert(connection, conditions, rows)


def current_conditions(
    connection: Connection, sites: Collection[str], *kinds: type[MessageT]
) -> dict[str, list[MessageT]]:
    """By site. A subject of which nothing was ever said, such as a target that never had a warning, is left out."""
    by_tag = {kind.__struct_config__.tag: kind for kind in kinds}
    query = select(conditions).where(conditions.c.site.in_(sites), conditions.c.kind.in_(by_tag))
    found: dict[str, list[MessageT]] = {site: [] for site in sites}
    for site, tag, _, message in connection.execute(query.order_by(conditions.c.subject)).all():
        found[site].append(decode(message, by_tag[tag]))
    return found


def forecast_scores(connection: Connection, site: str) -> list[ForecastScore]:
    return current_conditions(connection, [site], ForecastScore)[site]


def warning_scores(connection: Connection, site: str) -> list[WarningScore]:
    return current_conditions(connection, [site], WarningScore)[site]
