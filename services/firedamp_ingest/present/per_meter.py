"""State that has a row for each meter."""

from typing import Any, ClassVar, Self

import msgspec
import numpy as np


class PerMeter(msgspec.Struct):
    """Every axis of its arrays runs along `names`."""

    names: tuple[str, ...]

    BLANK: ClassVar[dict[str, Any]]  # what each array holds for a meter of which nothing is known

    @classmethod
    def blank(cls, names: tuple[str, ...] = ()) -> Self:
        arrays = {name: np.full((len(names),) * max(1, np.ndim(fill)), fill) for name, fill in cls.BLANK.items()}
        return cls(names, **arrays)

    def fit(self, names: tuple[str, ...]) -> None:
        """Take on another list of meters, in place."""
        if names is self.names or names == self.names:
            self.names = names  # so that the next call need not compare them
            return
        rows = {name: row for row, name in enumerate(self.names)}
        new, old = [row for row, name in enumerate(names) if name in rows], [rows[n] for n in names if n in rows]
        fitted = self.blank(names)
        for field in self.BLANK:
            array = getattr(fitted, field)
            array[np.ix_(*[new] * array.ndim)] = getattr(self, field)[np.ix_(*[old] * array.ndim)]
            setattr(self, field, array)
        self.names = names
