"""Each meter's service and calibration, for the API and the console."""

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.site import Sensor, Site
from firedamp.store.alarms import current_alarms
from firedamp.store.meters import out_of_service
from firedamp_presentation.sentences import for_reader
from firedamp_reporting_api.calibration_results.figures import Result
from firedamp_reporting_api.calibration_results.store import latest_results
from firedamp_reporting_api.status.facts import suspect_meters
from firedamp_reporting_api.store.meters import last_replaced_ms
from firedamp_reporting_api.times import TimeOut

METHANE_EVERY_DAYS = 31


class Outage(BaseModel, from_attributes=True):
    since: TimeOut = Field(validation_alias="at_ms")
    until: TimeOut | None = Field(validation_alias="until_ms", description="Null while the face is closed.")
    who: str
    reason: str


class Meter(BaseModel):
    sensor: str
    description: str
    location: str
    out_of_service: Outage | None
    suspect: str | None = Field(description="Why it may not show the gas that is there. Null if it is trusted.")
    last_calibration: TimeOut | None = Field(description="The last that passed.")
    last_result: Result | None = Field(description="Of the last that has ended and was not cancelled.")
    calibration_due: TimeOut | None = Field(description="Null if it needs none, or none is on record.")
    overdue: bool | None = Field(description="Null if the due date is.")


def meter_states(connection: Connection, site: Site, now_ms: int) -> list[Meter]:
    outages = out_of_service(connection, [site.site])[site.site]
    suspected = suspect_meters(current_alarms(connection, site.site))
    suspects = {name: " ".join(for_reader(alarm).why) for name, alarm in suspected.items()}
    calibrated, results = latest_results(connection, site.site, now_ms)
    replaced = last_replaced_ms(connection, site.site)
    meters = []
    for name, sensor in site.sensors.items():
        due = due_ms(sensor, calibrated.get(name), replaced.get(name))
        outage = outages.get(name) or (None if sensor.high_limit else outages.get(WHOLE_FACE))
        meters.append(
            Meter(
                sensor=name,
                description=sensor.description,
                location=sensor.location,
                out_of_service=Outage.model_validate(outage) if outage else None,
                suspect=suspects.get(name),
                last_calibration=calibrated.get(name),
                last_result=results.get(name),
                calibration_due=due,
                overdue=None if due is None else due <= now_ms,
            )
        )
    return meters


def due_ms(sensor: Sensor, calibrated_ms: int | None, replaced_ms: int | None) -> int | None:
    """None if the meter needs no calibration, or none of it is on record. A new meter is due at once."""
    every_days = sensor.calibrate_every_days or (METHANE_EVERY_DAYS if sensor.subsystem == "methane" else None)
    if every_days is None:
        return None
    if replaced_ms is not None and replaced_ms > (calibrated_ms or 0):
        return replaced_ms
    return None if calibrated_ms is None else calibrated_ms + round(min(every_days, 36_500) * 86_400_000)
