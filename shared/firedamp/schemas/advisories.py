"""Conditions that the event detector finds in the ordered frames. The alert grader makes an alarm of each."""

from typing import Literal, get_args

from firedamp.schemas.alarms import Priority
from firedamp.schemas.base import Level, Message
from firedamp.schemas.reasons import Reason

AdvisoryKind = Literal["air_loss", "suspect_meter", "pressure_fall", "rule"]
ADVISORY_KINDS: tuple[AdvisoryKind, ...] = get_args(AdvisoryKind)


class Advisory(Message, frozen=True, kw_only=True):
    """One occurrence, whole, when it begins, changes and ends. Its `key` and `start_ms` identify it."""

    kind: str  # an AdvisoryKind, or a kind that a later release has added
    sensor: str
    name: str = ""  # of a rule
    start_ms: int  # the reading with which it was first said
    at_ms: int  # the reading behind this change; its end, once it is not `ongoing`
    ongoing: bool = True
    retired: bool = False  # it has not passed, but is no longer watched
    severity: Priority = "advisory"
    sounds: bool = True
    what_code: Reason
    why_codes: tuple[Reason, ...] = ()
    action: str = ""  # the mine's own words, which take the place of the response plan's
    blind_code: Reason | None = None  # set while one of its inputs cannot be seen
    blind_only: bool = False  # it is not known to hold: this only says that it cannot be judged

    @property
    def variant(self) -> str:
        """Tells it from others of its kind on the same sensor."""
        return f"{'blind' if self.blind_only else 'met'}/{self.name}"

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.variant}/{self.sensor}"


class StandingAdvisories(Level, frozen=True, kw_only=True):
    """All that stand after the reading at `at_ms`, for whoever has missed an `Advisory`."""

    at_ms: int
    advisories: tuple[Advisory, ...] = ()
