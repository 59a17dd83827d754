"""The stage contract, as checks that any stage can be put through."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import strategies as st

from firedamp.runtime.checkpoint import dump_state, load_state
from firedamp.schemas.base import Block
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import EndOfStream

# Places in a block, as shares of its length; "every" cuts it into single frames.
cuts = st.one_of(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.just("every"))


def cut(messages, places):
    pieces = []
    for message in messages:
        if not isinstance(message, Block):
            pieces.append(message)
            continue
        count = len(message)
        edges = range(count + 1) if places == "every" else sorted({0, count, *(int(p * count) for p in places)})
        pieces += [take(message, slice(start, end)) for start, end in pairwise(edges)]
    return pieces


def run(stage, messages, *, restart=False, end=True):
    """All that a stage says. With `restart`, its state goes through a checkpoint after each message."""
    state, said = stage.start(), []
    for message in [*messages, EndOfStream()] if end else messages:
        said += stage.step(state, message)
        if restart:
            state = load_state(stage, dump_state(stage, state))
    return said


def only(message_type, messages):
    return [message for message in messages if isinstance(message, message_type)]


def _results(messages):
    blocks = {}
    for block in only(Block, messages):
        blocks.setdefault(type(block), []).append(block)
    points = [message for message in messages if not isinstance(message, Block)]
    return points, {kind: join(parts) for kind, parts in blocks.items()}


def assert_same(left, right, tolerance=1e-9):
    if isinstance(left, msgspec.Struct):
        assert type(left) is type(right)
        assert_same(msgspec.structs.asdict(left), msgspec.structs.asdict(right), tolerance)
    elif isinstance(left, dict):
        assert left.keys() == right.keys()
        assert_same(list(left.values()), [right[key] for key in left], tolerance)
    elif isinstance(left, list | tuple):
        assert len(left) == len(right), (left, right)
        for one, other in zip(left, right, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(left, np.ndarray) and left.dtype.kind == "f":
        np.testing.assert_allclose(left, right, rtol=tolerance, atol=tolerance)
    elif isinstance(left, np.ndarray):
        np.testing.assert_array_equal(left, right)
    elif isinstance(left, float):
        assert left == pytest.approx(right, rel=tolerance, abs=tolerance, nan_ok=True)
    else:
        assert left == right


def check_contract(stage, messages, places, tolerance=1e-9):
    whole = _results(run(stage, messages))
    pieces = cut(messages, places)
    assert_same(whole, _results(run(stage, pieces)), tolerance)
    assert_same(whole, _results(run(type(stage)(stage.setup), pieces, restart=True)), tolerance)

    # What is said from the first half of the stream is not changed by the rest.
    early_points, early_blocks = _results(run(stage, pieces[: len(pieces) // 2], end=False))
    assert_same(early_points, whole[0][: len(early_points)], tolerance)
    for kind, block in early_blocks.items():
        assert_same(block, take(whole[1][kind], slice(len(block))), tolerance)
