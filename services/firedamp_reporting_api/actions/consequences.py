"""What a change of the site file will do beside what was asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from sqlalchemy import Connection

from firedamp.errors import Unconfirmed
from firedamp.site import Site
from firedamp.store.alarms import current_alarms
from firedamp.store.setups import current_site
from firedamp_presentation.changes import LIMIT_WORDS
from firedamp_presentation.language import _
from firedamp_presentation.sentences import for_reader, without_full_stop
from firedamp_presentation.wording import reading
from firedamp_reporting_api.actions.limit_changes import changed_limits, implausible_limits
from firedamp_reporting_api.store.setups import models_that_give_way

_SURPRISING_FACTOR = 3


@dataclass(frozen=True)
class Confirmation:
    confirmed: bool | None  # none for a program that does not ask: only an implausible limit stops it

    def check(self, connection: Connection, new: Site, asked: Sequence[str] = ()) -> None:
        """`asked` says what the change itself is, where its author should read that again."""
        if self.confirmed:
            return
        old = current_site(connection, new.site)
        found = list(implausible_limits(old, new))
        if old and self.confirmed is False:
            found += [*asked, *_surprising_limits(old, new), *_side_effects(connection, old, new)]
        if found:
            raise Unconfirmed(found)


async def _confirmation(
    confirmed: Annotated[
        bool | None,
        Query(
            description="`false`: first refuse with whatever else this will do. `true`: accept an implausible limit."
        ),
    ] = None,
) -> Confirmation:
    return Confirmation(confirmed)


Confirmed = Annotated[Confirmation, Depends(_confirmation)]


def _surprising_limits(old: Site, new: Site) -> Iterator[str]:
    for name, sensor, key, before, after in changed_limits(old, new):
        limit = {"sensor": name, "limit": LIMIT_WORDS[key], "value": reading(before, sensor)}
        if after is None:
            yield _("%(sensor)s will have no %(limit)s.") % limit
        elif before and not 1 / _SURPRISING_FACTOR < after / before < _SURPRISING_FACTOR:
            yield _("The %(limit)s of %(sensor)s is far from the present one, %(value)s.") % limit


def _side_effects(connection: Connection, old: Site, new: Site) -> Iterator[str]:
    gone = [name for name in old.sensors if name not in new.sensors]
    yield from (_("%(sensor)s will no longer be watched.") % {"sensor": name} for name in gone)
    for alarm in current_alarms(connection, old.site):
        if alarm.active and alarm.sensor in gone:
            yield _("This alarm will end: %(alarm)s.") % {"alarm": without_full_stop(for_reader(alarm).what)}
    yield from (
        _("%(sensor)s will have no early warning or forecast.") % {"sensor": name}
        for name in old.targets
        if name not in new.targets
    )
    for version in models_that_give_way(connection, new):
        yield _("Model %(version)s will be withdrawn, because it no longer fits the site.") % {"version": version}
