"""One path cleans a reading, whatever it came from."""

import csv
import io
import json
import math

import numpy as np
import pytest

from firedamp.schemas.blocks import join
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.detections import SensorHealth
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import Backfilled, Received
from firedamp_ingest.cleaning.numbers import read_value, undo_widening
from firedamp_ingest.intake.body import read_body
from tests.support.contract import only
from tests.support.exports import read
from tests.support.intake import Feed, frame, full, limits, ms
from tests.support.mines import sensors_with, small_site

SITE = small_site()
WIDENED = [float(np.float32(value)) for value in (1.3, 0.9, 1.6, 1010.4)]
RAW_VALUES = [
    *(0, 0.3, 0.4, 1.0, 1.3, 1.5, 2.0, 4.8, 99, 1010.5, -0.4, -1.0),
    *(-255, -9999, 65535, 3.4028235e38, 1e300),
    *WIDENED,
    *(f"{value:.15g}" for value in WIDENED),
    *("1.3", " 0.5 ", "1,6", "0,600", "1,600", "1.600", "1 013,5", "1.013,5", "1.6 %", "1,6 %CH4", "−0.4 m/s", "1e-1"),
    *(">5.0", "<0.1", "on", "FALSE", "１.５", "", "n/a", "NaN", "-", "ERR", "1.6 ppm", "1,6,0", "1_6", "inf", None),
]


def as_file(folder, cells, shape):
    writer = csv.writer(text := io.StringIO(), delimiter=";")
    # Enough plain numbers to show that the decimal mark is a point, as it is in JSON.
    cells = [*((-second, "FACE", 0.25, "good") for second in range(1, 200)), *cells]
    if shape == "long":
        writer.writerows([("time", "tag", "value", "quality"), *((ms(at), *rest) for at, *rest in cells)])
    else:
        rows = ((ms(at), *(raw if name == own else "" for name in SITE.names)) for at, own, raw, _ in cells)
        writer.writerows([("time", *SITE.names), *rows])
    frames = read(folder, text.getvalue()).frames
    return frames.times_ms[199:], frames.values[:, 199:], frames.quality[:, 199:]


def as_live(cells, backfill):
    sent = [frame(at, **{name: {"value": raw, "quality": status}}) for at, name, raw, status in cells]
    pieces, _ = read_body(json.dumps({"frames": sent, "backfill": backfill}).encode(), SITE, ms(20))
    feed = Feed(SITE)
    for piece in pieces:
        feed.step(decode(encode(piece), Received))
    feed.step(EndOfStream())
    frames = join(only(Frames, [it.body if isinstance(it, Backfilled) else it for it in feed.said]))
    return frames.times_ms, frames.values, frames.quality


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", ["wide", "long"])
def test_the_same_raw_cells_give_the_same_frames_as_a_file_and_live(tmp_path, shape, seed):
    rng = np.random.default_rng(seed)
    statuses = ["good"] * 4 + ["uncertain", "bad"] if shape == "long" else ["good"]
    choices = range(20), SITE.names, RAW_VALUES, statuses
    cells = [tuple(some[rng.integers(len(some))] for some in choices) for _ in range(150)]
    cells += [(second, "CUTTER", 0, "good") for second in range(20)]
    np.testing.assert_equal(as_file(tmp_path, cells, shape), as_live(cells, backfill=seed % 2 == 1))


@pytest.mark.parametrize(
    ("sensor", "raw_values", "kept"),
    [
        ("AIR", [2.0, -255], 2.0),
        ("AIR", [2.0, -1.0], -1.0),
        ("FACE", [2.0, -255], 2.0),
        ("FACE", [0.3, "ERR"], 0.3),
        ("FACE", [1.2999999523162842, 0.3], 1.3),
    ],
)
def test_which_of_two_readings_at_one_time_is_kept(tmp_path, sensor, raw_values, kept):
    for order in (raw_values, raw_values[::-1]):
        cells = [(0, sensor, raw, "good") for raw in order]
        for _, values, _ in (as_file(tmp_path, cells, "wide"), as_live(cells, backfill=False)):
            assert values[SITE.rows[sensor]].tolist() == [kept]


@pytest.mark.parametrize(
    ("meter", "highest", "fault_code"),
    [
        ({"unit": "%CH4"}, 100, 100.1),
        ({"unit": "", "range": [0, 5]}, 99, 65535),
        ({"unit": "%LEL", "warning": 20, "alarm": 30}, 999, 9999),
        ({"unit": "ppm", "warning": 10_000, "alarm": 15_000}, 65535, 2**31),
    ],
)
def test_more_than_pure_methane_is_a_fault_and_no_gas(meter, highest, fault_code):
    feed = Feed(small_site(sensors=sensors_with(FACE=meter)))
    outputs = [it for at in range(0, 200, 10) for it in feed.post(full(at, FACE=fault_code), at=at)]
    assert not limits(outputs)
    assert [it.sensor for it in only(SensorHealth, outputs)] == ["FACE"]
    assert limits(feed.post(full(200, FACE=highest), at=200)) == [(200, "alarm")]


def test_a_widened_float32_is_restored_however_it_was_printed_and_a_double_is_left_alone():
    limits = np.arange(1, 500) / 100
    for digits in (9, 10, 12, 15, 17):
        printed = np.array([float(f"{float(value):.{digits}g}") for value in limits.astype(np.float32)])
        np.testing.assert_array_equal(undo_widening(printed), limits)
    doubles = np.random.default_rng(0).random((3, 20_000))
    np.testing.assert_array_equal(undo_widening(doubles), doubles)


@pytest.mark.parametrize(
    ("raw", "scaling", "value", "quality"),
    [
        (130, {"scale": 0.01}, 1.3, Quality.GOOD),
        ("1,4", {"offset": -0.1}, 1.3, Quality.GOOD),
        (float(np.float32(0.13)), {"scale": 10}, 1.3, Quality.GOOD),
        (32767, {"scale": 0.001, "fault_codes": [32767]}, math.nan, Quality.UNREADABLE),
        (float(np.float32(-99.9)), {"fault_codes": [-99.9]}, math.nan, Quality.UNREADABLE),
        (None, {"scale": 2}, math.nan, Quality.MISSING),
        ([1, 2], {}, math.nan, Quality.UNREADABLE),
    ],
)
def test_scale_offset_and_fault_codes(raw, scaling, value, quality):
    np.testing.assert_equal(read_value(raw, SITE.sensors["FACE"], **scaling), (value, quality))
