"""The runner for files: stages in one thread, large blocks, nothing stored."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from firedamp.runtime.stage import Stage
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.frames import Frames
from firedamp.schemas.risk import Drivers, EarlyWarning


def run_offline(
    blocks: Iterable[Frames], stages: Sequence[Stage[Any]], signal_stage: Stage[Any] | None = None
) -> Iterator[Message]:
    """Each block, then the outputs of `stages` for it, then those of the stage that follows their signals."""
    states = [stage.start() for stage in stages]
    signal_state = signal_stage and signal_stage.start()
    end = EndOfStream()
    for message in chain(blocks, [end]):
        outputs = [result for stage, state in zip(stages, states, strict=True) for result in stage.step(state, message)]
        yield message
        yield from outputs
        if signal_stage:
            for signal in chain(_signals_in_time_order(outputs), [end] if message is end else []):
                yield from signal_stage.step(signal_state, signal)


def _signals_in_time_order(messages: list[Message]) -> Iterator[Message]:
    """The order in which they would arrive live."""
    signals = [it for it in messages if isinstance(it, LimitState | SensorHealth | Advisory | EarlyWarning | Drivers)]
    forecasts = [it for it in messages if isinstance(it, Forecasts) and len(it)]
    for signal in sorted(signals, key=lambda signal: signal.at_ms):
        while forecasts and forecasts[0].times_ms[0] <= signal.at_ms:
            block = forecasts.pop(0)
            due = int(np.searchsorted(block.times_ms, signal.at_ms, "right"))
            yield take(block, slice(due))
            if due < len(block):
                forecasts.insert(0, take(block, slice(due, None)))
        yield signal
    yield from forecasts
