"""The example stage is one folder and one registration."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given

from examples.firedamp_frost.service import THERMOMETER, FrostWatch
from firedamp.runtime.stage import Setup
from firedamp.site import parse_site
from firedamp_cli.services import SERVICES
from tests.support.contract import check_contract, cuts
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, sensors_with

SENSORS = sensors_with(**{THERMOMETER: {"subsystem": "environment"}})
SITE_TEXT = yaml.safe_dump(yaml.safe_load(SMALL_SITE) | {"sensors": SENSORS})
SITE = parse_site(SITE_TEXT)
FRAMES = frames_of(SITE, **{THERMOMETER: [2, -1, float("nan"), 1, -2, -3]})


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.setitem(SERVICES, "frost-watch", "firedamp_frost.service")


def test_it_hears_the_readings_and_its_alarm_reaches_the_api(tmp_path, registered):
    with live(tmp_path, sites=[SITE_TEXT]) as client:
        client.post("/v1/sites/small/readings", json=body_of(FRAMES)).raise_for_status()

        def standing():
            return [it["what"] for it in client.get("/v1/sites/small/alarms").json()["items"] if it["active"]]

        eventually(lambda: "The intake may freeze" in standing())


@given(cuts)
def test_it_keeps_the_contract(places):
    check_contract(FrostWatch(Setup(SITE)), [FRAMES], places)
