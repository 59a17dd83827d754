"""Sending recorded frames to a running Firedamp over HTTP."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np

from firedamp.errors import InputError
from firedamp.schemas.blocks import take
from firedamp.schemas.codec import encode
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import Frame, QualifiedValue, Readings

BATCH_FRAMES = 5000
BATCH_CELLS = 50_000
_SHORTEST_PAUSE_S = 0.05  # frames that fall due closer together than this share a request
_TRY_AGAIN = {429, 502, 503, 504}


def shift_to_now_ms(first_ms: int, last_ms: int, speed: float, now_ms: int) -> int:
    """The latest shift under which no frame is sent ahead of its time. Above speed 1, it is the end that meets now."""
    return now_ms - first_ms - round((last_ms - first_ms) * max(0, 1 - 1 / speed))


def paced(blocks: Iterable[Frames], speed: float) -> Iterator[Frames]:
    """Batches, each given when its frames are due."""
    first_ms, started = None, 0.0
    for block in blocks:
        if first_ms is None:
            first_ms, started = int(block.times_ms[0]), time.monotonic()
        due = started + (block.times_ms - first_ms) / 1000 / speed
        size = min(BATCH_FRAMES, BATCH_CELLS // len(block.sensors))
        start = 0
        while start < len(block):
            if (early_s := due[start] - time.monotonic()) > 0:
                time.sleep(max(early_s, _SHORTEST_PAUSE_S))
            end = int(np.clip(np.searchsorted(due, time.monotonic(), "right"), start + 1, start + size))
            yield take(block, slice(start, end))
            start = end


def as_readings(frames: Frames, backfill: bool = False, shift_ms: int = 0) -> Readings:
    times = np.datetime_as_string((frames.times_ms + shift_ms).astype("datetime64[ms]"), timezone="UTC").tolist()
    values: list[dict[str, Any]] = [dict(zip(frames.sensors, row, strict=True)) for row in frames.values.T.tolist()]
    for row, column in np.argwhere(np.isin(frames.quality, [Quality.UNCERTAIN, Quality.BAD, Quality.UNREADABLE])):
        is_uncertain = frames.quality[row, column] == Quality.UNCERTAIN
        value = QualifiedValue(float(frames.values[row, column]), "uncertain" if is_uncertain else "bad")
        values[column][frames.sensors[row]] = value
    for row, column in np.argwhere(frames.quality == Quality.MISSING.value).tolist():
        del values[column][frames.sensors[row]]  # a null would say that a changes-only sensor has failed
    return Readings(list(map(Frame, times, values)), backfill)


class ReplayClient:
    """Posts a site's readings, and adds up the receipts."""

    def __init__(self, client: httpx.Client, site: str, patience_s: float, warn: Callable[[str], None]) -> None:
        self._client, self._patience_s, self._warn = client, patience_s, warn
        self._path = f"/v1/sites/{quote(site)}/readings"
        self.counts: Counter[str] = Counter()
        self.unknown_sensors: set[str] = set()

    def send(self, readings: Readings) -> None:
        response = self._post(encode(readings))
        if response.status_code == 405:
            raise self._failure("This address takes no readings. If it is the reporting API's, give ingest's as --url.")
        try:
            answer = response.json()
            if not response.is_success:
                raise self._failure(f"Firedamp answered {response.status_code}: {answer['detail']}")
            self.unknown_sensors.update(answer["unknown_sensors"])
        except (ValueError, KeyError, TypeError):
            raise self._failure(f"The answer ({response.status_code}) is not Firedamp's. Check the address.") from None
        self.counts.update({name: count for name, count in answer.items() if isinstance(count, int)})

    def _post(self, body: bytes) -> httpx.Response:
        give_up_at, warned = time.monotonic() + self._patience_s, False
        while True:
            try:
                response = self._client.post(self._path, content=body, headers={"Content-Type": "application/json"})
            except httpx.TransportError as error:
                trouble, pause = f"cannot be reached ({type(error).__name__})", "1"
            else:
                if response.status_code not in _TRY_AGAIN:
                    return response
                trouble, pause = f"answers {response.status_code}", response.headers.get("Retry-After", "1")
            trouble = f"Firedamp at {self._client.base_url.netloc.decode()} {trouble}."
            if time.monotonic() >= give_up_at:
                raise self._failure(trouble)
            if not warned:
                self._warn(f"{trouble} Trying again for {self._patience_s:g} s.")
                warned = True
            time.sleep(min(int(pause) if pause.isdecimal() else 1, self._patience_s))

    def _failure(self, cause: str) -> InputError:
        sent = self.counts["frames_accepted"]
        return InputError(f"{cause} {sent:,} frames were sent; sending them again is harmless." if sent else cause)
