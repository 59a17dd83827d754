"""Findings through the API and the console's pages."""

import csv
import io

import pytest
from argon2 import PasswordHasher, profiles
from sqlalchemy import exc

from firedamp.clock import now_ms
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.tables import exceedances, findings
from firedamp_cli.backup import back_up, restore_file
from firedamp_ingest.files.findings_file import read_findings
from firedamp_reporting_api.retention import remove_expired
from firedamp_reporting_api.store import people
from firedamp_reporting_api.store.findings import findings_between
from tests.support.live import live
from tests.support.mines import START_MS, frames_of, small_site
from tests.support.people import PROMPT_SITE, audited, ok, signed_in
from tests.support.results import gas, record_everything

SITE = "/v1/sites/small"
TEST, AIR_LOSS = "small-RETURN-high-20200106T002000Z", "small-RETURN-high-20200106T005320Z"
LOW_AIR = "small-AIR-low-20200106T005000Z"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """An undeclared gas test, and then gas from a loss of air."""
    monkeypatch.setattr(people, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    with live(tmp_path, "reporting-api", sites=(PROMPT_SITE,)) as client:
        methane = gas((0.4, 120), (2.2, 9), (0.4, 181), (0.8, 10), (1.2, 10), (0.4, 90))
        frames = frames_of(small_site(), RETURN=methane, AIR=gas((2.0, 300), (0.8, 30), (2.0, 90)))
        record_everything(client.engine, small_site(), [frames])
        yield client


def sign(client, exceedance_id, cause, action="Checked", **options):
    return client.post(
        f"{SITE}/exceedances/{exceedance_id}/findings", json={"cause": cause, "action": action}, **options
    )


def listed(client, path, *fields, **query):
    return [tuple(it[field] for field in fields) for it in ok(client.get(SITE + path, params=query))["items"]]


def test_a_gas_test_counts_as_gas_until_an_engineer_confirms_it_and_again_after_a_correction(mine):
    dispatcher, engineer = signed_in(mine, "jan", "dispatcher"), signed_in(mine, "ewa", "engineer")
    blind = {"start": "2020-01-06T00:10:00Z", "end": "2020-01-06T00:30:00Z"}
    assert ok(mine.get(f"{SITE}/exceedances/{TEST}/findings"))["suggested"] == "gas_test"
    assert ok(sign(dispatcher, TEST, "gas_test"))["status"] == "unconfirmed"
    assert listed(mine, "/findings/open", "exceedance_id") == [(AIR_LOSS,), (LOW_AIR,), (TEST,)]
    assert listed(mine, "/unobserved", "sensor", **blind) == []

    assert ok(sign(engineer, TEST, "gas_test"))["status"] == "confirmed"
    assert listed(mine, "/findings/open", "exceedance_id") == [(AIR_LOSS,), (LOW_AIR,)]
    assert listed(mine, "/exceedances", "finding", "finding_status") == [("gas_test", "confirmed"), *[(None, None)] * 2]
    assert listed(mine, "/unobserved", "start", "end", **blind) == [("2020-01-06T00:20:00Z", "2020-01-06T00:21:30Z")]

    ok(sign(dispatcher, TEST, "unknown", "The fitter was not there"))
    assert listed(mine, "/unobserved", "sensor", **blind) == []
    assert listed(mine, "/findings", "who", "status") == [("jan", "signed")]
    assert listed(mine, "/findings", "who", corrected=True) == [("jan",), ("ewa",), ("jan",)]
    assert [it["action"] for it in audited(mine, "finding.")] == ["finding.correct", "finding.correct", "finding.sign"]
    for change in (findings.delete(), findings.update().values(cause="cutting")):
        with pytest.raises(exc.IntegrityError, match="append-only"), mine.engine.begin() as connection:
            connection.execute(change)


def test_a_finding_is_refused_if_it_is_stale_or_wrong_and_is_open_again_once_its_row_has_grown(mine):
    seen = {"headers": {"If-Match": mine.get(f"{SITE}/findings/open").headers["ETag"]}}
    ok(sign(mine, TEST, "meter_fault", **seen))
    ok(sign(mine, AIR_LOSS, "air_loss", **seen))
    late = sign(mine, TEST, "cutting", **seen)
    assert late.status_code == 412 and "Cause: Meter fault" in late.json()["detail"]
    refused = sign(mine, "none", "cutting"), sign(mine, TEST, "gremlins"), sign(mine, TEST, "cutting", " ")
    assert [it.status_code for it in refused] == [404, 422, 422]

    with mine.engine.begin() as connection:
        connection.execute(exceedances.update().values(end_ms=exceedances.c.end_ms + 10_000, ongoing=True))
    assert listed(mine, "/findings", "status") == [("outdated",), ("signed",)]
    assert (TEST,) in listed(mine, "/findings/open", "exceedance_id")
    assert sign(mine, TEST, "meter_fault").status_code == 409


def test_findings_are_shown_counted_exported_and_kept(mine, tmp_path):
    assert TEST in mine.get("/sites/small/handover").text
    typed = '=1+1; <b>bold</b>\n"Zażółć"'
    ok(sign(mine, TEST, "gas_test", typed))
    assert ok(sign(mine, AIR_LOSS, "cutting"))["suggested"] == "air_loss"
    ok(sign(mine, LOW_AIR, "other"))
    agreement = ok(mine.get(f"{SITE}/findings/agreement"))
    assert (agreement["agreed"], agreement["compared"], agreement["without_suggestion"]) == (1, 2, 1)
    assert agreement["causes"][0] == {"suggested": "air_loss", "compared": 1, "agreed": 0, "instead": {"cutting": 1}}

    assert TEST not in mine.get("/sites/small/handover").text
    assert "They agreed in 1 of 2 findings." in mine.get("/sites/small/findings").text
    for page in ("findings?show=signed", f"findings/{TEST}"):
        assert "&lt;b&gt;bold" in mine.get(f"/sites/small/{page}").text
    for page in ("events", "events/small-20200106T002000Z"):
        assert mine.get(f"/sites/small/{page}").text.count("Confirmed: not gas") == 1
    report = mine.get("/sites/small/report", params={"period": "day", "at": "2020-01-06T01:00"}).text
    assert "reached its warning limit in 1 event" in report and "Gas test, confirmed by admin" in report

    (file := tmp_path / "findings.csv").write_bytes(mine.get(f"{SITE}/findings.csv").content)
    assert file.read_text("utf-8").startswith("\ufeffsite,")
    assert next(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))["action"] == f"'{typed}"
    (span,) = read_findings(file, small_site()).excluded
    assert span[:4] == ("RETURN", START_MS + 1_200_000, START_MS + 1_280_000, "gas_test")

    assert remove_expired(mine.engine, now_ms() + 1000)
    back_up(mine.engine, tmp_path / "backup")
    restore_file(tmp_path / "backup", tmp_path / "restored" / "firedamp.db")
    with connect(sqlite_url(tmp_path / "restored")).connect() as connection:
        kept = findings_between(connection, "small", LONG_AGO_MS, now_ms())
    assert len(kept) == 3 and kept[TEST].excluded and kept[TEST].action == typed
