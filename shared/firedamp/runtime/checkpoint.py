"""A stage's state as bytes: a version, then compressed MessagePack with arrays as raw buffers. No pickle."""

import struct
import zlib
from typing import Any

import msgspec
import numpy as np

from firedamp.errors import InputError
from firedamp.runtime.stage import Stage, StateT

_HEADER = struct.Struct(">H")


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
    if version > stage.state_version:
        raise InputError(
            f"The checkpoint of {stage.name} has version {version}; this release reads up to {stage.state_version}. "
            "Run the release that wrote it, or a later one."
        )
    return msgspec.msgpack.decode(zlib.decompress(data[_HEADER.size :]), type=stage.state_type, dec_hook=_unpack)
