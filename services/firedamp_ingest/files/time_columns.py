"""Finding the columns that hold a table's times, and the other columns to which each time belongs."""

import re
from itertools import pairwise

from firedamp.errors import InputError
from firedamp_ingest.files.columns import Columns
from firedamp_ingest.files.names import bare, normalize
from firedamp_ingest.files.table import NoReadings
from firedamp_ingest.files.time_patterns import CLOCK_ONLY, COMPACT, EPOCH, HALF_ONLY, MIDNIGHT, SPELLED, ZONE_ONLY
from firedamp_ingest.files.times import TimeColumns

_PART_TITLES = (
    "year|yyyy|rok|jahr|год|年",
    "month|miesi[aą]c|monat|месяц|月",
    "day|dzie[nń]|tag|день|日",
    "hour|hh|godzina|stunde|час|时",
    "minute|min|minuta|минута|分",
    "second|sec|ss|sekund[ae]|секунда|秒",
)
_PART_RANGES = ((1980, 2199), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60.999))
_MILLISECOND_TITLE = "ms|msec|milli(tm|s|sec|seconds?)|毫秒"


def find_times(columns: Columns, stated: str | None, sensor_keys: set[str]) -> dict[TimeColumns, list[str]]:
    """Usually one time, for all the other columns. `sensor_keys` have the titles of the site's sensors."""
    found = _candidates(columns, columns.stated("time_column", stated), sensor_keys)
    rest = [key for key in columns.titles if not any(key in time.all_keys for time in found if time.kind != "epoch")]
    changing = [it for it in found if _distinct(columns, it) > 1 or len(columns.cells[it.keys[0]]) == 1]
    same_kind = [time for time in changing if time.kind == found[0].kind]
    shares = _shares(columns, same_kind, [key for key in rest if not any(key in it.keys for it in same_kind)])
    return shares or {found[0]: [key for key in rest if key not in found[0].keys]}


def _candidates(columns: Columns, stated: list[str], sensor_keys: set[str]) -> list[TimeColumns]:
    """The likeliest first."""
    others = [key for key in columns.titles if key not in sensor_keys]
    dates = columns.mostly(stated or columns.titles, f"{SPELLED}|{COMPACT}")
    clocks = columns.mostly([key for key in columns.titles if key not in dates], CLOCK_ONLY)
    found, midnights = [], []
    for key in dates:
        if _has_clock(columns, key):
            found.append(TimeColumns("spelled", (key,)))
        elif clocks:
            found.append(TimeColumns("spelled", (key, *_nearest(key, clocks))))
        elif columns.cells[key].str.contains(":").any():
            found.append(TimeColumns("spelled", (key,)))
            midnights.append(found[-1])
    found += [TimeColumns("parts", parts)] if not stated and (parts := _parts(columns, others)) else []
    found += [TimeColumns("epoch", (key,)) for key in columns.mostly(stated or others, EPOCH)]
    if not found:
        lack = "dates, but no times of day" if dates else "no column of dates with times"
        raise (InputError if sensor_keys else NoReadings)(f"{columns.table.name} has {lack}.")
    # A column that never changes is the time of the export. Midnights beside finer times are only the rows' days.
    most = max(_distinct(columns, time) for time in found)
    found.sort(key=lambda it: _distinct(columns, it) <= (most / 2 if it in midnights else 1))

    halves, zones = columns.mostly(others, HALF_ONLY), columns.mostly(others, ZONE_ONLY)
    milliseconds = [key for key in columns.titled(others, _MILLISECOND_TITLE) if columns.within(key, 0, 999)]
    return [
        TimeColumns(kind, keys, *(_nearest(keys[-1], it) for it in (halves, zones, milliseconds) if kind != "epoch"))
        for kind, keys, *_ in found
    ]


def _shares(columns: Columns, times: list[TimeColumns], rest: list[str]) -> dict[TimeColumns, list[str]]:
    """Where sensors have their own time columns, each time with the columns after it, or each with those before."""
    if len(times) < 2:
        return {}
    numeric = set(columns.numeric(rest)) | {key for key in rest if columns.cells[key].is_empty()}
    numeric = {key for key in numeric if columns.titles[key]}
    starts = [int(time.keys[0]) for time in times]
    before, *after = ([it for it in rest if a < int(it) < b] for a, b in pairwise([-1, *starts, len(columns.titles)]))
    titles = [bare(columns.titles[time.keys[0]]) for time in times]

    def likeness(title: str, keys: list[str]) -> int:
        return max((_shared_name(title, columns.titles[key]) for key in numeric.intersection(keys)), default=0)

    names_previous = [
        likeness(title, previous) > likeness(title, following)
        for title, previous, following in zip(titles, [before, *after], after, strict=False)
    ]
    if all(numeric.intersection(keys) for keys in [before, *after[:-1]]) and not numeric.intersection(after[-1]):
        is_alike = all(names_previous) or len({re.sub(r"[\W\d_]", "", title) for title in titles}) == 1
        return dict(zip(times, [before, *after], strict=False)) if is_alike else {}

    # A later time that is named after the column before it only says when that value occurred.
    shares = {times[0]: before + after[0]}
    for time, keys, title, is_detail in list(zip(times, after, titles, names_previous, strict=True))[1:]:
        last = next(reversed(shares))
        is_alike = bool(_words(title) & _words(titles[0])) or not (title and titles[0])
        is_own = not is_detail and numeric.intersection(keys) and numeric.intersection(shares[last]).difference(before)
        if is_own and not is_alike and time.kind != "epoch":
            raise InputError(
                f"{columns.table.name}: is the time of {columns.listed(keys)} in '{columns.titles[last.keys[0]]}' or "
                f"in '{columns.titles[time.keys[0]]}'? Set files.time_column or --time-column if one holds for all. "
                "If each holds for the columns after it, give them the same title."
            )
        shares.setdefault(time if is_own and is_alike else last, []).extend(keys)
    return shares if len(shares) > 1 else {}


def _words(title: str) -> set[str]:
    return set(re.findall(r"[a-z]+|[^\W\d_]", title))


def _shared_name(time_title: str, title: str) -> int:
    """How many words name both, if that is all of `title` or all but its last: 'CH4_A_TMx' and 'CH4_A_Max' share 2."""
    time_words, words = (re.findall(r"[^\W_]+", bare(it)) for it in (time_title, title))
    return len(set(words) & set(time_words)) if set(words[:-1]) <= set(time_words) else 0


def _distinct(columns: Columns, time: TimeColumns) -> int:
    return max(columns.cells[key].n_unique() for key in time.keys)


def _nearest(key: str, others: list[str]) -> tuple[str, ...]:
    """One of them, if there is any. Of two that are as near, it is the one to the right."""
    return tuple(sorted(others, key=lambda other: abs(int(other) - int(key) - 0.1))[:1])


def _has_clock(columns: Columns, key: str) -> bool:
    """Whether any date has a time of day, other than the midnight that spreadsheets add."""
    text = map(normalize, columns.cells[key].str.replace(MIDNIGHT, "").head(200))
    return any(re.match(COMPACT, cell) or ((date := re.match(SPELLED, cell)) and date["hour"]) for cell in text)


def _parts(columns: Columns, keys: list[str]) -> tuple[str, ...]:
    """Columns from year to minute or second: by their titles, or else side by side in that order."""
    titled = [columns.titled(keys, titles) for titles in _PART_TITLES]
    if all(titled[:5]):
        return tuple(found[0] for found in titled if found)
    for start in range(len(keys) - 5):
        parts = tuple(keys[start : start + 6])
        if all(columns.within(key, *bounds) for key, bounds in zip(parts, _PART_RANGES, strict=True)):
            return parts
    return ()
