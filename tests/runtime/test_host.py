import msgspec
import pytest

from firedamp.errors import InputError
from firedamp.runtime.host import MAX_LANES, Checkpoint, Host, read_checkpoint
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import BackfillEnded
from firedamp.schemas.control import EndOfStream, SetupChanged
from firedamp.schemas.envelope import Envelope
from tests.runtime.tally import Tally, counts, frames
from tests.support.mines import small_site

SITES = {1: small_site(), 2: small_site(sensors={"FACE": {"subsystem": "methane"}}, airflow=[])}


def new_host(checkpoint=None):
    checkpoint = checkpoint or Checkpoint(setup=SetupChanged(site_version=1, revision=1))
    return Host("tally", Tally, "small", checkpoint, lambda _, change: Setup(SITES[change.site_version]))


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


def test_a_checkpoint_of_a_later_release_is_refused():
    with pytest.raises(InputError, match="format 2; this release reads up to 1"):
        read_checkpoint(msgspec.msgpack.encode({"format": 2}))
