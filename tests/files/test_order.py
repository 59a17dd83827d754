"""Long files, rows in any order, and repeats."""

from itertools import permutations

import numpy as np
import pytest

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp_ingest.files import framing, open_export, ordering
from tests.support.contract import assert_same
from tests.support.exports import read, read_path, shrink_buffers
from tests.support.mines import rough_frames, small_site

FRAMES = rough_frames(small_site(), seed=1, count=300)
WIDE = [
    f"{ms},{','.join(map(str, values))}\n".replace("nan", "")
    for ms, values in zip(FRAMES.times_ms, FRAMES.values.T, strict=True)
]
LONG = [
    f"{ms},{name},{value}\n"
    for name, values in zip(FRAMES.sensors, FRAMES.values, strict=True)
    for ms, value in zip(FRAMES.times_ms, values, strict=True)
]
SHAPES = {"wide": (f"time,{','.join(FRAMES.sensors)}\n", WIDE), "long": ("czas,punkt,odczyt\n", LONG)}
ORDERS = {
    "as written": list,
    "reversed": lambda rows: rows[::-1],
    "first row last": lambda rows: rows[1:] + rows[:1],
    "shuffled": lambda rows: np.random.default_rng(0).permutation(rows).tolist(),
    "twice": lambda rows: rows + rows,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_order_of_rows_does_not_matter(tmp_path, monkeypatch, shape, order):
    shrink_buffers(monkeypatch, chunk_bytes=2000 if shape == "wide" else 8000)
    header, rows = SHAPES[shape]
    result = read(tmp_path, header + "".join(ORDERS[order](rows)))
    assert_same(result.frames, FRAMES, tolerance=0)
    assert result.report.repeats == (np.isfinite(FRAMES.values).sum() if order == "twice" else 0)
    assert result.report.conflicting_repeats == 0


@pytest.mark.parametrize(("order", "spills"), [("as written", False), ("reversed", True)])
def test_only_a_file_out_of_order_goes_through_the_disk(tmp_path, monkeypatch, order, spills):
    shrink_buffers(monkeypatch)
    spilled, spill = [], ordering._Run.spill
    monkeypatch.setattr(ordering._Run, "spill", lambda run, scratch: spilled.append(spill(run, scratch)))
    read(tmp_path, SHAPES["wide"][0] + "".join(ORDERS[order](WIDE)))
    assert bool(spilled) == spills


def test_overlapping_files_of_both_shapes_are_read_as_one(tmp_path, monkeypatch):
    shrink_buffers(monkeypatch, chunk_bytes=8000)
    (tmp_path / "a.csv").write_text(SHAPES["wide"][0] + "".join(WIDE[100:]))
    (tmp_path / "b.csv").write_text(SHAPES["long"][0] + "".join(sorted(LONG)[: 5 * 150]))
    assert_same(read_path(tmp_path).frames, FRAMES, tolerance=0)


def test_sensors_with_their_own_timestamps_come_in_bounded_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "BLOCK_CELLS", 500)
    site, path = small_site(), tmp_path / "long.csv"
    path.write_text("t,tag,v\n" + "".join(f"{1_578_268_800 + n},{site.names[n % 5]},0.{n % 5}\n" for n in range(1000)))
    blocks = list(open_export(path, site).blocks())
    assert [block.values.size for block in blocks] == [500] * 10
    assert all(block.usable.sum(axis=0).tolist() == [1] * 100 for block in blocks)


@pytest.mark.parametrize(
    ("sensor", "cells", "kept"),
    [
        ("RETURN", ["0.4", "1.6", "1.1"], 1.6),
        ("RETURN", ["0.4", "-255", "ERR"], 0.4),
        ("RETURN", ["", "0.4", "0.5"], 0.5),
        ("AIR", ["2.0", "0.4", "-255"], 0.4),
        ("AIR", ["2.0", "1.8", "99"], 1.8),
    ],
)
def test_a_repeat_never_hides_the_value_past_a_limit(tmp_path, sensor, cells, kept):
    for order in permutations(cells):
        result = read(tmp_path, f"time,{sensor},BARO\n" + "".join(f"2020-01-06 00:00,{cell},990\n" for cell in order))
        assert result.of(sensor) == [kept]
        assert result.report.conflicting_repeats == len([cell for cell in cells if cell]) - 1


def test_a_long_file_gives_quality_and_names_its_unknown_sensors(tmp_path):
    result = read(
        tmp_path,
        """\
id;Time;Tag;Value;Unit;Quality
1;2020-01-06 00:00:00;CO;3;ppm;Good
2;2020-01-06 00:00:00; face ;0,3;%;Good
3;2020-01-06 00:00:10;FACE\0\0;1,7;%;Bad_SensorFailure
4;2020-01-06 00:00:20;FACE;0,4;%;uncertain
5;2020-01-06 00:00:30;;0,4;%;Good
""",
    )
    assert result.of("FACE") == [0.3, 1.7, 0.4]
    assert result.frames.quality[1].tolist() == [Quality.GOOD, Quality.BAD, Quality.UNCERTAIN]
    assert result.report.unknown_columns == ["CO"]
    assert result.problems == [(6, None, "the row names no sensor")]


def test_a_long_file_may_start_with_many_rows_of_another_site(tmp_path):
    rows = "".join(f"{1_578_268_800 + second},OTHER,1\n" for second in range(1500))
    assert read(tmp_path, f"a,b,c\n{rows}1578268800,FACE,0.3\n").of("FACE") == [0.3]


def test_rows_that_are_added_during_the_reading_are_left_for_next_time(tmp_path, monkeypatch):
    shrink_buffers(monkeypatch)
    path = tmp_path / "growing.csv"
    path.write_text(SHAPES["wide"][0] + "".join(WIDE))
    blocks = open_export(path, small_site()).blocks()
    first = next(blocks)
    with path.open("a") as file:
        file.write(WIDE[0])
    assert len(first) + sum(map(len, blocks)) == len(WIDE)


def test_a_file_that_shrinks_during_the_reading_is_refused(tmp_path, monkeypatch):
    shrink_buffers(monkeypatch)
    path = tmp_path / "rotated.csv"
    path.write_text(SHAPES["wide"][0] + "".join(WIDE + [f"{2 * 10**12 + n},1,1,1,1,1\n" for n in range(2000)]))
    blocks = open_export(path, small_site()).blocks()
    next(blocks)
    path.write_text("")
    with pytest.raises(InputError, match="changed while it was being read"):
        list(blocks)
