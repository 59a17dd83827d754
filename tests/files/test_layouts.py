"""What the columns of a table are taken for, and what is asked where that is open."""

import pytest

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from tests.files.test_init import confirmed, init
from tests.support.exports import read, read_path, shrink_buffers


def table(header, *patterns, count=6, grouped=False):
    """`{t}` is a time, `{n}` its minute, and `{later}` half a minute after it."""
    times = [(n, f"2020-01-06 {n // 60:02}:{n % 60:02}") for n in range(count)]
    rows = (
        [(it, n, t) for it in patterns for n, t in times] if grouped else [(it, *at) for at in times for it in patterns]
    )
    return "\n".join([header, *(it.format(t=t, n=n, later=f"{t}:30") for it, n, t in rows)]) + "\n"


def drafted(tmp_path, content, *options):
    (tmp_path / "export.csv").write_text(content, encoding="utf-8")
    done = init(tmp_path / "export.csv", tmp_path / "site.yaml", *options)
    assert done.exit_code == 0, done.output
    return confirmed(tmp_path / "site.yaml")


SHAPES = {
    "numbered tags": (
        table("ValueID,Timestamp,RealValue,Quality", "7,{t},0.1,192", "8,{t},0.2,192"),
        {"7": 0.1, "8": 0.2},
    ),
    "comment rows": (
        "# a, b, c\n" + table("VarName,Time,VarValue", "A,{t},0.1", "# checked at {t}, fine", "$RT_OFF$,{t},0"),
        {"A": 0.1},
    ),
    "grouped stations": (
        table("time,where,ch4,temp", "{t},In,0.1,18.5", "{t},Out,0.2,19.5", count=1100, grouped=True),
        {"In ch4": 0.1, "Out ch4": 0.2, "In temp": 18.5, "Out temp": 19.5},
    ),
    "stations with their own times": (
        table("time,station,ch4", "{t},1,0.1", "{later},2,0.2"),
        {"1": 0.1, "2": 0.2},
    ),
    "two keys with their own times": (
        table("time,device,parameter,value,unit", "{t},A,CH4,0.1,%", "{later},A,CO,3,ppm", "{t},B,CH4,0.2,%"),
        {"A CH4": 0.1, "A CO": 3, "B CH4": 0.2},
    ),
    "two keys in another language": (
        table("Zeit;Ort;Größe;Wert", "{t};A;x;0,1", "{t};A;y;0,2", "{t};B;x;0,3", "{t};B;y;0,4"),
        {"A x": 0.1, "A y": 0.2, "B x": 0.3, "B y": 0.4},
    ),
    "a remark beside one sensor": (table("id,time,CH4,remark", "{n},{t},0.1,fine"), {"CH4": 0.1}),
    "a status for each sensor": (table("time,A,Status,B,Status", "{t},0.1,OK,0.2,OK"), {"A": 0.1, "B": 0.2}),
    "titles that repeat": (table("time,CH4,CH4", "{t},0.1,0.2"), {"CH4 #1": 0.1, "CH4 #2": 0.2}),
    "names above titles that repeat": (
        table(",A,,B,\ntime,Value,Status,Value,Status", "{t},0.1,OK,0.2,OK"),
        {"A Value": 0.1, "B Value": 0.2},
    ),
    "units in cells": (table("time,A,B", "{t},0.1 vol-%,3 ppm"), {"A": 0.1, "B": 3}),
    "odd names and codes": (
        table("time,tag,value,valid", "{t},A\0,0.1,1E+00", "{later},A,0.1,n/a", "{t},👩\u200d🔧,0.2,1"),
        {"A": 0.1, "👩\u200d🔧": 0.2},
    ),
    "grouped numbers under any title": (
        table("time,plc,ch4,temp", "{t},1,0.1,18", "{t},2,0.2,19", count=1100, grouped=True),
        {"1 ch4": 0.1, "2 ch4": 0.2, "1 temp": 18, "2 temp": 19},
    ),
    "names that take turns": (table("time,where,ch4", "{t},In,0.1", "{later},Out,0.2"), {"In": 0.1, "Out": 0.2}),
    "a name over each pair of columns": (table("A,,B,", "{t},0.1,{later},0.2"), {"A": 0.1, "B": 0.2}),
    "single spaces": (table("time A B", "{t} 0.1 0.2"), {"A": 0.1, "B": 0.2}),
    "aligned titles with spaces": (
        table("Time              CH4 in  CH4 out\n----------------  ------  -------", "{t}     0,1      0,2"),
        {"CH4 in": 0.1, "CH4 out": 0.2},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_draft_has_each_meter_and_reads_its_own_export(tmp_path, shape):
    content, values = SHAPES[shape]
    site = drafted(tmp_path, content)
    result = read_path(tmp_path / "export.csv", site)
    assert {name: set(result.of(name)) - {None} for name in site.names} == {name: {it} for name, it in values.items()}
    assert (result.problems, result.report.repeats) == ([], 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("time,where,FACE", "{t},In,0.1", "{t},Out,0.2", count=1100, grouped=True), "column 'where'"),
        (table("time,plc,FACE,BARO", "{t},1,0.1,990", "{t},2,0.2,991"), "column 'plc'"),
        (table("time,tag,what,value", "{t},FACE,gas,0.1", "{t},FACE,heat,18.5"), "column 'what'"),
        (table("time,tag,value,unit", "{t},FACE,0.1,%", "{later},FACE,18.5,°C"), "column 'unit'"),
        (table("time,FACE,Status", "{t},0.1,{n}"), "'Status' seems to say whether readings are valid"),
        (table("time,FACE,FACE_OK", "{t},0.1,0"), "'FACE_OK' seems to say"),
        (table("time,FACE,FACE quality", "{t},0.1,0"), "'FACE quality' seems to say"),
        (table("time,tag,value,quality", "{t},FACE,0.1,Comm lost"), "holds Comm lost"),
        (table("time,FACE,saved,RETURN", "{t},0.1,{later},0.2"), "is the time of RETURN in 'time' or in 'saved'"),
        (table("time,FACE [ppm]", "{t},400"), "gives FACE in ppm, and the site file in %CH4"),
        (table("time,FACE\n,%LEL", "{t},8"), "gives FACE in %LEL"),
    ],
    ids=lambda it: it if len(it) < 60 else "",
)
def test_what_is_open_is_asked(tmp_path, monkeypatch, content, message):
    shrink_buffers(monkeypatch, 20_000)
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_column_of_types_says_what_each_sensor_measures(tmp_path):
    rows = "001A01,回风巷,甲烷,0.4,%CH4,正常,{t}", "001A02,回风巷,一氧化碳,3,ppm,正常,{t}"
    sensors = drafted(tmp_path, table("测点编号,安装地点,传感器类型,监测值,单位,状态,时间", *rows)).sensors
    assert {name: (it.unit, it.warning) for name, it in sensors.items()} == {
        "001A01": ("%CH4", 1),
        "001A02": ("ppm", 24),
    }


def test_files_of_different_meters_are_not_merged(tmp_path):
    for name, value in (("intake.csv", 0.1), ("return.csv", 0.2)):
        (tmp_path / name).write_text(table("time,FACE", f"{{t}},{value}"))
    with pytest.raises(InputError, match="give FACE different values at the same time, 6 times"):
        read_path(tmp_path)


def test_times_that_lack_their_seconds_are_not_taken_for_several_meters(tmp_path):
    result = read(tmp_path, table("time,FACE,note", "{t},0.1,a", "{t},1.6,a"))
    assert (result.of("FACE"), result.report.conflicting_repeats) == ([1.6] * 6, 6)


@pytest.mark.parametrize(
    ("header", "row", "validity"),
    [
        ("time,FACE,Status,RETURN,Status", "{t},0.1,3,0.2,7", {"Status": [3]}),
        ("time,FACE,RETURN,RETURN_Q,FACE_Q", "{t},0.1,0.2,0,1.0", {"Q": [1]}),
        ("time,FACE Value,FACE Quality,RETURN Value,RETURN Quality", "{t},0.1,Good,0.2,Bad", {}),
        ("time,FACE,RETURN,RETURN valid,Fan status", "{t},0.1,0.2,false,5", {"valid": [True]}),
    ],
)
def test_each_sensor_may_have_its_own_validity_column(tmp_path, header, row, validity):
    quality = read(tmp_path, table(header, row), files={"validity": validity}).frames.quality
    assert (set(quality[1]), set(quality[2])) == ({Quality.GOOD}, {Quality.BAD})


@pytest.mark.parametrize(
    ("header", "row", "face_s", "return_s"),
    [
        ("Time,FACE,Time,RETURN", "{t},0.1,{later},0.2", 0, 30),
        ("t1,FACE,BARO,t2,RETURN", "{t},0.1,990,{later},0.2", 0, 30),
        ("FACE,FACE time,RETURN,RETURN time", "0.1,{t},0.2,{later}", 0, 30),
        ("FACE,,RETURN,\nTime,Value,Time,Value", "{t},0.1,{later},0.2", 0, 30),
        ("Date,Time,FACE,Date,Time,RETURN", "2020-01-06,0:0{n},0.1,2020-01-06,0:0{n}:30,0.2", 0, 30),
        ("time,FACE,FACE_time_of_max,RETURN", "{t},0.1,{later},0.2", 0, 0),
        ("time,FACE Value,FACE TMx,RETURN", "{t},0.1,{later},0.2", 0, 0),
        ("start,end,FACE,RETURN", "{t},{later},0.1,0.2", 0, 0),
        ("id,time,FACE,RETURN,saved", "{n},{t},0.1,0.2,{later}", 0, 0),
        ("day,time,FACE,RETURN", "2020-01-06 00:00:00,{later},0.1,0.2", 30, 30),
    ],
)
def test_each_sensor_may_have_its_own_time_column(tmp_path, header, row, face_s, return_s):
    result = read(tmp_path, table(header, row, count=3))
    for name, first_s in (("FACE", face_s), ("RETURN", return_s)):
        seconds = [at for at, value in zip(result.seconds, result.of(name), strict=True) if value]
        assert seconds == [first_s, first_s + 60, first_s + 120]


def test_a_sensor_with_fewer_readings_than_its_neighbour_loses_no_row(tmp_path):
    result = read(tmp_path, table("Time,FACE,Time,RETURN", "{t},0.1,{t},0.2", count=2) + "2020-01-06 00:02,0.3,,\n")
    assert (result.of("FACE"), result.problems) == ([0.1, 0.1, 0.3], [])


def test_an_empty_cell_between_spaces_moves_no_other(tmp_path):
    rows = "time              FACE  RETURN", "2020-01-06 00:00  0.1   0.2", "2020-01-06 00:01        1.6"
    result = read(tmp_path, "\n".join([*rows, "2020-01-06 00:02  0.3", "2020-01-06 00:03  0.1   0.2"]))
    assert (result.of("FACE"), result.of("RETURN")) == ([0.1, None, 0.3, 0.1], [0.2, 1.6, None, 0.2])


def test_a_time_that_a_spreadsheet_has_lost_is_no_comment(tmp_path):
    report = read(tmp_path, table("time,FACE", "{t},0.1") + "########,1.6\n").report
    assert (report.rows_rejected, report.lost_past_limit) == (1, 1)


@pytest.mark.parametrize(
    ("title", "usual", "subsystem", "warning", "low_warning"),
    [
        *((title, 0.4, "methane", 1.0, None) for title in ("Methane", "Metan wylot", "回风甲烷", "瓦斯浓度", "CH₄")),
        *((title, 4, "atmosphere", 24, None) for title in ("Carbon monoxide", "Tlenek węgla", "一氧化碳", "Gas_CO")),
        *((title, 0.1, "atmosphere", 0.5, None) for title in ("Carbon dioxide", "Dwutlenek węgla", "二氧化碳")),
        *((title, 20.7, "atmosphere", None, 19.5) for title in ("Oxygen", "Tlen", "氧气", "O2")),
        *((title, 1, "atmosphere", 5, None) for title in ("Hydrogen sulphide", "Siarkowodór", "硫化氢")),
        *((title, 2, "ventilation", None, 1) for title in ("Air velocity", "Prędkość powietrza", "风速")),
        ("CO2 ppm", 600, "atmosphere", 5000, None),
        ("CO [%]", 0.0004, "atmosphere", 0.0024, None),
        ("CH4", 410, "methane", None, None),
        ("CH4 [m3/min]", 4, "methane", None, None),
        ("CO [mg/m3]", 4, "atmosphere", None, None),
        ("X17", 0.4, "environment", None, None),
    ],
)
def test_a_gas_is_told_by_its_name_and_the_rest_is_left_open(tmp_path, title, usual, subsystem, warning, low_warning):
    [sensor] = drafted(tmp_path, table(f"time,{title}", f"{{t}},{usual}")).sensors.values()
    assert (sensor.subsystem, sensor.warning, sensor.low_warning) == (subsystem, warning, low_warning)
    assert ("# OPEN" in (tmp_path / "site.yaml").read_text(encoding="utf-8")) == (not sensor.limits)
