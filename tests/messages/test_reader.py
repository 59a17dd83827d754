import json

import msgspec
import pytest

from firedamp.schemas.blocks import take
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.reader import Malformed, TopicReader
from tests.support.mines import rough_frames, small_site

FRAMES = rough_frames(small_site(), 1)


def record(first, end, site="small", **fields):
    envelope = Envelope(id="x", site=site, writer="ingest", sequence=end, body=take(FRAMES, slice(first, end)))
    return site.encode(), encode(msgspec.structs.replace(envelope, **fields))


def test_repeats_are_dropped_for_each_site_and_across_a_restart_even_if_blocks_are_cut_elsewhere():
    reader = TopicReader("readings")
    assert len(reader.read(*record(0, 5)).body) == 5
    assert reader.read(*record(0, 5)) is None
    assert len(reader.read(*record(0, 5, "other")).body) == 5
    restarted = TopicReader("readings", json.loads(json.dumps(reader.highest)))
    assert restarted.read(*record(2, 4)) is None
    assert restarted.read(*record(3, 8)).body.times_ms.tolist() == FRAMES.times_ms[5:8].tolist()


def test_a_type_from_a_later_release_is_skipped():
    value = b'{"id": "x", "site": "small", "body": {"type": "roof_fall", "tonnes": 3}}'
    assert TopicReader("alarms").read(b"small", value) is None


@pytest.mark.parametrize(
    ("topic", "key", "value", "cause"),
    [
        ("readings", b"small", b"{", "truncated"),
        ("readings", b"small", None, "truncated"),
        ("readings", None, record(0, 1)[1], "key is not the site"),
        ("readings", *record(0, 1, version=99), "99"),
        ("input", b"small", b"{}", "frames"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(topic, key, value, cause):
    with pytest.raises(Malformed, match=cause):
        TopicReader(topic).read(key, value)


def test_a_wrong_topic_is_told_the_right_ones():
    with pytest.raises(ValueError, match=r"Without their prefix.* alarms"):
        TopicReader("firedamp.alarms")
