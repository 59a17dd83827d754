import msgspec
import pytest

from firedamp.errors import InputError
from firedamp.runtime.checkpoint import Checkpoint, read_checkpoint
from firedamp.runtime.site_processor import MAX_LANES, SetupLost, SiteProcessor
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import BackfillEnded, SystemCondition
from firedamp.schemas.control import EndOfStream, SetupChanged, Tick
from firedamp.schemas.envelope import Envelope
from tests.runtime.tally import Tally, counts, frames
from tests.support.mines import small_site

SITES = {1: small_site(), 2: small_site(sensors={"FACE": {"subsystem": "methane"}}, airflow=[])}


def new_host(checkpoint=None):
    checkpoint = checkpoint or Checkpoint(setup=SetupChanged(site_version=1, revision=1))
    return SiteProcessor("tally", Tally, "small", checkpoint, lambda _, change: Setup(SITES[change.site_version]))


def hear(host, *envelopes, restart=True):
    said = host.handle(envelopes, sent_ms=1)
    if restart:
        vars(host).update(vars(new_host(read_checkpoint(host.dump(0)))))
    return said


def plain(body, **marks):
    return Envelope(id="x", site="small", body=body, **marks)


def test_frames_that_follow_each_other_are_stepped_as_one_block():
    said = hear(new_host(), frames(1, 1), frames(2, 2), frames(3, 5))
    assert (len(said), counts(said)) == (1, [1, 2, 3, 4, 5])


def test_repeats_are_dropped_however_they_are_cut():
    host = new_host()
    assert counts(hear(host, frames(1, 3), frames(1, 3), frames(2, 2))) == [1, 2, 3]
    (said,) = hear(host, frames(1, 1), frames(2, 5))
    assert said.body.times_ms.tolist() == frames(4, 5).body.times_ms.tolist()


def test_sequence_numbers_do_not_depend_on_batches():
    whole, in_parts = new_host(), new_host()
    hear(in_parts, frames(1, 2))
    assert hear(whole, frames(1, 2), frames(3, 4))[-1].id == hear(in_parts, frames(3, 4))[-1].id


def test_levels_count_after_a_restore_and_with_a_clock_that_is_set_back_but_not_when_sent_again():
    def say(host, *times_ms):
        return hear(host, *(plain(Tick(wall_ms=time_ms)) for time_ms in times_ms))

    def heard(*envelopes):
        return [it.body.wall_ms for it in hear(follower, *envelopes)]

    writer, follower = new_host(), new_host()
    backup = writer.dump(0)
    said = say(writer, 5000, 5000, 6000)
    assert heard(*said, *said) == [5000, 5000, 6000]
    restored = new_host(read_checkpoint(backup))
    assert heard(*say(restored, 7000)) == [7000]
    assert heard(*say(restored, 1000, 2000)) == [1000, 2000]


def test_after_a_restore_the_announcement_of_the_setup_takes_numbers_past_all_that_were_used():
    writer, announcement = new_host(), plain(SetupChanged(site_version=1, revision=1))
    hear(writer, frames(1, 1))
    backup = writer.dump(0)
    (lost,) = hear(writer, frames(2, 50))
    restored = new_host(read_checkpoint(backup))
    assert restored.handle([announcement, frames(51, 51)], sent_ms=2)[-1].sequence > lost.sequence


def test_frames_are_new_by_their_times_whatever_their_numbers():
    host = new_host()
    hear(host, frames(1, 3))
    assert counts(hear(host, msgspec.structs.replace(frames(2, 4), sequence=1000))) == [4]
    assert counts(hear(host, frames(5, 5))) == [5]


def test_the_alarm_for_a_lost_setup_is_said_again_with_each_announcement_until_its_time_is_over():
    def says(body):
        return [it.body.active for it in hear(host, plain(body)) if isinstance(it.body, SystemCondition)]

    host, same = new_host(), SetupChanged(site_version=1, revision=1)
    story = [same, SetupLost(warn_until_ms=9), Tick(wall_ms=8), same, Tick(wall_ms=9), same]
    assert list(map(says, story)) == [[], [True], [], [True], [False], []]


def test_a_lane_has_its_own_state_until_it_ends():
    host, history = new_host(), {"lane": "old", "backfill": True}
    said = hear(host, frames(1, 2), frames(3, 5, **history), frames(6, 6))
    assert [(it.lane, it.backfill, counts([it])) for it in said] == [
        ("", False, [1, 2]),
        ("old", True, [1, 2, 3]),
        ("", False, [3]),
    ]
    hear(host, plain(EndOfStream(), **history))
    assert list(host.checkpoint.states) == [""]


def test_lanes_that_never_end_do_not_pile_up():
    host = new_host()
    hear(host, frames(1, 1), *(frames(n, n, lane=f"lane-{n}", backfill=True) for n in range(2, 30)))
    assert len(host.checkpoint.states) == 1 + MAX_LANES
    assert counts(hear(host, frames(30, 30))) == [2]


def test_the_end_of_a_backfill_is_announced_once_after_the_first_live_results():
    host = new_host()
    assert all(it.backfill for it in hear(host, frames(1, 3, backfill=True)))
    first, ended = hear(host, frames(4, 4))
    assert (counts([first]), ended.body, ended.backfill) == ([4], BackfillEnded(stage="tally"), False)
    assert len(hear(host, frames(5, 5))) == 1


def test_a_new_setup_is_adopted_once_and_an_old_one_does_not_return():
    host = new_host()
    first, second = SetupChanged(site_version=1, revision=1), SetupChanged(site_version=2, revision=2)
    hear(host, frames(1, 2))
    (adopted,) = hear(host, plain(second))
    assert (adopted.body.sensor, adopted.site_version) == ("5 to 1", 2)
    assert [it.body for it in hear(host, plain(first), plain(second))] == [second]
    (said,) = hear(host, frames(3, 3))  # still with five sensors
    assert (counts([said]), said.site_version) == ([3], 2)


def test_a_model_that_cannot_be_loaded_is_left_out_and_said_so_until_it_is_rolled_back():
    class Choosy(Tally):
        def __init__(self, setup):
            if "junk" in (setup.model, setup.shadow):
                raise InputError("This model is junk.")
            super().__init__(setup)

    def fetch(_, change):
        return Setup(SITES[1], change.model_version, change.shadow_version)

    def after(revision, model, shadow=None):
        change = SetupChanged(site_version=1, model_version=model, shadow_version=shadow, revision=revision)
        said = hear(host, plain(change), frames(revision, revision), restart=False)
        assert counts(said) == [revision]
        return said[-1].model_version, [it.body.active for it in said if isinstance(it.body, SystemCondition)]

    host = SiteProcessor("tally", Choosy, "small", Checkpoint(setup=SetupChanged(site_version=1)), fetch)
    assert after(1, "good") == ("good", [])
    assert after(2, "good", "junk") == ("good", [True])
    assert after(3, "junk") == (None, [True])
    assert after(4, "good") == ("good", [False])


def test_a_checkpoint_of_a_later_release_is_refused():
    with pytest.raises(InputError, match="format 2; this release reads up to 1"):
        read_checkpoint(msgspec.msgpack.encode({"format": 2}))
