"""A face that cuts for 40 minutes of every hour, and the ways in which a covered meter reads."""

import numpy as np

# Each takes the true readings and the meter's step.
COVERS = {
    "40%": lambda truth, step: np.round(0.4 * truth / step) * step,
    "held": lambda truth, step: np.full(len(truth), truth[0]),
    "flickering": lambda truth, step: truth[0] + step * np.random.default_rng(0).integers(0, 2, len(truth)),
    "low": lambda truth, step: np.full(len(truth), 2 * step),
}


def working_face(minutes):
    """Of the small site, a reading a minute."""
    now = np.arange(minutes)
    gas = 0.36 + 0.07 * np.sin(now / 9.55) + 0.03 * np.sin(now / 37)
    return {"FACE": gas.round(2), "RETURN": (2 * gas).round(1), "CUTTER": np.where(now % 60 < 40, 100.0, 0.0)}
