"""The SQL source, against real PostgreSQL and MariaDB."""

import asyncio
import json
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from sqlalchemy import text

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.site import parse_site
from firedamp.store.history.reading import read_frames
from firedamp_cli.main import main
from firedamp_ingest.sources.sql import poller
from firedamp_ingest.sources.sql.table import open_database
from tests.support.databases import PASSWORD, mine_database
from tests.support.links import RecordingLink
from tests.support.live import eventually, live, standing_alarms
from tests.support.mines import SMALL_SITE

LONG = "table: gas, time_column: at, sensor_column: tag, value_column: value"
WARSAW = ZoneInfo("Europe/Warsaw")


@pytest.fixture(scope="module", params=[pytest.param("postgresql", marks=pytest.mark.servers), "mariadb"])
def server(request, tmp_path_factory):
    with mine_database(request.param, tmp_path_factory.mktemp("db")) as database:
        yield database


@pytest.fixture
def database(server, monkeypatch):
    monkeypatch.setenv("FIREDAMP_SOURCE_LOGINS", server.logins)
    server.time_type = "timestamp" if "postgres" in server.url else "datetime(3)"
    server.execute("DROP TABLE IF EXISTS gas")
    server.execute(f"CREATE TABLE gas (at {server.time_type}, tag varchar(20), value float, quality int DEFAULT 192)")
    return server


def site_file(url, settings=LONG, site=SMALL_SITE):
    return f"{site}source:\n  sql:\n    - {{url: '{url}', poll_s: 0.1, {settings}}}\n"


def ago(seconds, zone=UTC):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).astimezone(zone).replace(tzinfo=None, microsecond=0)


INSERT = "INSERT INTO gas (at, tag, value) VALUES (:at, :tag, :value)"


def insert(database, *readings, tag="FACE"):
    database.execute(INSERT, [{"at": ago(age), "tag": tag, "value": value} for age, value in readings])


def poll(text, story, position=None):
    async def run():
        async with RecordingLink(parse_site(text), None, position).running() as link:
            await story(link)
            await asyncio.sleep(0.25)
            return link

    return asyncio.run(run())


def test_late_rows_stray_times_and_a_restart_send_each_row_once(database):
    insert(database, (200_000, 9), (3000, 2.0), (100, 0.1), (-(10**8), 9))
    insert(database, (50, 9), tag="OF ANOTHER SITE")

    async def first(link):
        await link.expect([0.1], [2.0])
        with database.engine.begin() as slow:
            slow.execute(text(INSERT), {"at": ago(90), "tag": "FACE", "value": 1.3})
            insert(database, (10, 0.2), (-3600, 0.25))
            await link.expect([0.1, 0.2, 0.25], [2.0])
        insert(database, (5, 0.3))
        await link.expect([0.1, 0.2, 0.25, 1.3, 0.3], [2.0])

    link = poll(site_file(database.url), first)
    assert len(link.values()) == 5
    insert(database, (60, 0.4), (1, 0.5))
    assert poll(site_file(database.url), lambda it: it.expect([0.4, 0.5]), link.position).values() == [0.4, 0.5]


def test_after_a_long_break_the_present_goes_first_and_the_rest_is_history(database, monkeypatch):
    insert(database, (3010, 0.1))
    with monkeypatch.context() as earlier:
        earlier.setattr(poller, "now_ms", lambda: now_ms() - 3_000_000)
        position = poll(site_file(database.url), lambda link: link.expect([0.1])).position
    insert(database, (2000, 2.0), (1000, 0.2), (5, 1.6))

    async def story(link):
        await link.until(lambda: 0.2 in link.values(backfill=True))

    link = poll(site_file(database.url), story, position)
    assert (link.sent[0].backfill, link.values(), link.values(backfill=True)[-2:]) == (False, [1.6], [2.0, 0.2])


def test_rows_that_appear_under_a_slow_clock_are_live(database):
    insert(database, (7210, 0.1))

    async def story(link):
        await link.expect([], [0.1])
        insert(database, (7200, 1.6))
        await link.expect([1.6], [0.1])

    poll(site_file(database.url), story)


def test_a_wide_table_in_local_time_with_cells_that_are_filled_later(database):
    database.execute("DROP TABLE gas")
    database.execute(f"CREATE TABLE gas (at {database.time_type}, ch4 decimal(4, 2), air float, q int)")
    for row in ({"at": ago(20, WARSAW), "ch4": None, "q": 192}, {"at": ago(10, WARSAW), "ch4": 0.2, "q": 0}):
        database.execute("INSERT INTO gas VALUES (:at, :ch4, 2, :q)", row)
    settings = "table: gas, time_column: at, timezone: Europe/Warsaw, quality_column: q, good_codes: [192], "
    settings += "sensors: {FACE: ch4, AIR: air, BARO: 'air; DROP TABLE gas'}"

    async def story(link):
        await link.expect([0.2])
        seen = link.status().sensors
        assert (seen["FACE"].quality.name, seen["FACE"].problem) == ("BAD", "Its quality is 0.")
        assert 9000 < now_ms() - seen["FACE"].time_ms < 40_000
        assert "no column 'air; DROP" in seen["BARO"].problem
        database.execute("UPDATE gas SET ch4 = 1.3 WHERE ch4 IS NULL")
        await link.expect([0.2, 1.3])

    assert poll(site_file(database.url, settings), story).values("AIR") == [2, 2]


def test_the_old_value_of_an_unchanged_meter_is_fetched(database):
    insert(database, (900_000, 0.2), (800_000, 1.6))
    insert(database, (5, 0.4), tag="RETURN")
    site = SMALL_SITE.replace("FACE: {", "FACE: {changes_only: true, ")
    poll(site_file(database.url, site=site), lambda link: link.expect([], [1.6]))


def test_gas_alarms_after_a_restart_of_the_server(database, tmp_path):
    insert(database, (20, 0.2))
    with live(tmp_path, "ingest", "alert-grader", "reporting-api", sites=[site_file(database.url)]) as mine:

        def stored():
            with mine.engine.connect() as connection:
                return read_frames(connection, "small", ["FACE"], 0, 2**50).values[0].tolist()

        eventually(lambda: "<td>0.2 %CH4" in mine.get("/sites/small/sources").text)
        database.stop()
        database.start()
        insert(database, (1, 1.5))
        assert eventually(lambda: standing_alarms(mine).get(("limit", "FACE")))["severity"] == "alarm"
        with_rest = [{"at": ago(0), "tag": name, "value": 1.6} for name in parse_site(SMALL_SITE).names]
        database.execute(INSERT, with_rest)
        eventually(lambda: stored() == [0.2, 1.5, 1.6])


def test_init_drafts_a_site_file_that_check_passes(database, tmp_path):
    insert(database, *((age, 0.3) for age in range(20, 0, -2)), tag="CH4_RETURN")
    insert(database, *((age, 2.1) for age in range(20, 0, -2)), tag="air_speed")
    out = tmp_path / "north.yaml"
    init = ["init", database.url, "--out", str(out), "--table"]
    assert "Did you mean 'gas'?" in CliRunner().invoke(main, [*init, "gaz"]).output
    assert "--validity 'quality=CODE'" in CliRunner().invoke(main, [*init, "gas"]).output
    result = CliRunner().invoke(main, [*init, "gas", "--validity", "quality=192"])
    assert result.exit_code == 0, result.output
    out.write_text(out.read_text().replace("limits_confirmed: false", "limits_confirmed: true"))
    site = parse_site(out.read_text())
    assert (site.site, site.interval_s, site.targets) == ("north", 2, ("CH4_RETURN",))
    result = CliRunner().invoke(main, ["check", "--site", str(out)])
    assert (result.exit_code, result.output.count(" good ")) == (0, 3), result.output


@pytest.mark.parametrize(
    ("url", "settings", "problem"),
    [
        ("sqlite:///firedamp.db", LONG, "url: give KIND://HOST"),
        ("postgresql://me:secret@127.0.0.1/mine", LONG, "holds no user"),
        ("mariadb://127.0.0.1/mine?read_default_file=x", LONG, "holds no user, password or option"),
        ("mariadb://127.0.0.1/mine", "table: gas, time_column: at, sensor_column: tag", "give value_column too"),
        ("mariadb://127.0.0.1/mine", f"{LONG}, sensors: {{FAEC: a}}", "sensors.FAEC: .* Did you mean 'FACE'"),
    ],
)
def test_bad_settings_are_refused_with_their_line(url, settings, problem):
    text = site_file(url, settings)
    with pytest.raises(InputError, match=f"line {len(text.splitlines())}: source.sql.0.*{problem}") as error:
        parse_site(text)
    assert "secret" not in str(error.value)


def test_only_an_address_with_a_login_for_that_site_is_used(monkeypatch):
    address = "mssql+pyodbc://127.0.0.1:1/mine"
    login = {"username": "u", "password": PASSWORD, "sites": ["north"], "options": {"driver": "ODBC Driver 18"}}
    monkeypatch.setenv("FIREDAMP_SOURCE_LOGINS", json.dumps({address: login}))
    parse_site(site_file(address))
    with pytest.raises(InputError, match="no login for this database"):
        open_database("north", "postgresql://127.0.0.1:1/mine")
    with pytest.raises(InputError, match="is not for the site south"):
        open_database("south", address)
    monkeypatch.setitem(sys.modules, "pyodbc", None)
    with pytest.raises(InputError, match="pip install pyodbc"):
        open_database("north", address)
