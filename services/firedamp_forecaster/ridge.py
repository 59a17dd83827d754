"""A ridge regression that learns as samples arrive, and slowly forgets."""

import msgspec
import numpy as np

from firedamp.schemas.base import Floats


class Ridge(msgspec.Struct):
    """Arrays have a column per sample."""

    # How many samples' worth of belief that every weight is 0. Relative to each feature's size, so units do not matter.
    shrinkage: float
    sums: Floats  # (features, features + outputs): weighted products
    weights: Floats  # (outputs, features)
    samples: float = 0
    unfitted: int = 0

    @classmethod
    def blank(cls, features: int, outputs: int, shrinkage: float) -> "Ridge":
        return cls(shrinkage, np.zeros((features, features + outputs)), np.zeros((outputs, features)))

    def add(self, features: Floats, outputs: Floats, weight: Floats) -> None:
        self.sums += (features * weight) @ np.concatenate([features, outputs]).T
        self.unfitted += len(weight)

    def refit(self, half_life: float) -> None:
        """The half-life counts samples, so an outage costs no knowledge."""
        if not self.unfitted:
            return
        self.samples += self.unfitted
        size = len(self.sums)
        gram = self.sums[:, :size]
        penalty = gram.diagonal() * self.shrinkage / self.samples + 1e-6
        self.weights = np.linalg.solve(gram + np.diag(penalty), self.sums[:, size:]).T.astype(float, "C")
        kept = 0.5 ** (self.unfitted / half_life)
        self.sums *= kept
        self.samples *= kept
        self.unfitted = 0
