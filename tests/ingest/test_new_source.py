"""A source is one module and one line in SOURCES. All of a toy one is here."""

import asyncio

import numpy as np
import pytest
from structlog.testing import capture_logs

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.site.loader import parse_site, parse_stored_site
from firedamp.site.section import Section
from firedamp_ingest.intake.pieces import pieces
from firedamp_ingest.sources import SOURCES, Source, devices_of
from firedamp_reporting_api.store.setups import publish_site
from tests.support.live import eventually, live
from tests.support.mines import SMALL_SITE
from tests.support.results import standing_limits


class DialSettings(Section):
    level: float


async def read_dial(site, given, deliver):
    settings = DialSettings(**given)
    while True:
        values = np.full((len(site.names), 1), settings.level)
        for piece in pieces(site, np.array([now_ms()]), values, np.zeros(values.shape, np.int8), now_ms()):
            deliver(piece)
        await asyncio.sleep(site.interval_s)


def site_with(added):
    return f"{SMALL_SITE}\nsource: {{added: {added}}}"


def test_a_new_source_takes_its_settings_from_the_site_file_and_raises_alarms(tmp_path, monkeypatch):
    monkeypatch.setitem(SOURCES, "dial", Source(connect=read_dial))

    def logged(event):
        return eventually(lambda: [entry for entry in logs if entry["event"] == event])[0]

    def standing():
        with mine.engine.connect() as connection:
            return {limit.sensor: limit.value for limit in standing_limits(connection, "small")}

    misspelt = site_with("{dial: {levl: 1.6}}")
    with capture_logs() as logs, live(tmp_path, "ingest", "event-detector", sites=[misspelt]) as mine:
        assert "Did you mean 'level'?" in logged("no connection to a source")["cause"]
        with mine.engine.begin() as connection:
            publish_site(connection, site_with("{dial: {level: 1.6}}"), "test", "To test with")
        eventually(lambda: standing().get("FACE") == 1.6)


def test_a_source_that_does_not_exist_is_refused_in_a_new_file_only(monkeypatch):
    monkeypatch.setitem(SOURCES, "dial", Source(connect=read_dial))
    text = site_with("{dail: {}}")
    with pytest.raises(InputError, match=rf"line {len(text.splitlines())}: source.added.dail: .* Did you mean 'dial'"):
        parse_site(text)
    with pytest.raises(InputError, match=r"built in. Put its settings under source.opcua"):
        parse_site(site_with("{opcua: {}}"))
    stored, skipped = parse_stored_site(text)
    assert parse_site(text, keeping=skipped) == stored
    assert devices_of(stored) == []
