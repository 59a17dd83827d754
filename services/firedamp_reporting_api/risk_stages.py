"""Stage 0 says that all is normal, which nobody knows while a meter with a limit is out of service.

The risk scorer follows readings alone, and such a meter may go on sending them. So stored stages are corrected here.
"""

import numpy as np
from sqlalchemy import Connection

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.schemas.base import Flags, Ints
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_reporting_api.observed_time import out_of_service_periods


def cannot_be_normal(connection: Connection, site: Site, times_ms: Ints, width_ms: int = 1) -> Flags:
    """Whether such a meter, or the face, was out of service at some moment within `width_ms` from each time."""
    limited = {name for name, _ in LimitTable.bearing_on_methane(site).limits}
    needed = {WHOLE_FACE, *limited, *(meter for name in limited for meter in site.meters_behind(name))}
    out = np.zeros(len(times_ms), bool)
    for period in out_of_service_periods(connection, site.site, int(times_ms.max(initial=0)) + width_ms):
        if period.sensor in needed:
            out[slice(*times_ms.searchsorted([period.start_ms - width_ms + 1, period.end_ms]))] = True
    return out
