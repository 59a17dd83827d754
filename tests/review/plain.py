"""A review's figures from plain loops over the readings, sharing no code with the product."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta


def shift_start(time_s, zone):
    """Of the default shifts."""
    time = datetime.fromtimestamp(time_s, zone)
    start = time - timedelta(hours=(time.hour - 6) % 8)
    return start.replace(minute=0, second=0, fold=0).astimezone(UTC).timestamp()


def runs_past(readings, is_past):
    """First and last times of each exceedance. Less than five minutes between two readings joins them."""
    runs = []
    for time_s, value in readings:
        if is_past(value):
            if runs and time_s - runs[-1][1] < 300:
                runs[-1][1] = time_s
            else:
                runs.append([time_s, time_s])
    return runs


def lost_minutes(runs, machine, interval_s, silent_s):
    running_above, highs = max(value for _, value in machine) / 10, defaultdict(float)
    for time_s, value in machine:
        highs[time_s // 60] = max(highs[time_s // 60], value)

    def cuts(minute):
        known = [highs[it] for it in range(minute, minute - silent_s // 60 - 1, -1) if it in highs]
        return known[0] > running_above if known else None

    lost = set()
    for first_s, last_s in runs:
        after = (last_s + max(interval_s, 60)) // 60
        for minute in range(first_s // 60 + 1, after + 1):
            if cuts(minute - 1):
                while cuts(minute) is False and minute < after + 30:
                    lost.add(minute)
                    minute += 1
    return lost


def figures_by_shift(readings, machine, zone, warning, alarm, interval_s, silent_s, sign=1):
    """`readings` and `machine` are lists of (seconds, value). The result is by the second at which a shift starts."""
    values, found = defaultdict(list), defaultdict(lambda: defaultdict(float))

    def add_minutes(name, start_s, end_s):
        for time_s in range(start_s, end_s, 10):
            found[shift_start(time_s, zone)][name] += 1 / 6

    for (time_s, value), (next_s, _) in zip(readings, [*readings[1:], (readings[-1][0] + interval_s, 0)], strict=True):
        values[shift_start(time_s, zone)].append(value)
        for name, limit in (("at_warning_min", warning), ("at_alarm_min", alarm)):
            if sign * value >= sign * limit:
                add_minutes(name, time_s, min(next_s, time_s + silent_s))
        if next_s - time_s > silent_s:
            add_minutes("unobserved_min", time_s + interval_s, next_s)
    runs = runs_past(readings, lambda value: sign * value >= sign * warning)
    for first_s, _ in runs:
        found[shift_start(first_s, zone)]["exceedances"] += 1
    for minute in lost_minutes(runs, machine, interval_s, silent_s):
        found[shift_start(minute * 60, zone)]["cutting_lost_min"] += 1
    names = ("exceedances", "at_warning_min", "at_alarm_min", "unobserved_min", "cutting_lost_min")
    return {
        start_s: {"maximum": max(own), "mean": sum(own) / len(own), "minimum": min(own)}
        | {name: found[start_s][name] for name in names}
        for start_s, own in values.items()
    }
