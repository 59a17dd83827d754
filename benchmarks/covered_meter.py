"""How soon a covered meter becomes suspect, on the real longwall."""

import copy

import numpy as np

from firedamp.schemas.blocks import join, take
from firedamp.site import parse_site
from firedamp_event_detector.meters_and_air.finder import MetersAndAirFinder
from firedamp_ingest.files import open_export
from tests.support.mines import REAL_DATA
from tests.support.working_face import COVERS

HOUR = 120  # frames
EVERY, WORKING_SHARE = 47, 0.4


def main():
    site = parse_site((REAL_DATA / "longwall-30s" / "site.yaml").read_text())
    healthy = join(list(open_export(REAL_DATA / "longwall-30s" / "readings.csv", site).blocks()))
    cutting, finder = healthy.values[site.rows["PD"]], MetersAndAirFinder(site)
    starts = range(4 * HOUR, len(healthy) - 3 * HOUR, EVERY)
    state, done, results = finder.start(), 0, {}
    for start in (start for start in starts if cutting[start : start + 3 * HOUR].mean() >= WORKING_SHARE):
        list(finder.find(state, take(healthy, slice(done, start))))
        done = start
        for name in ("MM116", "MM31"):
            for cover, reads in COVERS.items():
                frames = take(healthy, np.arange(start, min(start + 8 * HOUR, len(healthy))))
                meter = frames.values[site.rows[name]]
                meter[:] = reads(meter, site.sensors[name].resolution)
                found = [it for it in finder.find(copy.deepcopy(state), frames) if it.kind == "suspect_meter"]
                minutes = [(it.at_ms - frames.times_ms[0]) / 60_000 for it in found if it.sensor == name]
                result = (min(minutes, default=np.inf), len(found) > len(minutes), len(minutes) > 1)
                results.setdefault((name, cover), []).append(result)
    for (name, cover), rows in results.items():
        minutes, wrong, early = np.array(rows).T
        print(
            f"{name}, {cover}: median {np.median(minutes):.0f} min, longest {minutes.max():.0f} min. Of {len(rows)}, "
            f"{(minutes > 180).sum()} over three hours, {wrong.sum():.0f} with the other meter blamed, "
            f"{early.sum():.0f} trusted again while covered."
        )


if __name__ == "__main__":
    main()
