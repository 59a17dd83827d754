import numpy as np
import pytest

from firedamp.clock import now_ms
from firedamp.schemas.risk import Risk
from firedamp_reporting_api.times import format_time
from firedamp_risk_scorer.store import record_risk
from tests.support.live import live
from tests.support.people import ok
from tests.support.results import record


@pytest.fixture
def mine(tmp_path):
    with live(tmp_path) as client:
        yield client


@pytest.mark.parametrize(
    ("action", "unknown"),
    [("sensors/FACE/take-out-of-service", True), ("close", True), ("sensors/CUTTER/take-out-of-service", False)],
)
def test_the_risk_stage_is_not_normal_while_a_meter_with_a_limit_is_out_of_service(mine, action, unknown):
    ok(mine.post(f"/v1/sites/small/{action}", json={"reason": "Burnt"}))
    times_ms, unused = now_ms() + np.array([-600_000, 600_000, 1_200_000]), np.zeros(3, bool)
    series = {"risk": np.zeros(3), "probability": np.zeros(3), "trigger": unused, "warning": unused}
    block = Risk(times_ms=times_ms, stage=np.int8([0, 0, 2]), subsystems=(), subsystem_risk=np.empty((0, 3)), **series)
    record(mine.engine, record_risk, block)

    span = {"start": format_time(int(times_ms[0])), "end": format_time(int(times_ms[-1]) + 1)}
    frames, trend, table = (mine.get(f"/v1/sites/small/risk{it}", params=span) for it in ("/frames", "", ".csv"))
    stages = [0, None if unknown else 0, 2]
    assert [item["stage"] for item in frames.json()["items"]] == stages
    assert [trend.json()["series"]["stage"][it] for it in ("low", "high", "mean")] == [stages] * 3
    assert [line.split(",")[2] for line in table.text.splitlines()[1:]] == ["0", "" if unknown else "0", "2"]
