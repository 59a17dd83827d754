"""Other gases, derived sensors and rules on a live Firedamp."""

import pytest
import yaml

from tests.pages.test_console_pages import crawl
from tests.support.fire_gases import FRESH, GRAHAM, MAKE, gas_site
from tests.support.live import eventually, live, standing_alarms
from tests.support.people import limit_alarm, ok, send

SITE = "/v1/sites/small"
RULE = {"name": "<u>", "when": [{"sensor": "MAKE", "at_least": 7}], "severity": "alarm", "action": "Slow down."}


@pytest.fixture
def mine(tmp_path):
    site = gas_site(
        {"CO": {"warning": 26}},
        derived={"MAKE": MAKE | {"warning": 8}, "GRAHAM": GRAHAM | {"warning": 0.5}},
        rules=[RULE],
        source={"grace_s": 0},
        detection={"off_delay_s": 0},
    )
    with live(tmp_path, sites=[yaml.safe_dump(site.model_dump(mode="json", exclude_unset=True))]) as client:
        yield client


def test_they_are_stored_shown_and_alarmed_on(mine):
    send(mine, **FRESH)
    (frame,) = eventually(lambda: ok(mine.get(f"{SITE}/readings/frames"))["items"])
    assert (frame["values"]["MAKE"], frame["values"]["GRAHAM"]) == (1.44, None)
    status = ok(mine.get(f"{SITE}/status"))
    assert [status["readings"][name]["condition"] for name in ("MAKE", "GRAHAM")] == ["ok", "ok"]
    assert not standing_alarms(mine)

    send(mine, **FRESH | {"CO": 30}, RETURN=0.9)
    assert limit_alarm(mine, "MAKE")["what"] == "MAKE is at or above its warning limit of 8 m³/min: it read 8.64 m³/min"
    assert "heating" in limit_alarm(mine, "CO")["action"]
    rule = eventually(lambda: standing_alarms(mine).get(("rule", "MAKE")))
    assert (rule["severity"], rule["action"], rule["state"]) == ("alarm", "Slow down.", "unacknowledged")
    assert ok(mine.get(f"{SITE}/status"))["grade"] == "red"
    pages = crawl(mine)
    assert "Blank" in pages["/sites/small"] and "The rule &#39;&lt;u&gt;&#39; is met" in pages["/sites/small"]
    assert not any("<u>" in page for page in pages.values())

    send(mine, **FRESH, AIR=-255)
    assert limit_alarm(mine, "MAKE", blind="There is no good reading of AIR")["active"]
    assert "MAKE is unknown: there is no good reading of AIR." in mine.get(f"{SITE}/status").text
    send(mine, **FRESH)
    eventually(lambda: not standing_alarms(mine)["rule", "MAKE"]["active"])
    assert limit_alarm(mine, "MAKE", active=False) and ("sensor_fault", "MAKE") not in standing_alarms(mine)


def test_a_derived_sensor_is_edited_like_a_meter_but_not_calibrated(mine):
    why = {"reason": "Ordered"}
    ok(mine.patch(f"{SITE}/sensors/MAKE/limits", json={"warning": 1} | why))
    send(mine, **FRESH)
    assert limit_alarm(mine, "MAKE")["limit"] == 1
    ok(mine.post(f"{SITE}/sensors/GRAHAM/retire", json=why))
    assert "GRAHAM" not in ok(mine.get(SITE))["sensors"]
    assert "'AIR' is not a sensor" in mine.post(f"{SITE}/sensors/AIR/retire", json=why).text
    assert "derived from" in mine.post(f"{SITE}/calibrations", json={"sensor": "MAKE", "test_gas": 1}).text
