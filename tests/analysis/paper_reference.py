"""The risk-evolution paper in plain loops, for regular, complete readings. It shares no code with the product."""

from itertools import pairwise, permutations
from math import exp, prod
from statistics import StatisticsError, correlation, median


def score(site, times_s, series):
    """Anomaly scores by sensor, and risk, stage and trigger; None within the baseline."""
    first = next(index for index, time_s in enumerate(times_s) if time_s >= times_s[0] + site.baseline_s)
    scores = {}
    for name, values in series.items():
        centre = median(values[:first])
        scale = median(abs(value - centre) for value in values[:first])
        sign = -1 if site.sensors[name].subsystem in ("ventilation", "drainage") else 1
        scores[name] = [None] * first + [max(0, sign * (value - centre) / (scale + 1e-6)) for value in values[first:]]
    risk, stage, trigger = [], [], []
    for index in range(len(times_s)):
        risk.append(None if index < first else sum(scores[name][index] for name in series) / len(series))
        if any(series[name][index] >= site.sensors[name].alarm for name in site.targets):
            stage.append(3)
        else:
            stage.append(None if index < first else 2 if risk[-1] >= 0.55 else 1 if risk[-1] >= 0.30 else 0)
        trigger.append(sum(value is not None and value >= 0.30 for value in risk[-12:]) / 12 >= 0.5)
    return scores, risk, stage, trigger


def events(site, times_s, series):
    found = []
    for index, time_s in enumerate(times_s):
        for name in site.targets:
            value = series[name][index]
            if value >= site.sensors[name].warning:
                if not found or time_s - found[-1]["end"] >= 300:
                    found.append({"start": time_s, "peak": value, "severity": "warning", "sensors": set()})
                event = found[-1]
                event["end"], event["peak"] = time_s, max(value, event["peak"])
                event["sensors"].add(name)
                if value >= site.sensors[name].alarm:
                    event["severity"] = "alarm"
    return found


def edges(event, times_s, scores):
    """(rho, lag, weight) by (source, target)."""
    inside = [index for index, time_s in enumerate(times_s) if event["start"] - 600 <= time_s <= event["end"] + 180]
    window = {name: [row[index] for index in inside if row[index] is not None] for name, row in scores.items()}
    found = {}
    for source, target in permutations(window, 2):
        best = None
        for lag in range(6):
            earlier, later = window[source][: max(len(window[source]) - lag, 0)], window[target][lag:]
            try:
                rho = correlation(earlier, later)
            except StatisticsError:
                continue
            if len(set(earlier)) > 1 and len(set(later)) > 1 and (best is None or rho > best[0] + 1e-12):
                best = (rho, lag, rho * exp(-0.2 * lag))
        if best and best[0] >= 0.2:
            found[source, target] = best
    return found


def best_path_scores(event, found, names):
    """The top score among paths of each length."""
    best = {}
    for length in (2, 3, 4):
        for path in permutations(names, length):
            steps = list(pairwise(path))
            if path[-1] in event["sensors"] and all(step in found for step in steps):
                best[length] = max(best.get(length, 0), prod(found[step][2] for step in steps))
    return best
