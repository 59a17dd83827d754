"""Cutting and joining blocks of any type."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec
import numpy as np

from firedamp.schemas.base import Block, Flags, Ints

BlockT = TypeVar("BlockT", bound=Block)


def _array_fields(block: Block) -> list[str]:
    return [name for name in block.__struct_fields__ if isinstance(getattr(block, name), np.ndarray)]


def take(block: BlockT, frames: slice | Ints | Flags) -> BlockT:
    return msgspec.structs.replace(block, **{name: getattr(block, name)[..., frames] for name in _array_fields(block)})


def join(blocks: Sequence[BlockT]) -> BlockT:
    """Join blocks that differ only in their arrays."""
    if len(blocks) == 1:
        return blocks[0]
    arrays = {
        name: np.concatenate([getattr(block, name) for block in blocks], axis=-1) for name in _array_fields(blocks[0])
    }
    return msgspec.structs.replace(blocks[0], **arrays)
