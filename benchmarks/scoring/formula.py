"""The first paper's risk, stage and trigger, as one would write them for Faust or Quix Streams.

Plain Python for a single frame and numpy for a block, since each is the faster there.
"""

import json
import os

import numpy as np

SITE = json.loads(os.environ["BENCHMARK_SITE"])
DIRECTIONS, SUBSYSTEMS, ALARMS = SITE["directions"], SITE["subsystems"], SITE["alarms"]
EPSILON, EARLY, HIGH, PERSISTENCE = 1e-6, 0.30, 0.55, 12


def score(message, state):
    """`state` has get and set, and belongs to one site."""
    times_ms, values = message["body"]["times_ms"], message["body"]["values"]
    baseline = state.get("baseline")
    if baseline is None:
        samples = state.get("samples") or []
        taken = SITE["baseline_frames"] - len(samples)
        samples += list(zip(*values, strict=True))[:taken]
        if len(times_ms) <= taken:
            state.set("samples", samples)
            return {"times_ms": [], "risk": [], "stage": [], "trigger": []}
        centre = np.median(samples, axis=0)
        gain = DIRECTIONS / (np.median(np.abs(samples - centre), axis=0) + EPSILON)
        state.set("baseline", baseline := [centre.tolist(), gain.tolist()])
        times_ms, values = times_ms[taken:], [row[taken:] for row in values]
    follow = _one_frame if len(times_ms) == 1 else _block
    result, recent = follow(values, *baseline, state.get("recent") or [False] * PERSISTENCE)
    state.set("recent", recent)
    return {"times_ms": times_ms, **result}


def _one_frame(values, centres, gains, recent):
    scores = [max((value - centre) * gain, 0) for (value,), centre, gain in zip(values, centres, gains, strict=True)]
    risk = round(sum(scores) / len(scores), 9)
    stage = 3 if any(values[row][0] >= limit for row, limit in ALARMS) else (risk >= EARLY) + (risk >= HIGH)
    recent = [*recent[1:], risk >= EARLY]
    by_subsystem = [[sum(scores[row] for row in rows) / len(rows)] for rows in SUBSYSTEMS]
    trigger = 2 * sum(recent) >= PERSISTENCE
    return {"risk": [risk], "stage": [stage], "trigger": [trigger], "subsystem_risk": by_subsystem}, recent


def _block(values, centres, gains, recent):
    values = np.array(values)
    scores = np.maximum((values.T - centres) * gains, 0).T
    risk = scores.mean(axis=0).round(9)
    alarming = np.any([values[row] >= limit for row, limit in ALARMS], axis=0)
    raised = np.append(recent, risk >= EARLY)
    counts = raised.cumsum()
    return {
        "risk": risk.tolist(),
        "stage": np.where(alarming, 3, (risk >= EARLY).astype(int) + (risk >= HIGH)).tolist(),
        "trigger": (2 * (counts[PERSISTENCE:] - counts[:-PERSISTENCE]) >= PERSISTENCE).tolist(),
        "subsystem_risk": [scores[rows].mean(axis=0).tolist() for rows in SUBSYSTEMS],
    }, raised[-PERSISTENCE:].tolist()
