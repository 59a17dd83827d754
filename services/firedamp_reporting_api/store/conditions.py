"""What holds now: the state of the meters, early warnings and the scores of models. A site's grade rests on these."""

from collections.abc import Collection
from typing import TypeVar

from sqlalchemy import Connection, select

from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode
from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.risk import WarningScore
from firedamp.store.tables import conditions

MessageT = TypeVar("MessageT", bound=Message)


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
