"""Whether coal is being cut, from the load of the face's machines."""

import numpy as np

from firedamp.schemas.base import Floats

RUNNING_SHARE = 0.1  # of the most that a machine has drawn; idling draws less


def running_share(drawn: Floats, most_drawn: Floats) -> Floats:
    """The share of the machines that run, for each column of `drawn`. Updates `most_drawn`, which has one per row."""
    most = np.fmax(np.fmax.accumulate(drawn, axis=1), most_drawn[:, None])
    most_drawn[:] = most[:, -1]
    running, known = (drawn > RUNNING_SHARE * most).sum(axis=0), (~np.isnan(drawn)).sum(axis=0)
    share: Floats = running / np.maximum(known, 1)
    return share
