import msgspec
import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.frames import Quality, StrayFrames
from firedamp.schemas.ingest import ReadingsLost
from firedamp_event_detector.stage import EventDetector
from tests.support.contract import cut, only, run
from tests.support.mines import START_MS, frames_of, sensors_with, small_site

SITE = small_site()
FAST = small_site(interval_s=1)
BLANK = np.nan


def detect(site=SITE, times_s=None, **series):
    return run(EventDetector(Setup(site)), [frames_of(site, times_s, **series)])


def seconds(time_ms):
    return (time_ms - START_MS) / 1000


def spans(kind, said):
    return [
        (seconds(it.start_ms), seconds(it.end_ms), it.severity, it.peak) for it in only(kind, said) if not it.ongoing
    ]


def unobserved(said):
    return [(it.sensor, seconds(it.start_ms), seconds(it.end_ms)) for it in only(Unobserved, said)]


def test_a_reading_exactly_at_the_limit_counts_from_the_first_frame():
    said = detect(RETURN=[1.0, 0.4])
    assert spans(Event, said) == spans(Exceedance, said) == [(0, 0, "warning", 1.0)]


@pytest.mark.parametrize(("gap_s", "count"), [(299, 1), (300, 2)])
def test_a_reading_300_s_after_the_last_starts_a_new_event(gap_s, count):
    assert len(spans(Event, detect(times_s=[0, 10, gap_s], RETURN=[1.1, 0.4, 1.5]))) == count


def test_a_sensor_that_is_no_target_is_registered_but_makes_no_event():
    said = detect(FACE=[0.3, 1.2, 1.6, 0.3])
    assert (spans(Exceedance, said), spans(Event, said)) == ([(10, 20, "alarm", 1.6)], [])


def test_reversed_air_passes_the_low_limits_and_a_fault_value_does_not():
    said = detect(AIR=[2, -255, 2, 0.9, -1.2, 2])
    assert spans(Exceedance, said) == [(30, 40, "alarm", -1.2)]


def test_high_methane_counts_even_beyond_its_range():
    site = small_site(sensors=sensors_with(RETURN={"range": [0, 5]}))
    assert spans(Event, detect(site, RETURN=[0.4, 30, 0.4])) == [(10, 10, "alarm", 30)]


def test_a_declared_calibration_is_registered_without_an_event():
    frames = frames_of(SITE, RETURN=[0.4, 2.2, 2.2, 0.4])
    frames.quality[SITE.rows["RETURN"], 1:3] = Quality.CALIBRATION
    said = run(EventDetector(Setup(SITE)), [frames])
    assert [it.calibration for it in only(Exceedance, said) if not it.ongoing] == [True]
    assert not only(Event, said)


def test_a_late_reading_over_the_limit_is_registered_as_late():
    late = StrayFrames(reason="late", frames=frames_of(SITE, [-900], RETURN=[1.7]), received_ms=START_MS + 5000)
    said = run(EventDetector(Setup(SITE)), [frames_of(SITE, RETURN=[0.4]), late])
    assert [(it.late, it.peak) for it in only(Exceedance, said)] == [(True, 1.7)]
    assert not only(Event, said)


def test_a_reading_that_an_earlier_release_sent_ahead_of_its_frame_is_registered_once():
    frames = frames_of(SITE, RETURN=[1.2])
    said = run(EventDetector(Setup(SITE)), [StrayFrames(reason="held", frames=frames, received_ms=START_MS), frames])
    assert spans(Exceedance, said) == [(0, 0, "warning", 1.2)]


@pytest.mark.parametrize(
    ("shape", "also_downstream", "label"),
    [
        ([1.9], False, "spike"),
        ([0.8, 1.4, 1.9] + [2.2] * 80, False, "likely_gas_test"),
        ([0.8, 1.4, 1.9] + [2.2] * 80, True, None),
        (list(np.linspace(0.3, 2.2, 200)), False, None),
    ],
)
def test_a_spike_or_likely_gas_test_is_labelled(shape, also_downstream, label):
    face = [0.3] * 60 + shape + [0.3] * 20
    said = detect(FAST, FACE=face, RETURN=np.roll(face, 15) if also_downstream else [0.4] * len(face))
    assert [it.label for it in only(Exceedance, said) if it.sensor == "FACE" and not it.ongoing] == [label]


def test_a_silent_sensor_is_unobserved_and_a_flat_one_is_not():
    said = detect(FACE=[0.7] + [BLANK] * 10 + [0.3])
    assert unobserved(said) == [("FACE", 10, 110)]


def test_a_gap_in_the_whole_source_is_unobserved():
    said = detect(times_s=[0, 1000, 1010], FACE=[0.3, BLANK, 0.3])
    assert ("RETURN", 10, 1000) in unobserved(said)


def test_a_sensor_that_never_reads_is_unobserved_throughout():
    assert unobserved(detect(FACE=[BLANK] * 3)) == [("FACE", 0, 30)]


def test_a_sensor_that_sends_only_changes_stays_high_until_it_says_otherwise():
    site = small_site(sensors=sensors_with(RETURN={"changes_only": True}))
    said = detect(site, RETURN=[1.2] + [BLANK] * 59 + [0.4] + [BLANK] * 10)
    assert spans(Event, said) == [(0, 590, "warning", 1.2)]
    assert unobserved(said) == []


def test_a_sensor_that_sends_only_changes_holds_no_longer_than_its_own_silent_after():
    site = small_site(sensors=sensors_with(RETURN={"changes_only": True, "silent_after_s": 100}))
    frames = frames_of(site, RETURN=[1.2] + [BLANK] * 59 + [0.4])
    said = run(EventDetector(Setup(site)), cut([frames], [0.1, 0.5]), restart=True)
    assert (spans(Event, said), unobserved(said)) == ([(0, 100, "warning", 1.2)], [("RETURN", 110, 600)])


def test_lost_readings_are_unobserved_however_few():
    lost = ReadingsLost(cause="", start_ms=START_MS, end_ms=START_MS + 1000, sensors=("FACE",))
    assert unobserved(run(EventDetector(Setup(SITE)), [lost])) == [("FACE", 0, 11)]


def test_retiring_a_sensor_ends_its_row():
    old = EventDetector(Setup(SITE))
    state = old.start()
    old.step(state, frames_of(SITE, FACE=[1.2]))
    said = EventDetector(Setup(small_site(sensors=sensors_with(FACE=None), airflow=[]))).adopt(state, old.setup)
    assert spans(Exceedance, said) == [(0, 0, "warning", 1.2)]


def test_a_long_exceedance_is_not_sent_once_per_reading():
    events = only(Event, detect(FAST, RETURN=[1.2] * 600))
    assert len(events) == 21
    assert events[-1] == msgspec.structs.replace(events[0], end_ms=START_MS + 599_000, ongoing=False)
