"""The plan as the pages draw it: on Now, and in the replay of an event."""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from firedamp.schemas.detections import Event
from firedamp.site import Sensor, Site
from firedamp_presentation.language import _
from firedamp_presentation.wording import GRADE_WORDS, moment, number
from firedamp_reporting_api.plan import store
from firedamp_reporting_api.plan.replay import SensorState, read_replay
from firedamp_reporting_api.plan.schematic import Schematic, draw_schematic
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.snapshot import CONDITION_WORDS


class Drawing(NamedTuple):
    plan: store.Plan
    schematic: Schematic | None  # in place of the plan's picture
    others: list[str]  # sensors with limits that are not on it

    @property
    def sensors(self) -> list[str]:
        return [*(self.schematic or self.plan.layout).sensors, *self.others]


class ReplayView(NamedTuple):
    drawing: Drawing
    of_today: bool  # the plan was drawn after the event
    offers_today: bool
    times_ms: list[int]
    step_ms: int
    peak_step: int
    script_data: dict[str, Any]


def _drawing(plan: store.Plan, site: Site) -> Drawing | None:
    """A picture shows nothing until a sensor is placed on it."""
    schematic = None if plan.layout.sensors else draw_schematic(site.airflow)
    shown = (schematic or plan.layout).sensors
    others = [name for name, sensor in site.sensors.items() if sensor.limits and name not in shown]
    return Drawing(plan, schematic, others) if shown else None


def current_drawing(connection: Connection, site: Site) -> Drawing | None:
    return _drawing(store.current_plan(connection, site), site)


def read_replay_view(connection: Connection, window: SiteHistory, event: Event, on_todays: bool) -> ReplayView | None:
    site = window.site_at(event.start_ms)
    then, today = (
        store.true_at(connection, store.plan_in_force(connection, site.site, at_ms), site, event.start_ms)
        for at_ms in (event.start_ms, None)
    )
    has_newer = today.version != then.version and bool(today.layout.sensors)
    drawing = _drawing(then, site)
    if of_today := has_newer and (on_todays or drawing is None):
        drawing = _drawing(today, site)
    if drawing is None:
        return None
    replay = read_replay(connection, window, drawing.sensors)
    sites = [window.site_at(time_ms) for time_ms in replay.times_ms]
    data = {
        "times": [moment(time_ms, site.timezone) for time_ms in replay.times_ms],
        "sensors": [_looks(name, states, sites) for name, states in replay.states.items()],
    }
    peak_step = min(max(event.peak_ms - replay.times_ms[0], 0) // replay.step_ms, len(replay.times_ms) - 1)
    return ReplayView(drawing, of_today, has_newer and not of_today, replay.times_ms, replay.step_ms, peak_step, data)


def _looks(name: str, states: list[SensorState], sites: list[Site]) -> dict[str, Any]:
    """Each different look once, and for each step the number of its look."""
    looks: dict[tuple[SensorState, int], int] = {}
    listed: list[tuple[str, bool, str, str]] = []
    steps = []
    for state, site in zip(states, sites, strict=True):
        if (key := (state, id(site))) not in looks:
            looks[key] = len(listed)
            listed.append(_look(state, site.sensors.get(name)))
        steps.append(looks[key])
    return {"name": name, "looks": listed, "steps": steps}


def _look(state: SensorState, sensor: Sensor | None) -> tuple[str, bool, str, str]:
    words = [
        GRADE_WORDS[state.grade] if state.grade in ("orange", "red") else "",
        CONDITION_WORDS[state.condition],
        _("Suspect") if state.suspect else "",
    ]
    return state.grade, state.condition == "ok", number(state.value, sensor), " · ".join(filter(None, words))
