"""Every stage that follows readings is given the limits of the readings' own time."""

import numpy as np
import pytest

from firedamp.runtime.checkpoint import Checkpoint, read_checkpoint
from firedamp.runtime.site_processor import SiteProcessor
from firedamp.runtime.stage import Setup
from firedamp.schemas.control import EndOfStream, SetupChanged
from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.frames import StrayFrames
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Risk
from firedamp_cli.services import load_service
from tests.support.contract import cut
from tests.support.mines import START_MS, frames_of, sensors_with, small_site
from tests.support.results import gas

NO_LIMITS = {"warning": None, "alarm": None, "target": False}
SITES = {
    1: small_site(),
    2: small_site(sensors=sensors_with(RETURN=NO_LIMITS)),
    3: small_site(sensors=sensors_with(RETURN={"warning": 0.7})),
}
SINCE_MS = {1: START_MS + 500_000, 2: START_MS + 3_000_000, 3: START_MS + 6_000_000}
# The same gas under each of the three site files.
HISTORY = frames_of(SITES[3], RETURN=np.tile(gas((0.4, 100), (0.8, 3), (0.4, 60), (1.2, 3), (0.4, 134)), 3))


def results(service, kind, messages, **marks):
    """The stage is restarted after each message."""
    checkpoint, said = Checkpoint(setup=SetupChanged(site_version=3, revision=3)), []
    stage, fetch = load_service(service).stage, lambda _, change: Setup(SITES[change.site_version])
    for body in messages:
        processor = SiteProcessor(service, stage, "small", checkpoint, fetch, lambda _: SINCE_MS)
        said += processor.handle([Envelope(id="", site="small", body=body, **marks)], 1)
        checkpoint = read_checkpoint(processor.dump(0))
    return [it for it in said if isinstance(it.body, kind) and not getattr(it.body, "ongoing", False)]


@pytest.mark.parametrize("lane", ["", "gap"])
@pytest.mark.parametrize("places", [[], [0.1, 0.5, 0.9]])
def test_a_backfill_across_changes_of_limits(lane, places):
    def said(service, kind):
        return results(service, kind, [*cut([HISTORY], places), EndOfStream()], lane=lane, backfill=True)

    rows = [(it.site_version, it.body.peak, it.body.limit) for it in said("event-detector", Exceedance)]
    assert rows == [(1, 1.2, 1.0), (3, 0.8, 0.7), (3, 1.2, 0.7)]
    events = [it.body.event_id for it in said("event-detector", Event)]
    assert [it.body.event_id for it in said("dependency-analyzer", Network)] == events
    assert {it.body.limits for it in said("forecaster", Forecasts)} == {(1.0,), (0.7,)}
    assert {it.site_version for it in said("risk-scorer", Risk)} == {1, 2, 3}


def test_late_readings_across_changes_of_limits():
    late = StrayFrames(reason="late", frames=HISTORY, received_ms=START_MS)
    rows = [(it.body.peak, it.body.limit) for it in results("event-detector", Exceedance, [late])]
    assert rows == [(1.2, 1.0), (0.8, 0.7), (1.2, 0.7)]
