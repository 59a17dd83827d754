"""Each meter's service and calibration, for the API and the console."""

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.site import Site
from firedamp.store.meters import WHOLE_FACE, last_calibrated_ms, last_replaced_ms, out_of_service
from firedamp.web import TimeOut
from firedamp_reporting_api.calibration import due_ms


class Outage(BaseModel, from_attributes=True):
    since: TimeOut = Field(validation_alias="at_ms")
    who: str
    reason: str


class Meter(BaseModel):
    sensor: str
    location: str
    out_of_service: Outage | None
    last_calibration: TimeOut | None
    calibration_due: TimeOut | None = Field(description="Null if it needs none, or none is on record.")
    overdue: bool | None = Field(description="Null if the due date is.")


def meter_states(connection: Connection, site: Site, now_ms: int) -> list[Meter]:
    outages = out_of_service(connection, [site.site])[site.site]
    calibrated, replaced = last_calibrated_ms(connection, site.site, now_ms), last_replaced_ms(connection, site.site)
    meters = []
    for name, sensor in site.sensors.items():
        due, outage = (
            due_ms(sensor, calibrated.get(name), replaced.get(name)),
            outages.get(name) or outages.get(WHOLE_FACE),
        )
        meters.append(
            Meter(
                sensor=name,
                location=sensor.location,
                out_of_service=Outage.model_validate(outage) if outage else None,
                last_calibration=calibrated.get(name),
                calibration_due=due,
                overdue=None if due is None else due <= now_ms,
            )
        )
    return meters
