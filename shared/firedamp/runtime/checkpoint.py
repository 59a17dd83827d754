"""What is stored of a stage for one site. It is MessagePack by field name, with arrays as raw buffers. No pickle."""

import struct
import zlib
from typing import Any

import msgspec
import numpy as np

from firedamp.errors import InputError
from firedamp.runtime.stage import Stage, StateT
from firedamp.schemas.control import SetupChanged
from firedamp.schemas.formats import FormatHeader, refuse_newer

CHECKPOINT_FORMAT = 1
_HEADER = struct.Struct(">H")  # a state's version, before its compressed fields


class Checkpoint(msgspec.Struct, kw_only=True):
    format: int = CHECKPOINT_FORMAT
    next_offset: int = 0  # all of the site's messages before this are in the states
    setup: SetupChanged  # less any model that could not be loaded
    model_fault: bool = False
    states: dict[str, bytes] = {}  # by lane
    backfilling: bool = False
    past_versions: dict[str, int] = {}  # by lane, the earlier site file whose limits its state is under
    # First and last time, and version, of live readings that were older than the site file which judged them.
    replays: list[tuple[int, int, int]] = []
    last_frame_ms: int | None = None  # of the main lane; None if 0.2.0 wrote this and no frame has come since
    missed_since_ms: int | None = None  # the topic has lost records from then on, which are still to be made up for
    lost_setup_until_ms: int | None = None  # for how long the alarm about a lost change of setup stands
    # Numbering goes on from the time of a record, in microseconds: of the first, and of each announcement of the setup.
    # A restore is followed by an announcement, so what is sent after it is past every number that a reader has seen.
    first_number: int | None = None
    sent: dict[str, int] = msgspec.field(default_factory=dict, name="said")  # the last sequence number, by type
    seen: dict[str, int] = {}  # the highest sequence number, by writer and type


def read_checkpoint(content: bytes) -> Checkpoint:
    header = msgspec.msgpack.decode(content, type=FormatHeader)
    refuse_newer("A checkpoint has format", header.format, CHECKPOINT_FORMAT, InputError)
    return msgspec.msgpack.decode(content, type=Checkpoint)


def _pack(value: np.ndarray[Any, Any] | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.str, value.shape, value.tobytes()


def _unpack(_: Any, packed: tuple[str, list[int], bytes]) -> np.ndarray[Any, Any]:
    dtype, shape, buffer = packed
    return np.frombuffer(buffer, dtype).reshape(shape).copy()


def dump_state(stage: Stage[StateT], state: StateT) -> bytes:
    return _HEADER.pack(stage.state_version) + zlib.compress(msgspec.msgpack.encode(state, enc_hook=_pack), 1)


def load_state(stage: Stage[StateT], data: bytes) -> StateT:
    (version,) = _HEADER.unpack_from(data)
    refuse_newer(f"The checkpoint of {stage.name} has version", version, stage.state_version, InputError)
    return msgspec.msgpack.decode(zlib.decompress(data[_HEADER.size :]), type=stage.state_type, dec_hook=_unpack)
