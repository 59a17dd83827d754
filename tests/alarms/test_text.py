"""What people read in a mail or an SMS."""

import pytest
from msgspec.structs import replace

from firedamp.channels.base import Notice
from firedamp.schemas.reasons import Code
from firedamp_presentation.notices import notice_text
from firedamp_presentation.sentences import sentence
from firedamp_reporting_api.store.setups import publish_site
from tests.alarms.mine import on_one_database
from tests.support.control_room import ControlRoom, at, limit
from tests.support.mines import SMALL_SITE, described_site
from tests.support.receivers import mail_server

(RAISED,) = ControlRoom().hear(limit(0, "alarm", value=1.8))
GAS = replace(RAISED, where="RETURN, Tailgate, small", value=1.8, peak=1.8, limit=1.5, unit="%CH4", action_code=None)
CLEARED = replace(GAS, change="returned", active=False, ended_ms=at(450), value=0.4, peak=2.4)


def words(alarm, now_s=500):
    notice = Notice(id="", type=f"alarm.{alarm.change}", site="small", time_ms=0, alarm=alarm, timezone="Asia/Shanghai")
    return notice_text(notice, at(now_s))


def test_an_sms_says_what_where_and_what_to_do_once():
    assert words(GAS).without_title(1600) == (
        "ALARM: RETURN reads 1.8 %CH4, Tailgate, small, since 08:00. "
        "Stop cutting, confirm that power is off, withdraw the crew, and call the ventilation officer."
    )


@pytest.mark.parametrize("action", [sentence(code()) for code in Code if code.name.startswith("ACTION_")])
@pytest.mark.parametrize("value", [1.8, None])
@pytest.mark.parametrize("place", ["Tailgate", "Far beyond the junction " * 9])
def test_the_whole_action_is_in_the_first_160_characters(action, value, place):
    alarm = replace(
        GAS, action=action, value=value, where=f"RETURN, {place}, small", change="escalated", escalated=True
    )
    first = words(alarm).without_title(1600)[:160]
    assert action in first and "RETURN" in first and place[:8] in first
    assert first.isascii()


def test_a_long_action_begins_in_the_first_sms_and_is_not_cut():
    sms = words(replace(GAS, action="Withdraw the crew. " * 20)).without_title(160)
    assert "RETURN reads 1.8 %CH4, Tailgate" in sms[:64] and sms.count("Withdraw the crew.") == 20


def test_gas_that_has_doubled_says_so():
    text = words(replace(GAS, change="worsened", value=3.6, peak=3.6))
    assert text.sms.startswith("ALARM, worse: RETURN reads 3.6 %CH4")
    assert text.title.startswith("ALARM at small, worse")


def test_the_value_of_a_meter_that_is_blind_is_not_given_as_present():
    text = words(replace(GAS, blind="The sensor is silent"))
    assert "reads" not in text.sms and "The sensor is silent" in text.body


def test_a_notice_from_another_day_has_its_date():
    assert "since 6 Jan 2020, 08:00" in words(replace(GAS, action="Go."), 86_400).sms


def test_an_all_clear_gives_the_end_the_peak_and_the_present_value():
    text = words(CLEARED)
    assert text.title == "Cleared at small: RETURN is back within its limits"
    assert text.body.splitlines()[2:5] == [
        "Ended: 6 Jan 2020, 08:07:30 (Asia/Shanghai), after 7 min 30 s",
        "Peak: 2.4 %CH4",
        "Now: 0.4 %CH4",
    ]
    assert text.sms.endswith("Tailgate, small, at 08:07. Peak: 2.4 %CH4. Now: 0.4 %CH4.")


def test_an_all_clear_of_low_air_or_of_an_old_alarm_says_what_is_known():
    assert "Lowest: 0.2 m/s" in words(replace(CLEARED, value=2.0, peak=0.2, unit="m/s")).body
    old = words(replace(CLEARED, value=None, peak=None, change="acknowledged"))
    assert old.sms == "Cleared: RETURN is back within its limits, Tailgate, small, at 08:07."


def test_a_meter_that_is_retired_is_no_all_clear():
    text = words(replace(CLEARED, change="retired"))
    assert "not an all-clear" in text.sms and "Now" not in text.body and "back" not in text.title


@on_one_database
def test_a_mail_leads_with_what_where_and_what_to_do_on_the_sites_clock(mine):
    site = "".join(line for line in SMALL_SITE.splitlines(True) if not line.startswith("timezone"))
    mine.store(publish_site, site + "timezone: Asia/Shanghai\n", "test", "To test with")
    with mail_server() as (address, mails):
        destination, _ = mine.add(address, "apprise")
        mine.hear(limit(0, "alarm"))
        mine.send_until(mine.emptied(destination))
    alarm = mine.alarm()
    lines = mails[0].get_body(("plain",)).get_content().splitlines()
    assert lines[:4] == [
        alarm.what,
        f"Where: {alarm.where}",
        f"Do: {alarm.action}",
        "Since: 6 Jan 2020, 08:00:00 (Asia/Shanghai)",
    ]


@on_one_database
@pytest.mark.parametrize(("chosen", "action"), [(None, "Co robić: Wstrzymaj urabianie"), ("en", "Do: Stop cutting")])
def test_a_mail_is_in_its_destinations_language_or_else_its_sites(mine, chosen, action):
    mine.store(publish_site, described_site("Wylot ze ściany") + "language: pl\n", "test", "To test with")
    with mail_server() as (address, mails):
        destination, _ = mine.add(address, "apprise", language=chosen)
        mine.hear(limit(0, "alarm"))
        mine.send_until(mine.emptied(destination))
    assert "RETURN (Wylot ze ściany)" in mails[0]["subject"]
    assert action in mails[0].get_body(("plain",)).get_content()
