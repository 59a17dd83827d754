"""Numbers, dates, alarms and the file report in Polish and Chinese."""

import asyncio
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from firedamp.errors import InputError
from firedamp.schemas.reasons import Code, Reason
from firedamp.site import parse_site
from firedamp_cli.main import main
from firedamp_presentation import language, wording
from firedamp_presentation.language import _, current_language, ngettext, use_language
from firedamp_presentation.sentences import for_reader, worded
from firedamp_presentation.templating import environment
from tests.pages.test_file_report import MARKUP, build_up, report_of, words
from tests.support.control_room import ControlRoom, limit
from tests.support.mines import SMALL_SITE, START_MS, described_site


@pytest.mark.parametrize(
    ("spelling", "code"), [("PL", "pl"), ("pl_PL.UTF-8", "pl"), ("zh-CN", "zh"), ("zh_Hans", "zh")]
)
def test_a_site_takes_the_usual_spellings(spelling, code):
    assert parse_site(f"{SMALL_SITE}language: {spelling}\n").language == code


def test_a_language_that_we_lack_is_refused_by_name():
    with pytest.raises(InputError, match="'de' is not one of Firedamp's languages: en, pl, zh"):
        parse_site(f"{SMALL_SITE}language: de\n")


def test_each_task_keeps_its_own_language():
    async def read(code):
        with use_language(code):
            await asyncio.sleep(0)
            return _("Warning")

    async def together():
        return await asyncio.gather(read("pl"), read("en"))

    assert asyncio.run(together()) == ["Ostrzeżenie", "Warning"]
    assert current_language() == "en"


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("en", ["1.50", "12,345", "3.4%", "6 Jan 2020"]),
        ("pl", ["1,50", "12\xa0345", "3,4%", "6 sty 2020"]),
        ("zh", ["1.50", "12,345", "3.4%", "2020年1月6日"]),
    ],
)
def test_numbers_and_dates(code, written):
    with use_language(code):
        numbers = [wording.decimal(1.5, 2), wording.integer(12_345), wording.percent(0.034)]
        assert [*numbers, wording.day(START_MS, ZoneInfo("UTC"))] == written


def test_polish_has_three_plural_forms():
    with use_language("pl"):
        nouns = [ngettext("%(count)s event", "%(count)s events", count).split()[1] for count in (1, 3, 5, 12, 22)]
    assert nouns == ["zdarzenie", "zdarzenia", "zdarzeń", "zdarzeń", "zdarzenia"]


def test_a_slip_in_a_catalogue_leaves_that_text_in_english(tmp_path, monkeypatch):
    edited = (language.CATALOGUES / "pl.po").read_text("utf-8").replace("Gdzie: %(where)s", "Gdzie: %(gdzie)s")
    (tmp_path / "pl.po").write_text(f"{edited}\na stray line\n", "utf-8")
    monkeypatch.setattr(language, "CATALOGUES", tmp_path)
    monkeypatch.setattr(language, "_translations", cache(language._translations.__wrapped__))
    with use_language("pl"):
        assert [_("Where: %(where)s"), _("Do: %(action)s")] == ["Where: %(where)s", "Co robić: %(action)s"]


def test_a_compiled_template_serves_every_language_and_escapes_parameters():
    page = environment("firedamp_presentation").from_string(
        '{{ 1.5 | decimal(1) }} {{ _("peak %(value)s", value=text) }}'
    )
    assert page.render(text="<i>") == "1.5 peak &lt;i&gt;"
    with use_language("pl"):
        assert page.render(text="<i>") == "1,5 maks. &lt;i&gt;"


def test_messages_stay_english_whoever_causes_them():
    with use_language("pl"):
        (alarm,) = ControlRoom().hear(limit(0, "alarm", value=1.8))
        assert worded(what=Code.SOURCE_SILENT())["what"] == "No readings arrive from the site"
    assert alarm == ControlRoom().hear(limit(0, "alarm", value=1.8))[0]


def test_a_stored_alarm_is_read_from_its_codes_and_keeps_what_has_none():
    (alarm,) = ControlRoom().hear(limit(0, "alarm", value=1.8))
    why = {"why": ("It is rising.", "From a later release"), "why_codes": (Code.TARGET_RISING(), Reason("later"))}
    with use_language("pl"):
        shown = for_reader(
            replace(alarm, action="Call Jan", action_code=None, **why), parse_site(described_site("Wylot"))
        )
        assert for_reader(replace(alarm, what_code=None, why=("Old",))).what == alarm.what
    assert shown.what.startswith("RETURN (Wylot) osiągnął lub przekroczył próg alarmowy 1,5")
    assert (shown.why, shown.action) == (("Stężenie rośnie.", "From a later release"), "Call Jan")


def test_the_report_follows_the_site_or_the_option_and_the_tables_follow_neither(tmp_path):
    (site := tmp_path / "site.yaml").write_text(f"{described_site(MARKUP)}language: pl\n")
    report = report_of(tmp_path, site.read_text(), RETURN=build_up(0), FACE=np.full(720, 0.3))
    assert words(report, "conclusion").startswith("Metan osiągnął próg w 2 zdarzeniach, w tym próg alarmowy w 1.")
    assert f"1,7 %CH4, na RETURN ({MARKUP}), dnia 6 sty 2020" in words(report, "conclusion")
    assert "Każdy czujnik ma swoją kolumnę, a czas jest w „time”." in words(report, "data")
    assert '<html lang="pl">' in report.read_text() and MARKUP not in report.read_text()

    english = tmp_path / "english"
    options = ["--site", site, "--out", english, "--no-forecast", "--language", "en-GB"]
    assert CliRunner().invoke(main, ["analyze", str(tmp_path / "readings.csv"), *map(str, options)]).exit_code == 0
    assert words(english / "report.html", "conclusion").startswith("Methane reached its limit in 2 events")
    for table in ("events.csv", "exceedances.csv", "summary.json"):
        assert (english / table).read_bytes() == (tmp_path / table).read_bytes()
