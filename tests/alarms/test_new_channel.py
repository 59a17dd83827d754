"""A channel is one class and one registration. All else comes with it."""

from firedamp.channels import CHANNELS, Registration
from firedamp.channels.base import Channel, Outcome
from firedamp.errors import InputError
from tests.support.live import eventually, live
from tests.support.people import PROMPT_SITE, ok, send, signed_in

PAGED = []


class Pager(Channel):
    wants = "alarms"

    @staticmethod
    def check(address):
        if not address.isdigit():
            raise InputError("A pager's address is its number.")
        return f"...{address[-2:]}"

    async def send(self, notice):
        PAGED.append((self.address, notice.type, notice.alarm.sensor))
        return Outcome(True, "Paged")


def test_a_registered_channel_is_in_the_console_and_the_api_and_gets_alarms(tmp_path, monkeypatch):
    monkeypatch.setitem(CHANNELS, "pager", Registration(f"{__name__}:Pager", "A beep, to the number of a pager."))
    path = "/v1/sites/small/destinations"
    with live(tmp_path, "ingest", "event-detector", "alert-grader", "reporting-api", sites=(PROMPT_SITE,)) as api:
        form = signed_in(api, "chief", "administrator").get("/sites/small/destinations").text
        assert "<option>pager</option>" in form
        assert "A beep, to the number of a pager." in form

        refused = api.post(path, json={"name": "Deputy", "channel": "pager", "address": "the deputy"})
        assert refused.json()["detail"] == "A pager's address is its number."
        added = ok(api.post(path, json={"name": "Deputy", "channel": "pager", "address": "4411"}))
        assert (added["address"], added["wants"]) == ("...11", "alarms")

        send(api, RETURN=1.2)
        log = f"{path}/{added['destination_id']}/deliveries"
        eventually(lambda: [item["last_result"] for item in ok(api.get(log))["items"]] == ["Paged"])
    assert PAGED == [("4411", "alarm.raised", "RETURN")]
