"""The judge itself: it passes a control room that is right, and names each way of being wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.judge.judge import judge_alarms, judge_grades
from tests.judge.story import Action, Frame, Horn, Look, Meter, Story

TWO_EVENTS = {0: 0.3, 100: 2.0, 120: 0.3, 300: 3.5}


def story_of(values, *actions, until_s=400, quality="good", changes_only=False, **more):
    """A frame each second, with the value that was last given."""
    story, value = Story({"M": Meter("a", changes_only=changes_only)}, actions=list(actions), end_s=400, **more), None
    for second in range(until_s):
        value = values.get(second, value)
        story.frames.append(
            Frame(second, "a", second, {} if changes_only and second not in values else {"M": (value, quality)})
        )
    return story


def findings(story, horns_s, *standing):
    """The alarm stands in the given spans, and the site is green in all others."""
    stands = [any(start_s <= second < end_s for start_s, end_s in standing) for second in range(400)]
    looks = [Look(second, "red" if on else "green", {"M": 2 * on}) for second, on in enumerate(stands)]
    return [*judge_alarms(story, [Horn(at_s, "M", 2) for at_s in horns_s], looks), *judge_grades(story, looks)]


def test_it_imports_nothing_but_the_standard_library():
    """Without `site`, Python finds no installed package, and Firedamp is not at the top of the checkout."""
    subprocess.run(
        [sys.executable, "-E", "-S", "-c", "import tests.judge.judge"], cwd=Path(__file__).parents[2], check=True
    )


@pytest.mark.parametrize("changes_only", [False, True])
@pytest.mark.parametrize(
    ("horns_s", "standing", "finding"),
    [
        ([101, 301], [(101, 181), (301, 400)], None),
        ([101], [(101, 181), (301, 400)], "300 s: no horn for M by 305 s"),
        ([101, 306], [(101, 181), (301, 400)], "300 s: no horn for M by 305 s"),
        ([101, 150, 301], [(101, 181), (301, 400)], "150 s: a horn for M has no cause"),
        ([101, 301], [(101, 400)], "187 s: M's limit 1.0 must be off since 182 s"),
        ([101, 301], [(0, 181), (301, 400)], "5 s: M's limit 1.0 must be off since 0 s"),
        ([101, 301], [(101, 150), (301, 400)], "150 s: M's limit 1.0 must be on since 100 s"),
        ([101, 301], [(101, 181)], "305 s: green, though M is at a limit since 300 s"),
    ],
)
def test_two_gas_events(horns_s, standing, finding, changes_only):
    found = findings(story_of(TWO_EVENTS, changes_only=changes_only), horns_s, *standing)
    assert finding in found if finding else not found


def test_uncertain_readings_may_leave_good_gas_standing_but_new_gas_must_sound():
    story = story_of(TWO_EVENTS, quality="uncertain")
    assert "187 s: M's limit 1.0 must be off since 182 s" in findings(story, [101, 301], (101, 400))
    story.frames[100] = story.frames[100]._replace(cells={"M": (2.0, "good")})
    assert findings(story, [101, 301], (101, 400)) == []
    assert findings(story, [101], (101, 400)) == ["300 s: no horn for M by 305 s"]


def test_acknowledged_gas_must_sound_when_it_doubles_and_not_before():
    story = story_of({0: 0.3, 100: 1.6, 200: 3.1, 300: 3.2}, Action(110, "acknowledge", "M"))
    assert findings(story, [101, 301], (101, 400)) == []
    assert "300 s: no horn for M by 305 s" in findings(story, [101], (101, 400))
    assert "201 s: a horn for M has no cause" in findings(story, [101, 201], (101, 400))


@pytest.mark.parametrize("kind", ["shelve", "take out of service"])
def test_gas_that_was_silenced_for_a_time_must_sound_at_its_end(kind):
    story = story_of(TWO_EVENTS, Action(110, kind, "M", 350, rank=2))
    assert list(judge_alarms(story, [Horn(101, "M", 2), Horn(351, "M", 2)], [])) == []
    assert list(judge_alarms(story, [Horn(101, "M", 2)], [])) == ["350 s: no horn for M by 355 s"]


def test_test_gas_must_sound_only_if_it_outlasts_the_calibration():
    story = story_of({0: 0.3, 100: 2.2}, Action(90, "calibrate", "M", 200, test_gas=2.5))
    assert list(judge_alarms(story, [Horn(201, "M", 2)], [])) == []
    assert "101 s: a horn for M has no cause" in judge_alarms(story, [Horn(101, "M", 2)], [])


def test_an_outage_puts_a_horn_off_and_does_not_excuse_it():
    story = story_of({0: 0.3, 100: 2.0}, outages=[(90, 200)])
    assert findings(story, [204], (204, 400)) == []
    assert "100 s: no horn for M by 205 s" in findings(story, [], (204, 400))


@pytest.mark.parametrize(
    ("changes_only", "stamp_s", "sounds"), [(False, 99, False), (True, -5, False), (True, 99, True)]
)
def test_a_backfill_sounds_only_as_the_present_value_of_a_changes_only_meter(changes_only, stamp_s, sounds):
    story = story_of({0: 0.3}, until_s=100, changes_only=changes_only)
    story.frames.append(Frame(100, "a", stamp_s, {"M": (3.0, "good")}, backfill=True))
    assert ("100 s: no horn for M by 105 s" in judge_alarms(story, [], [])) == sounds


def test_a_repeat_is_no_new_reading():
    story = story_of({0: 0.3, 100: 2.0, 120: 0.3})
    story.frames.insert(300, story.frames[100]._replace(at_s=300))
    assert findings(story, [101], (101, 181)) == []


def test_a_meter_that_is_silent_or_bad_may_not_be_green():
    silent = story_of({0: 0.3}, until_s=101, changes_only=True)
    silent.frames += [Frame(second, "another", second, {}) for second in range(101, 400)]
    assert findings(silent, []) == ["165 s: green, though M is not known since 160 s"]
    assert findings(story_of({0: 0.3}, quality="bad"), []) == ["5 s: green, though M is not known since 0 s"]
