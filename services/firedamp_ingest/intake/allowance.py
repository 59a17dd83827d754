"""A limit on rate."""

from dataclasses import dataclass


@dataclass
class Allowance:
    """A request's cost is known only once it has been read, so it is the next one that waits."""

    per_s: float
    burst_s: float
    paid_off_at: float = 0.0

    def wait_s(self, now_s: float) -> float:
        return max(self.paid_off_at - now_s - self.burst_s, 0)

    def spend(self, cost: int, now_s: float) -> None:
        self.paid_off_at = max(self.paid_off_at, now_s) + cost / self.per_s
