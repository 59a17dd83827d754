from io import BytesIO

import pytest
import yaml
from PIL import Image

from firedamp_reporting_api.plan.picture import MAX_PICTURE_BYTES
from tests.support.mines import sensors_with
from tests.support.people import PROMPT_SITE, audited, ok
from tests.support.plans import PLAN, cards, drawing, encoded, place, places, publish, upload

ARROW = {"start": {"x": 0.1, "y": 0.2}, "end": {"x": 0.3, "y": 0.2}, "air": "return"}


def refusal(response):
    return response.status_code, response.json()["detail"]


def test_an_upload_is_served_only_as_a_picture_and_only_for_its_site(api):
    picture = ok(upload(api, encoded(drawing(), "JPEG") + b"<script>alert(1)</script>"))["picture"]
    served = api.get(picture["url"])
    assert Image.open(BytesIO(served.content), formats=["WEBP"]).size == (picture["width_px"], picture["height_px"])
    assert b"script" not in served.content
    assert (served.headers["Content-Type"], served.headers["X-Content-Type-Options"]) == ("image/webp", "nosniff")
    assert "sandbox" in served.headers["Content-Security-Policy"]
    assert api.get(picture["url"].replace("/small/", "/other/")).status_code == 404

    for extra in (1, 1_000_000):
        status, why = refusal(upload(api, bytes(MAX_PICTURE_BYTES + extra)))
        assert status == 413 and "larger than 20 MB" in why
    assert refusal(api.put(f"{PLAN}/picture", json={})) == (422, "Send the file as the form field 'picture'.")
    assert refusal(upload(api, keep="true"))[1].startswith("keep: ")
    assert refusal(place(api, GHOST=(0.5, 0.5))) == (404, "The site small has no sensor called GHOST.")
    assert refusal(place(api, FACE=(1.5, 0.5)))[1].startswith("body.sensors.FACE.at.x: ")
    assert "must not end where it starts" in refusal(place(api, arrows=[ARROW | {"end": ARROW["start"]}]))[1]
    assert ok(api.get(PLAN))["version"] == 1


@pytest.mark.usefixtures("quick_uploads")
def test_every_change_is_a_version_that_is_audited_and_can_be_restored(api):
    assert refusal(place(api, FACE=(0.5, 0.5))) == (409, "The plan has no picture. Upload one first.")
    first = ok(upload(api, reason="Surveyed"))
    assert "Schematic of the airflow" in api.get("/sites/small").text, "until a sensor is placed"
    seen = {"If-Match": api.get(PLAN).headers["ETag"]}
    placed = ok(place(api, seen, [ARROW], FACE=(0.5, 0.5), BARO=(0, 0)))
    assert [it["label"] for it in placed["sensors"].values()] == [{"x": 0.5, "y": 0.4}, {"x": 0, "y": 0.1}]
    assert first["picture"]["url"] in api.get("/sites/small").text

    for late in (
        place(api, seen, FACE=(0.9, 0.9)),
        upload(api, headers=seen),
        api.delete(f"{PLAN}/picture", headers=seen),
        api.post(f"{PLAN}/restore", json={"version": 1}, headers=seen),
    ):
        assert late.status_code == 412 and "Changed places on the plan" in late.json()["detail"]

    assert ok(upload(api, keep_places="true"))["sensors"] == placed["sensors"]
    assert ok(upload(api, encoded(drawing((300, 300)))))["sensors"] == {}
    assert ok(api.delete(f"{PLAN}/picture"))["picture"] is None
    restored = ok(api.post(f"{PLAN}/restore", json={"version": 2}))
    assert restored == ok(api.get(PLAN)) == placed | {"version": 6, "time": restored["time"]}
    assert [it["version"] for it in ok(api.get(f"{PLAN}/history"))["items"]] == [6, 5, 4, 3, 2, 1]
    entries = audited(api, "plan")[::-1]
    assert [it["action"][5:] for it in entries] == ["upload", "place", "upload", "upload", "remove", "restore"]
    assert (entries[0]["reason"], entries[1]["details"]["sensors"]) == ("Surveyed", ["FACE", "BARO"])


@pytest.mark.usefixtures("quick_uploads")
def test_the_plan_follows_the_site_file(api):
    ok(upload(api))
    ok(place(api, FACE=(0.2, 0.5), RETURN=(0.5, 0.5), BARO=(0.8, 0.5)))
    seen = {"If-Match": api.get(PLAN).headers["ETag"]}
    new = {"subsystem": "methane", "warning": 1.0, "description": "<Tail gate>"}
    publish(api, yaml.safe_load(PROMPT_SITE) | {"sensors": sensors_with(BARO=None, NEW=new)})
    assert place(api, seen, FACE=(0.2, 0.5)).status_code == 412
    ok(api.post("/v1/sites/small/sensors/FACE/move", json={"location": "Further in", "reason": "Advance"}))

    assert places(ok(api.get(PLAN))) == {"RETURN": (0.5, 0.5)}
    on_it, beside = api.get("/sites/small").text.split("plan-others")
    assert list(cards(on_it)) == ["RETURN"]
    assert list(cards(beside)) == ["AIR", "FACE", "NEW"]
    assert cards(beside)["NEW"] == ("unknown blind", "NEW <Tail gate> – Never seen Not live")
    assert "place them again: FACE." in api.get("/sites/small/plan").text
    assert places(ok(api.post(f"{PLAN}/restore", json={"version": 2}))) == {"RETURN": (0.5, 0.5)}
    ok(place(api, FACE=(0.3, 0.5)))
    assert places(ok(api.get(PLAN))) == {"FACE": (0.3, 0.5)}
