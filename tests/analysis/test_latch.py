import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.series.latch import Latch

READINGS = st.lists(st.tuples(st.integers(1, 8), st.sampled_from(["rise", "calm", "calm", "neither"])), min_size=1)


@given(readings=READINGS, off_delay=st.integers(0, 12), cut=st.integers(0, 30))
@settings(max_examples=300)
def test_the_latch_equals_a_plain_loop(readings, off_delay, cut):
    steps, kinds = map(np.array, zip(*readings, strict=True))
    times, expected, on, calm_since = steps.cumsum(), [], False, None
    for time, step, kind in zip(times, steps, kinds, strict=True):
        if kind != "calm":
            on, calm_since = on or kind == "rise", None
        else:
            calm_since = time if calm_since is None or step > 6 else calm_since
            on = on and time - calm_since < off_delay
        expected.append(on)
    latch = Latch()
    parts = [slice(cut), slice(cut, None)]
    found = [latch.update(times[it], kinds[it] == "rise", kinds[it] == "calm", off_delay, 6) for it in parts]
    assert np.concatenate(found).tolist() == expected
