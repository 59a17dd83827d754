"""Means over short steps, so that what follows costs little however often the sensors are read."""

from typing import Self

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.series.arrays import previous


class OpenStep(msgspec.Struct):
    """A step is finished by the last frame that is due in it, so that nothing waits for the next one."""

    totals: Floats
    counts: Floats
    number: int | None = None

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.zeros(rows), np.zeros(rows))

    def extend(self, due_ms: Ints, values: Floats, known: Flags, step_ms: int) -> tuple[Ints, Floats]:
        """The columns that finish a step, and those steps' means. `due_ms` is when each column's successor is due."""
        if int(due_ms[-1]) // step_ms == self.number:  # as for most live frames
            self.totals += np.where(known, values, 0).sum(axis=1)
            self.counts += known.sum(axis=1)
            return due_ms[:0], values[:, :0]
        numbers = due_ms // step_ms
        (lasts,) = (numbers != previous(numbers, numbers[0] - 1 if self.number is None else self.number)).nonzero()
        self.number = int(numbers[-1])
        firsts = np.concatenate([[0], lasts[lasts < len(numbers) - 1] + 1])
        totals = np.add.reduceat(values, firsts, axis=1)
        counts = np.empty_like(totals)
        counts[:] = np.append(firsts[1:], len(numbers)) - firsts
        if len(holes := np.flatnonzero(~known.all(axis=1))):
            totals[holes] = np.add.reduceat(np.where(known[holes], values[holes], 0), firsts, axis=1)
            counts[holes] = np.add.reduceat(known[holes], firsts, axis=1, dtype=float)
        totals[:, 0] += self.totals
        counts[:, 0] += self.counts
        done = len(lasts)
        self.totals, self.counts = totals[:, done:].sum(axis=1), counts[:, done:].sum(axis=1)
        means = totals[:, :done] / np.where(counts[:, :done], counts[:, :done], np.nan)
        return lasts, means.round(9)  # sums differ in their last digits with where a block begins
