"""The online learner's features for one target at each minute."""

import msgspec
import numpy as np

from firedamp.schemas.base import Block, Flags, Floats, Ints
from firedamp.site import Site
from firedamp_forecaster.recent import RecentWindows, reach, windows

MOST_NEIGHBOURS = 3


class Features(Block, frozen=True, kw_only=True, tag="clues"):  # the tag is stored in checkpoints
    observed: Floats  # (minutes,)
    level: Floats  # (minutes,): what persistence forecasts
    leap: Floats  # (minutes,): the part of the level that is above the cap on a rise
    leapt: Flags  # (minutes,): an input was above that cap lately
    typical_change: Floats = msgspec.field(name="pace")  # (minutes,): a rough size of one minute's change
    moves: Floats  # (features, minutes), for the mean
    volatility: Floats = msgspec.field(name="unrest")  # (features, minutes), for the width of the interval
    base: Floats  # (STEPS, minutes): the change that a trained model expects


def neighbours(site: Site, target: str) -> tuple[str, ...]:
    """The sensors most likely to move before the target, going by the site file alone."""

    def of_kind(subsystem: str, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name != target and site.sensors[name].subsystem == subsystem]

    upstream = site.upstream_of(target)
    gas = of_kind("methane", upstream) or of_kind("methane", site.targets)
    likeliest_first = [*gas[:1], *of_kind("operation", site.names)[:1], *gas[1:2], *of_kind("ventilation", upstream)]
    return tuple(likeliest_first[:MOST_NEIGHBOURS])


def typical_change_of(recent: RecentWindows) -> Floats:
    """The usual size of the first sensor's change in a minute. It is set high while there are few readings."""
    sensor = recent.site.sensors[recent.sensors[0]]
    floor = 0.3 * (sensor.resolution or reach(sensor) / 100)
    (unseen,) = recent.unseen[windows(16), 0]
    typical_change: Floats = (
        floor + recent.volatility[windows(4, 16), 0].mean(axis=0) + 0.03 * reach(sensor) * unseen**4
    )
    return typical_change


def feature_counts(neighbour_count: int) -> tuple[int, int]:
    """The numbers of rows in `moves` and in `volatility`. Stored models depend on their order."""
    return 8 + 4 * neighbour_count, 6 + 2 * neighbour_count


def build_features(
    recent: RecentWindows, neighbour_count: int, times_ms: Ints, observed: Floats, base: Floats
) -> Features:
    """`recent` holds the target, then its neighbours."""
    count, typical_change, near = len(recent), typical_change_of(recent), slice(1, 1 + neighbour_count)
    others = recent.latest_against(2, 8, 32, 128)[:, near]
    own_volatility = [
        typical_change,
        *recent.volatility[windows(2, 8, 64), 0],
        *np.abs(recent.moves[windows(16), 0]),
        np.ones(count),
    ]
    return Features(
        times_ms=times_ms,
        observed=observed,
        level=recent.level[0],
        leap=recent.level[0] - recent.means[0, 0],
        leapt=recent.leapt.max(axis=0),
        typical_change=typical_change,
        moves=np.concatenate([recent.moves[:, 0], others.reshape(-1, count)]),
        volatility=np.concatenate([own_volatility, recent.volatility[windows(4, 32), near].reshape(-1, count)]),
        base=base,
    )
