"""Findings: what people, after the fact, say that an exceedance was."""

from typing import Literal, NamedTuple, get_args

FindingCause = Literal[
    "cutting", "air_loss", "pressure_fall", "drainage_loss", "gas_upstream",
    "gas_test", "meter_fault", "other", "unknown"
]  # fmt: skip
FINDING_CAUSES: tuple[FindingCause, ...] = get_args(FindingCause)
NOT_GAS: tuple[FindingCause, ...] = ("gas_test", "meter_fault")

MARGIN_MS = 60_000  # around such an exceedance, in which the meter rises to its limit and falls again

# `signed` is of real gas. A gas test or meter fault is `unconfirmed` until an engineer signs it, and then `confirmed`.
# A finding is `outdated` if its row of the register has grown since.
FindingStatus = Literal["signed", "unconfirmed", "confirmed", "outdated"]
SETTLED: tuple[FindingStatus, ...] = ("signed", "confirmed")


class Finding(NamedTuple):
    entry_id: int  # of the audit log
    exceedance_id: str
    # The row of the register, as it was when it was signed:
    sensor: str
    start_ms: int
    end_ms: int
    peak: float
    cause: FindingCause
    suggested: str | None  # Firedamp's cause at that time: one of CAUSE_KINDS, or `gas_test`
    action: str  # what was done
    who: str
    at_ms: int
    status: FindingStatus

    @property
    def excluded(self) -> bool:
        """A confirmed gas test or meter fault. It stays in the register, and leaves verdicts, training and scores."""
        return self.status == "confirmed"

    @property
    def agrees(self) -> bool | None:
        """With Firedamp's cause. None if Firedamp named none."""
        if self.suggested in (None, "unknown"):
            return None
        return self.cause in NOT_GAS if self.suggested == "meter" else self.cause == self.suggested
