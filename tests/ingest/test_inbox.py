"""The inbox: files that are dropped, grow, rotate and come twice."""

import asyncio
import gzip
import shutil
from datetime import UTC, datetime, timedelta
from threading import Event

import msgspec
import pytest
from click.testing import CliRunner

from firedamp.site import parse_site
from firedamp.store.history.reading import read_frames
from firedamp_cli.main import main
from firedamp_ingest.sources.inbox import parts, watcher
from firedamp_ingest.sources.inbox.watcher import Position
from tests.support.links import RecordingLink
from tests.support.live import eventually, live, standing_alarms
from tests.support.mines import SMALL_SITE

SITE_FILE = f"{SMALL_SITE}source: {{inbox: {{poll_s: 0.1}}}}\n"
SITE = parse_site(SITE_FILE)
HEADER = "time,FACE,RETURN,AIR,BARO,CUTTER\n"


def rows(*readings, form="%Y-%m-%d %H:%M:%S"):
    """From pairs of an age in seconds and a value of FACE."""
    now = datetime.now(UTC)
    return "".join(f"{now - timedelta(seconds=age):{form}},{value},0.4,2,1010,0\n" for age, value in readings)


def append(path, text, encoding="utf-8"):
    with path.open("ab") as file:
        file.write(text.encode(encoding))


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "inbox" / "small").mkdir(parents=True)
    return folder


def watch(inbox, story, position=None):
    async def run():
        async with RecordingLink(SITE, inbox.parents[1], position).running() as link:
            await story(link)
            await asyncio.sleep(0.15)
            return link

    return asyncio.run(run())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_growth_half_lines_rotation_copies_and_a_restart_send_each_row_once(inbox, encoding):
    log = inbox / "gas.csv"
    append(log, "\ufeff" + HEADER + rows((9000, 2.0), (100, 0.1)), encoding)

    async def first(link):
        await link.expect([0.1], [2.0])
        start, end = rows((90, 0.25)).split("0.2", 1)
        append(log, f"{start}0.2", encoding)
        await asyncio.sleep(0.3)
        append(log, end, encoding)
        await link.expect([0.1, 0.25], [2.0])
        append(log, rows((80, 0.3)), encoding)
        log.rename(inbox / "gas.csv.1")
        append(log, "\ufeff" + HEADER + rows((70, 0.4)), encoding)
        await link.expect([0.1, 0.25, 0.3, 0.4], [2.0])
        shutil.copy(inbox / "gas.csv.1", inbox / "again.csv")
        await link.until(lambda: "again.csv" in link.position["files"])
        assert link.values() == [0.1, 0.25, 0.3, 0.4]

    position = watch(inbox, first).position
    append(log, rows((60, 0.5)), encoding)
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in inbox.iterdir()}
    assert watch(inbox, lambda link: link.expect([0.5]), position).values() == [0.5]
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in inbox.iterdir()} == before


def test_a_large_file_gives_its_present_first_and_is_not_read_again(inbox, monkeypatch):
    (log := inbox / "gas.csv").write_text(HEADER + rows(*((age, 0.3) for age in range(20_000, 1000, -1)), (9, 1.6)))
    sizes, open_export = [], parts.open_export
    monkeypatch.setattr(
        parts, "open_export", lambda path, site: sizes.append(path.stat().st_size) or open_export(path, site)
    )

    async def story(link):
        await link.expect([1.6], [0.3] * 19_000)
        assert not link.sent[0].backfill
        sizes.clear()
        append(log, rows((1, 1.7)))
        await link.expect([1.6, 1.7], [0.3] * 19_000)

    watch(inbox, story)
    assert max(sizes) < 20_000 < log.stat().st_size / 30


def test_history_that_ends_while_its_file_is_being_read_is_not_sent_again(inbox, monkeypatch):
    (log := inbox / "gas.csv").write_text(HEADER + rows(*((age, 0.3) for age in range(20_000, 1000, -1)), (9, 1.6)))
    blocks, whole_reads, growth_began, history_ended = parts.PartReader.blocks, [], Event(), Event()

    def overlapping(reader, name, file, start, end, reports):
        if start:
            growth_began.set()
            assert history_ended.wait(60)
        else:
            whole_reads.append(name)
            if len(whole_reads) == 2:  # the first is for its present, and the second for its history
                append(log, rows((1, 1.7)))
                assert growth_began.wait(60)
        yield from blocks(reader, name, file, start, end, reports)

    async def story(link):
        def bookmark():
            return msgspec.convert(link.position, Position).files["gas.csv"]

        await link.expect([1.6], [0.3] * 19_000)
        await link.until(lambda: not bookmark().history)
        history_ended.set()
        await link.until(lambda: bookmark().has_grown)
        assert (bookmark().history, len(whole_reads)) == ((), 2)

    monkeypatch.setattr(parts.PartReader, "blocks", overlapping)
    watch(inbox, story)


def test_rows_under_a_wrong_clock_are_live_once_they_keep_pace(inbox):
    async def story(link):
        (inbox / "a.csv").write_text(HEADER + rows((7210, 0.1)))
        await link.expect([], [0.1])
        (inbox / "b.csv").write_text(HEADER + rows((7200, 1.6)))
        await link.expect([1.6], [0.1])

    watch(inbox, story)


def test_a_last_line_without_its_end_gives_its_gas_soon_and_the_rest_later(inbox, monkeypatch):
    monkeypatch.setattr(watcher, "GAS_REST_S", 0.1)

    async def story(link):
        (inbox / "a.csv").write_text(HEADER + rows((9, 0.1), (1, 1.6)).rstrip())
        await link.expect([0.1, 1.6])
        assert link.values("AIR") == [2]
        monkeypatch.setattr(watcher, "DROPPED_REST_S", 0.1)
        await link.until(lambda: link.values("AIR") == [2, 2])

    watch(inbox, story)


def test_a_bad_file_costs_only_itself_and_links_are_not_followed(inbox, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "GAS_REST_S", 0.1)
    (tmp_path / "other.csv").write_text(HEADER + rows((5, 0.9)))
    (inbox / "link.csv").symlink_to(tmp_path / "other.csv")
    (inbox / "notes.txt").write_text("Nothing\nto read\n")
    packed = gzip.compress((HEADER + rows((5, 0.2))).encode())
    (inbox / "a.csv.gz").write_bytes(packed[:30])

    async def story(link):
        await link.until(lambda: len(link.problems) == 2)
        (inbox / "a.csv.gz").write_bytes(packed)
        await link.expect([0.2])
        assert link.problems.keys() == {"notes.txt"}

    watch(inbox, story)


def test_the_order_of_dates_is_remembered_for_days_that_do_not_show_it(inbox):
    async def story(link):
        (inbox / "a.csv").write_text(HEADER + "31/01/2020 10:00:00,0.1,0.4,2,1010,0\n")
        await link.expect([], [0.1])
        (inbox / "b.csv").write_text(HEADER + "01/02/2020 10:00:00,0.2,0.4,2,1010,0\n")
        await link.expect([], [0.1, 0.2])
        assert link.sent[1].times_ms[0] - link.sent[0].times_ms[0] == 86_400_000

    watch(inbox, story)


def test_new_gas_alarms_and_old_gas_does_not_and_the_page_shows_it(inbox, tmp_path):
    (inbox / "old.csv").write_text(HEADER + rows((90_000, 0.2), (89_990, 2.5)))
    with live(tmp_path, "ingest", "alert-grader", "reporting-api", sites=[SITE_FILE]) as mine:

        def stored():
            with mine.engine.connect() as connection:
                return read_frames(connection, "small", ["FACE"], 0, 2**50).values[0].tolist()

        eventually(lambda: stored() == [0.2, 2.5])
        assert ("limit", "FACE") not in standing_alarms(mine)
        (inbox / "new.csv").write_text(HEADER + rows((1, 1.6)))
        assert eventually(lambda: standing_alarms(mine).get(("limit", "FACE")))["value"] == 1.6
        eventually(lambda: "<td>FACE<td>1.6<td>1.6 %CH4<td>good" in mine.get("/sites/small/sources").text)


def test_check_prints_each_sensor_and_fails_on_trouble(inbox, tmp_path):
    def check():
        return CliRunner().invoke(main, ["check", "--site", str(tmp_path / "site.yaml"), "--data", str(tmp_path)])

    (tmp_path / "site.yaml").write_text(f"{SITE_FILE}\nderived: {{FLOW: {{kind: air_flow, air: AIR, area_m2: 10}}}}")
    assert (check().exit_code, "No reading has come" in check().output) == (1, True)
    (inbox / "a.csv").write_text(HEADER + rows((5, 0.3)))
    result = check()
    assert result.exit_code == 0, result.output
    assert "FLOW" not in result.output  # no source is to give a derived sensor
    assert ["FACE", "0.3", "0.3", "%CH4", "good"] in [line.split()[:5] for line in result.output.splitlines()]
    (inbox / "a.csv").write_text(HEADER + rows((-3600, 0.3)))
    assert (check().exit_code, "ahead" in check().output) == (1, True)
