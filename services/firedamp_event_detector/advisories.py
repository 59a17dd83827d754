"""The advisories that stand. A finder says what holds from which frame on, and this turns that into changes."""

from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec.structs import replace

from firedamp.schemas.advisories import Advisory, StandingAdvisories


class AdvisoryList(msgspec.Struct):
    standing: dict[str, Advisory] = {}

    def update(self, findings: Iterable[Advisory]) -> Iterator[tuple[int, Advisory]]:
        """Each change, with its time. A finding that repeats what stands, or ends what does not, gives none.

        A finder sets `start_ms` to `at_ms`. What stands keeps its start, and ends with the words that it last had.
        """
        for found in findings:
            before = self.standing.get(found.key)
            if not found.ongoing:
                if before:
                    yield self._end(before, found.at_ms, retired=found.retired)
            elif before is None or replace(found, start_ms=before.start_ms, at_ms=before.at_ms) != before:
                self.standing[found.key] = now = replace(found, start_ms=(before or found).start_ms)
                yield now.at_ms, now

    def retire(self, at_ms: int, which: Callable[[Advisory], bool]) -> list[tuple[int, Advisory]]:
        return [self._end(it, at_ms, retired=True) for it in self._in_order() if which(it)]

    def restated(self, at_ms: int, wall_ms: int) -> StandingAdvisories:
        return StandingAdvisories(wall_ms=wall_ms, at_ms=at_ms, advisories=self._in_order())

    def _in_order(self) -> tuple[Advisory, ...]:
        """The order in which they came in depends on where blocks were cut."""
        return tuple(self.standing[key] for key in sorted(self.standing))

    def _end(self, advisory: Advisory, at_ms: int, *, retired: bool) -> tuple[int, Advisory]:
        del self.standing[advisory.key]
        return at_ms, replace(advisory, at_ms=max(at_ms, advisory.at_ms), ongoing=False, retired=retired)
