import gzip
import json
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import DecodeError

from firedamp.errors import InputError
from firedamp.schemas.blocks import join
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import Received, Sender
from firedamp_ingest.intake.body import Refusal, read_body
from tests.support.intake import Feed, cells, frame, full, judged, ms
from tests.support.mines import sensors_with, small_site

SITE = small_site()
WARSAW = small_site(timezone="Europe/Warsaw")
HOLDING = small_site(sensors=sensors_with(FACE={"changes_only": True}))


def read(*frames, site=SITE, at_ms=ms(0)):  # noqa: B008
    pieces, receipt = read_body(json.dumps({"frames": frames}).encode(), site, at_ms)
    return judged(site, pieces), receipt


def utc_ms(text):
    return round(datetime.fromisoformat(f"{text}Z").timestamp() * 1000)


def test_a_bad_field_costs_its_cell_and_a_bad_date_its_frame():
    """Field failure 5."""
    bad_date = {"time": "2020-02-30T00:00:00Z", "values": {"FACE": 0.3}}
    got, receipt = read(full(0, AIR="ERR", FACE=1.6, TYPO=1), bad_date, None, full(10, AIR=float("nan"), BARO=10**400))
    assert cells(got, "FACE") == {0: 1.6, 10: 0.3}
    assert got.quality[0].tolist() == [Quality.UNREADABLE, Quality.MISSING]
    assert [(flaw.frame, flaw.sensor) for flaw in receipt.problems] == [(0, "AIR"), (1, None), (2, None), (3, "BARO")]
    assert (receipt.frames_accepted, receipt.frames_rejected, receipt.bad_cells) == (2, 2, 2)
    assert receipt.unknown_sensors == ["TYPO"]


@pytest.mark.parametrize(
    ("sent", "value", "quality"),
    [
        ("1.3", 1.3, Quality.GOOD),
        (">5.0", 5, Quality.GOOD),
        *((text, 1.6, Quality.GOOD) for text in ("1,6", "1.6 %", "1,6 %CH4", "1.600", " > 1,60%")),
        ("0,600", 0.6, Quality.GOOD),
        ("1,600", 1.6, Quality.BAD),
        ({"value": "1,6", "quality": "uncertain"}, 1.6, Quality.UNCERTAIN),
        *((text, np.nan, Quality.UNREADABLE) for text in ("1.6 ppm", "1,6,0", "1_6")),
        *((text, np.nan, Quality.MISSING) for text in ("", "n/a")),
        (3.4028235e38, np.nan, Quality.UNREADABLE),
        (True, 1, Quality.GOOD),
        (float(np.float32(1.3)), 1.3, Quality.GOOD),
        (1.2999999, 1.2999999, Quality.GOOD),
        (-2, -2, Quality.OUT_OF_RANGE),
        (float("inf"), np.nan, Quality.UNREADABLE),
        (-1e300, np.nan, Quality.UNREADABLE),
        (None, np.nan, Quality.MISSING),
        ({"value": 1.3, "quality": "uncertain"}, 1.3, Quality.UNCERTAIN),
        ({"value": 1.3, "quality": "odd"}, 1.3, Quality.UNCERTAIN),
        ({"value": 0.3, "quality": "Bad"}, 0.3, Quality.BAD),
        ({"value": None, "quality": "bad"}, np.nan, Quality.UNREADABLE),
    ],
)
def test_values(sent, value, quality):
    got, _ = read(full(0, FACE=sent))
    np.testing.assert_equal((got.values[1, 0], got.quality[1, 0]), (value, quality))


def test_a_comma_that_could_be_either_is_a_fault_and_the_receipt_says_so():
    got, receipt = read(full(0, BARO="1,013", FACE="1,600", CUTTER="on"), full(10, BARO="1.013,5"))
    np.testing.assert_equal(got.values[3:], [[np.nan, 1013.5], [1, 0]])
    assert [(flaw.frame, flaw.sensor, "comma" in flaw.cause) for flaw in receipt.problems] == [
        (0, "FACE", True),
        (0, "BARO", False),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_byte_order_mark_and_gzip(encoding, pack):
    body = pack(json.dumps({"frames": [full(0, FACE=1.6)]}).encode(encoding))
    assert cells(judged(SITE, read_body(body, SITE, ms(0))[0]), "FACE") == {0: 1.6}


def test_a_frame_of_only_unknown_sensors_is_no_heartbeat():
    got, receipt = read(frame(0, TYPO=1.6), full(10))
    assert (got.times_ms.tolist(), receipt.frames_rejected, receipt.unknown_sensors) == ([ms(10)], 1, ["TYPO"])


def test_the_stage_hears_unknown_names_even_from_a_body_that_is_refused_for_them():
    [piece], receipt = read_body(json.dumps({"frames": [frame(0, TYPO=1.6), full(10)]}).encode(), SITE, ms(10))
    assert (piece.unknown_sensors, receipt.loss) == (("TYPO",), None)
    with pytest.raises(Refusal) as refused:
        read(frame(0, TYPO=1.6))
    [piece] = [decode(encode(piece), Received) for piece in refused.value.pieces]
    assert (len(piece), piece.unknown_sensors, refused.value.loss) == (0, ("TYPO",), None)


@pytest.mark.parametrize(
    ("source", "sender"),
    [("north", Sender("north", shared=False)), *((odd, Sender("token")) for odd in ("", None, 7, "x" * 65, "a\0"))],
)
def test_a_body_may_name_its_source(source, sender):
    body = json.dumps({"frames": [full(0)], "source": source}).encode()
    assert read_body(body, SITE, ms(0), Sender("token"))[0][0].sender == sender


@pytest.mark.parametrize("nothing", [None, float("nan"), "NaN", {"value": None}])
def test_a_changes_only_sensor_that_is_named_without_a_value_is_unreadable(nothing):
    got, _ = read(frame(0, FACE=nothing), frame(10, AIR=2), full(20, FACE=nothing, AIR=nothing), site=HOLDING)
    assert got.quality[1].tolist() == [Quality.UNREADABLE, Quality.MISSING, Quality.UNREADABLE]
    assert got.quality[0, 2] == Quality.MISSING


def test_a_frame_of_nulls_is_accepted_and_is_no_heartbeat():
    got, receipt = read(frame(0, AIR=None, BARO=None), frame(10), frame(20, AIR=None, TYPO=1), site=HOLDING)
    assert (got.times_ms.tolist(), receipt.frames_accepted) == ([ms(10)], 3)


def test_a_time_without_a_zone_is_the_sites_and_the_source_time_is_kept():
    """Field failures 6 and 9."""
    got, _ = read({"time": "2019-07-01 12:00:00.25", "values": {}}, site=WARSAW)
    assert got.times_ms.tolist() == [utc_ms("2019-07-01T10:00:00.25")]


def test_the_repeated_hour_of_autumn():
    def times(local_times, at):
        frames = [{"time": f"2019-10-27T{time}", "values": {}} for time in local_times]
        return read(*frames, site=WARSAW, at_ms=utc_ms(at))[0].times_ms.tolist()

    for now in ("2019-10-27T00:30", "2019-10-27T01:30"):
        assert times(["02:30"], now) == [utc_ms(now)]
    expected = [utc_ms(f"2019-10-27T{time}") for time in ("00:40", "00:50", "01:00", "01:10")]
    assert times(["02:40", "02:50", "02:00", "02:10"], "2020-01-01T00:00") == expected


def test_a_large_batch_in_any_order_becomes_ordered_messages_that_fit_kafka():
    rng = np.random.default_rng(0)
    frames = [full(int(seconds), FACE=rng.random(), BARO=rng.random()) for seconds in rng.permutation(10_000)]
    pieces, _ = read_body(json.dumps({"frames": frames}).encode(), SITE, ms(10_000))
    assert join(pieces).times_ms.tolist() == [ms(seconds) for seconds in range(10_000)]
    assert max(len(encode(piece)) for piece in pieces) < 600_000


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"[" * 5000, "not JSON"),
        (b"[]", "must look like"),
        (b'{"frames": [], "backfill": "true"}', "backfill"),
        (b'{"frames": [{"time": 1578268800, "values": {}}]}', "'time' must be"),
        (b'{"frames": [{"time": "2020-01-06", "values": {}}]}', "'time' must be"),
        (b'{"frames": [' + b"0," * 10_000 + b"0]}", "10,000 frames"),
        (b"{}," * 1_000_001, "1,000,000 objects"),
        (b" " * 16_000_001, "larger than"),
        (gzip.compress(b" " * 16_000_001), "larger than"),
        (gzip.compress(b" " * 16_000_001)[:-4] + bytes(4), "gzip"),
        (gzip.compress(b'{"frames": []}')[:-9], "gzip"),
        (b"\x1f\x8b is all that it has of one", "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        read_body(body, SITE, 0)


junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["value", "quality"]), inner),
    max_leaves=4,
)
times = st.datetimes(timezones=st.none() | st.timezones()).map(datetime.isoformat) | st.just(full(0)["time"]) | junk
wild_frames = st.fixed_dictionaries({"time": times, "values": st.dictionaries(st.sampled_from(SITE.names), junk)})


@settings(max_examples=120)
@given(st.lists(wild_frames | junk, max_size=5), st.booleans())
def test_no_neighbour_costs_a_good_frame(neighbours, backfill):
    body = json.dumps({"frames": [*neighbours, full(7, FACE=1.6)], "backfill": backfill}).encode()
    pieces, receipt = read_body(body, WARSAW, ms(7))
    assert receipt.frames_accepted + receipt.frames_rejected == len(neighbours) + 1
    assert cells(judged(WARSAW, pieces), "FACE")[7] == 1.6
    feed = Feed(WARSAW)
    for piece in pieces * 2:
        encode(feed.step(decode(encode(piece), Received)))


def mutations(original, count=1500):
    rng = np.random.default_rng(1)
    parts = [b"", b"9" * 19, b"e999", b"-", b"null", b"[", b"]", b"{}", b'"', b",", b"\xff", b"\\ud800", b"7", b"[1],"]
    for start, length, part in rng.integers([len(original), 4, len(parts)], size=(count, 3)):
        yield original[:start] + parts[part] + original[start + length :]


@pytest.mark.parametrize("reader", ["body", "received"])
def test_a_damaged_message_is_refused_or_runs_through_the_stage(reader):
    original = json.dumps({"frames": [full(0, FACE=1.6), frame(10, AIR={"value": 0.4, "quality": "bad"})]}).encode()
    if reader == "received":
        original = encode(read_body(original, SITE, ms(10))[0][0])
    feed, refused = Feed(SITE), 0
    for damaged in mutations(original):
        try:
            pieces = read_body(damaged, SITE, ms(10))[0] if reader == "body" else [decode(damaged, Received)]
        except (InputError, DecodeError, UnicodeDecodeError):
            refused += 1
            continue
        for piece in pieces:
            feed.step(piece)
    assert 100 < refused < 1400


def test_keys_that_mean_nothing_are_named_and_cost_no_reading():
    frames = [full(0) | {"quality": "bad"}, full(10, FACE={"value": 1.6, "status": 0})]
    pieces, receipt = read_body(json.dumps({"frames": frames, "backfil": True, "source": "a"}).encode(), SITE, ms(10))
    assert receipt.unknown_keys == ["backfil", "frames[].quality", "frames[].values.*.status"]
    assert cells(judged(SITE, pieces), "FACE") == {0: 0.3, 10: 1.6}
