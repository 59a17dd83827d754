"""A limit on rate, counted in readings."""

from dataclasses import dataclass

READINGS_PER_S = 2_000_000
BURST_S = 5.0


@dataclass
class Allowance:
    """A request's cost is known only once it has been read, so it is the next one that waits."""

    paid_off_at: float = 0.0

    def wait_s(self, now_s: float) -> float:
        return max(self.paid_off_at - now_s - BURST_S, 0)

    def spend(self, readings: int, now_s: float) -> None:
        self.paid_off_at = max(self.paid_off_at, now_s) + readings / READINGS_PER_S
