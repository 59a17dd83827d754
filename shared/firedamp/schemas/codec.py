"""Messages as JSON."""

from typing import Any, TypeVar

import msgspec
import numpy as np
import orjson

T = TypeVar("T")


def _from_numpy(value: np.ndarray[Any, Any] | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    # orjson writes an array as it lies in memory, in a third of the time that going through lists takes.
    return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))


def _to_array(array_type: Any, items: Any) -> np.ndarray[Any, Any]:
    (dtype,) = array_type.__args__[1].__args__  # typing.get_args would cost as much as a live frame's array
    try:
        return np.array(items, dtype=dtype)
    except OverflowError as error:
        raise ValueError(str(error)) from error  # msgspec reports a ValueError with its place in the message


_ENCODER = msgspec.json.Encoder(enc_hook=_from_numpy)


def encode(message: object) -> bytes:
    return _ENCODER.encode(message)


def decode(data: bytes | str, message_type: type[T]) -> T:
    """Raises `msgspec.DecodeError` for a malformed message. Unknown fields are ignored, so old readers keep working."""
    return msgspec.json.decode(data, type=message_type, dec_hook=_to_array)
