"""The sentence of each reason code. Each is one whole template, for a translator."""

from firedamp.schemas.reasons import Code
from firedamp_presentation.language import N_

SENTENCES: dict[Code, str] = {
    # What a limit alarm is about
    Code.HIGH_WARNING_LIMIT: N_("{sensor} is at or above its warning limit of {limit}: it read {value}"),
    Code.HIGH_ALARM_LIMIT: N_("{sensor} is at or above its alarm limit of {limit}: it read {value}"),
    Code.LOW_WARNING_LIMIT: N_("{sensor} is at or below its low warning limit of {limit}: it read {value}"),
    Code.LOW_ALARM_LIMIT: N_("{sensor} is at or below its low alarm limit of {limit}: it read {value}"),
    Code.AIR_REVERSED_WARNING: N_(
        "{sensor} is at or below its low warning limit of {limit}: it read {value}, so the air is reversed"
    ),
    Code.AIR_REVERSED_ALARM: N_(
        "{sensor} is at or below its low alarm limit of {limit}: it read {value}, so the air is reversed"
    ),
    Code.DOUBLED_SINCE_ACKNOWLEDGED: N_(
        "{sensor} has doubled since it was acknowledged: it read {value}, up from {before}"
    ),
    Code.DOUBLED_SINCE_SHELVED: N_("{sensor} has doubled since it was shelved: it read {value}, up from {before}"),
    # What lies behind it
    Code.CAUSE_AIR_LOSS: N_(
        "Air at {sensor} fell from {before} to {value}, first seen at {time}. That alone makes the gas {factor} times "
        "as high."
    ),
    Code.CAUSE_AIR_STOPPED: N_(
        "The air stopped: at {sensor} it fell from {before} to {value}, first seen at {time}. Nothing carries the gas "
        "away."
    ),
    Code.CAUSE_AIR_REVERSED: N_(
        "The air reversed: at {sensor} it went from {before} to {value}, first seen at {time}."
    ),
    Code.CAUSE_DRAINAGE_LOSS: N_(
        "Drainage at {sensor} fell from {before} to {value}, first seen at {time}. Gas that is not drained goes into "
        "the air."
    ),
    Code.CAUSE_PRESSURE_FALL: N_(
        "The barometer {sensor} fell from {before} to {value} over {span_ms}. That draws gas out of the goaf."
    ),
    Code.CAUSE_CUTTING: N_(
        "Coal was cut from {time}, as {sensor} shows, and gas at {meter} went from {gas_before} to {gas} within "
        "{span_ms}."
    ),
    Code.CAUSE_CUTTING_TENTATIVE: N_(
        "Probably cutting: coal was cut from {time}, as {sensor} shows, and gas at {meter} went from {gas_before} to "
        "{gas} within {span_ms}. The site's history is still too short to confirm it."
    ),
    Code.CAUSE_GAS_UPSTREAM: N_(
        "Gas came with the air: upstream, {sensor} rose from {before} to {value} within {span_ms}."
    ),
    Code.CAUSE_METER: N_(
        "{sensor} stepped from {before} to {value} and straight back, and no meter along the airflow saw it. That "
        "looks like test gas or a fault of the meter."
    ),
    Code.CAUSE_GAS_JUMPED: N_(
        "No cause stands out. Gas at {meter} jumped from {gas_before} to {gas} within about a minute, as it does in an "
        "outburst or a test of the meter."
    ),
    Code.CAUSE_UNKNOWN: N_("No cause stands out."),
    # What to do about that cause
    Code.REMEDY_AIR_LOSS: N_("Check the doors, the regulators and the fan, and look for a fall in the airway."),
    Code.REMEDY_DRAINAGE_LOSS: N_("Check the drainage pump, the valves and the water traps."),
    Code.REMEDY_PRESSURE_FALL: N_("Check the seals and the goaf edge, and expect more gas for as long as it falls."),
    Code.REMEDY_CUTTING: N_("Slow the shearer, or give the face more air."),
    Code.REMEDY_GAS_UPSTREAM: N_("Look for the source on the intake side of that meter."),
    Code.REMEDY_METER: N_("Ask who was at the meter, and have it checked."),
    Code.REMEDY_GAS_JUMPED: N_("Take it for real gas until someone has measured on the spot."),
    Code.REMEDY_UNKNOWN: N_("Have the place inspected, and measure by hand."),
    # The early warning
    Code.LIMIT_SOON: N_("{sensor} may reach its limit soon"),
    Code.LIMIT_IN_ABOUT: N_("{sensor} may reach its limit in about {estimate_ms}"),
    Code.TARGET_READS: N_("{sensor} reads {value}."),
    Code.CHANCE_OF_LIMIT: N_("The chance of {limit} within five minutes is {chance}."),
    Code.TARGET_RISING: N_("It is rising."),
    Code.UPSTREAM_RISING: N_("Gas upstream is rising."),
    Code.CUTTING: N_("Coal is being cut."),
    Code.CUTTING_BEGUN: N_("Cutting has just begun."),
    Code.AIRFLOW_FALLEN: N_("The airflow has fallen."),
    # Forecasts
    Code.FORECAST_GREEN: N_("{sensor} should stay under {limit} for the next {minutes} minutes"),
    Code.FORECAST_BLUE: N_("{sensor} could reach {limit} within {minutes} minutes"),
    Code.FORECAST_ORANGE: N_("{sensor} is expected to reach {limit} within {minutes} minutes"),
    Code.FORECAST_RED: N_("{sensor} is all but certain to reach {limit} within {minutes} minutes"),
    Code.FORECAST_UNKNOWN: N_("There is no fresh forecast for {sensor}"),
    Code.FORECAST_PEAK: N_("The forecast peaks at {value} in minute {minute}"),
    Code.NO_FRESH_READING: N_("There is no fresh, good reading of {sensor}"),
    Code.SENSOR_PAST_LIMIT: N_("{sensor} is past a limit"),
    # The outlook for a shift
    Code.OUTLOOK_USUAL_PEAK: N_(
        "In the last week a shift at {sensor} typically peaked at {value}. Its limit is {limit}."
    ),
    Code.OUTLOOK_HIGHER_OF_LATE: N_(
        "Gas at {sensor} has been higher of late. In the last {span_ms} it reached {value}."
    ),
    Code.OUTLOOK_LOWER_OF_LATE: N_("Gas at {sensor} has been lower of late. In the last {span_ms} it reached {value}."),
    Code.OUTLOOK_HIGH_TIME: N_("Gas at {sensor} is usually higher at this time of the week."),
    Code.OUTLOOK_LOW_TIME: N_("Gas at {sensor} is usually lower at this time of the week."),
    Code.OUTLOOK_PLANNED_CUTTING: N_("The plan to cut for {hours} takes the chance from {chance_before} to {chance}."),
    Code.OUTLOOK_PRESSURE_FALL: N_(
        "The forecast fall in pressure of {change} takes the chance from {chance_before} to {chance}."
    ),
    Code.OUTLOOK_PRESSURE_RISE: N_(
        "The forecast rise in pressure of {change} takes the chance from {chance_before} to {chance}."
    ),
    Code.OUTLOOK_CUTTING_UNUSED: N_("The planned cutting was not used: there are too few readings of the machines."),
    Code.OUTLOOK_PRESSURE_UNUSED: N_("The pressure forecast was not used: there are too few readings of a barometer."),
    Code.OUTLOOK_TOO_LITTLE_HISTORY: N_(
        "There is too little history of {sensor}: {have} of the {need} that are needed."
    ),
    Code.OUTLOOK_UNOBSERVED: N_("{sensor} was not observed enough in the hours before the shift."),
    Code.OUTLOOK_TARGETS_APART: N_("The targets have too seldom been observed at the same time."),
    # Sensors and sources
    Code.SENSOR_SILENT: N_("{sensor} is silent"),
    Code.SENSOR_FAULTY: N_("{sensor} is faulty"),
    Code.SENSOR_CALIBRATING: N_("{sensor} is being calibrated"),
    Code.SENSOR_OUT_OF_SERVICE: N_("{sensor} is out of service"),
    Code.SENSOR_NEVER_SEEN: N_("{sensor} has never sent a reading"),
    Code.DERIVED_UNKNOWN: N_("{sensor} is unknown: there is no good reading of {inputs}"),
    Code.FAILED_TOGETHER: N_("{sensors} failed at the same time"),
    Code.SOURCE_SILENT: N_("No readings arrive from the site"),
    Code.SILENT_EACH_CYCLE: N_("The last readings came {gap_ms} apart. If that is normal, set {key} to {seconds}."),
    Code.GATEWAY_IN_DOUBT: N_(
        "Its gateway is not known. Have each gateway send all its values, with its own name in the field 'source'."
    ),
    Code.CLOCK_AHEAD: N_("The clock of the source of {sensors} is {offset_ms} ahead"),
    Code.CLOCK_BEHIND: N_("The clock of the source of {sensors} is {offset_ms} behind"),
    # Translators: {cause} is a whole sentence without its full stop.
    Code.READINGS_LOST: N_("Readings were lost. {cause}"),
    Code.CHANGE_MAY_BE_LOST: N_("A change may have been lost. {cause}"),
    # Advisories
    Code.AIR_UNDER_NORMAL: N_("The air at {sensor} has fallen to {value}, from its normal {usual}"),
    Code.PRESSURE_HAS_FALLEN: N_("The pressure at {sensor} has fallen by {fall} within {span_ms}"),
    Code.METER_SUSPECT: N_("{sensor} is suspect: it may not show the gas that is there"),
    Code.METER_FLAT: N_("It has stayed at about {value} through {cutting_ms} of cutting"),
    Code.METER_PARTED: N_("For {span_ms} it has read {percent}% of what it usually reads beside {neighbour}"),
    Code.METER_BELOW_ZERO: N_("It has read below zero for {span_ms}, and reads {value}"),
    # Why readings were lost
    Code.UNREADABLE_BODY: N_("A gateway sent a message that Firedamp could not read."),
    Code.UNREADABLE_FRAMES: N_("A gateway sent readings whose time or form Firedamp could not read."),
    Code.BODY_TOO_LARGE: N_("A gateway sent a message that was too large."),
    Code.SENT_TOO_FAST: N_("A gateway sent readings faster than the limit, and some were refused."),
    Code.UNKNOWN_TAGS: N_("A gateway sends {tags}, which the site file lacks."),
    Code.NOT_STORED: N_("Firedamp could not store readings that a gateway sent."),
    Code.QUEUE_FULL: N_("Firedamp could not store readings for so long that it had to drop the oldest."),
    Code.QUEUE_BROKEN: N_("Readings that waited on disk during an outage could not be read back."),
    Code.UNREADABLE_RECORD: N_("A message within Firedamp could not be read."),
    Code.RECORDS_LOST: N_("Kafka lost messages that may have held readings."),
    # The mine's rules
    Code.RULE_MET: N_("The rule '{rule}' is met"),
    Code.RULE_MET_FOR: N_("The rule '{rule}' has been met for {for_ms}"),
    Code.RULE_BLIND: N_("The rule '{rule}' is blind: there is no good reading of {sensors}"),
    Code.RULE_AT_LEAST: N_("{sensor} was at or above {level}: it read {value}"),
    Code.RULE_AT_MOST: N_("{sensor} was at or below {level}: it read {value}"),
    Code.RULE_RISEN: N_("{sensor} rose by {level} or more within {within_ms}: it read {value}"),
    Code.RULE_FALLEN: N_("{sensor} fell by {level} or more within {within_ms}: it read {value}"),
    # Why the sensor of a standing alarm cannot be seen
    Code.BLIND_SILENT: N_("The sensor is silent"),
    Code.BLIND_SILENT_LAST_SEEN: N_("The sensor is silent; last seen at {value}"),
    Code.BLIND_FAULTY: N_("The sensor is faulty"),
    Code.BLIND_FAULTY_LAST_SEEN: N_("The sensor is faulty; last seen at {value}"),
    Code.BLIND_INPUTS: N_("There is no good reading of {sensors}"),
    Code.BLIND_NO_READINGS: N_("No readings arrive"),
    Code.BLIND_NO_FORECAST: N_("There is no fresh forecast"),
    # Firedamp itself
    Code.SERVICE_RUNNING: N_("The {service} service is running"),
    Code.SERVICE_DOWN: N_("The {service} service is down"),
    Code.SERVICE_BEHIND: N_("The {service} service is behind the readings"),
    Code.SERVICE_CUT_OFF: N_("The {service} service is cut off from Kafka"),
    Code.SERVICE_NOT_STARTED: N_("The {service} service has not started on this site"),
    Code.MODELS_LOADED: N_("The {service} service has loaded its models"),
    Code.MODEL_NOT_LOADED: N_("The {service} service cannot load model {version}, and runs without it: {error}"),
    Code.SETUP_LOST: N_(
        "The database was put back to an earlier state, and a later change of limits, meters or model was lost. Check"
        " the limits, and make the change again"
    ),
    Code.DESTINATION_GONE: N_("Notifications to '{destination}' have stopped: its receiver answered that it is gone"),
    Code.DESTINATION_UNREACHED: N_("Notifications do not reach '{destination}'"),
    Code.RECIPIENTS_UNREACHED: N_("Notifications do not reach '{destination}': {recipients}"),
    Code.DESTINATION_LOCKED: N_(
        "Notifications do not reach '{destination}': the secret key is missing or has changed. Put the key back, or "
        "delete it under Destinations and enter it again"
    ),
    Code.DESTINATIONS_LOCKED: N_(
        "Notifications do not reach {destinations}: the secret key is missing or has changed. Put the key back, or "
        "delete them under Destinations and enter them again"
    ),
    # A site's status
    Code.ALL_WITHIN_LIMITS: N_("Every sensor with limits is reporting, and is within them."),
    Code.HIGH_WARNING_REACHED: N_("{sensor} has reached its warning limit of {limit}."),
    Code.HIGH_ALARM_REACHED: N_("{sensor} has reached its alarm limit of {limit}."),
    Code.LOW_WARNING_REACHED: N_("{sensor} has reached its low warning limit of {limit}."),
    Code.LOW_ALARM_REACHED: N_("{sensor} has reached its low alarm limit of {limit}."),
    Code.READS_NOW: N_("It reads {value}."),
    Code.LAST_SEEN: N_("Last seen at {value}, blind for {age_ms}."),
    Code.EARLY_WARNING_ON: N_("Early warning for {sensor}."),
    Code.FACE_CLOSED: N_("The face is closed."),
    Code.NO_METHANE_LIMITS: N_("No methane sensor has limits."),
    Code.NO_READING_YET: N_("No reading has arrived yet."),
    Code.ONLY_OLD_READINGS: N_(
        "The newest reading is {age_ms} old: what arrives is history, or the source's clock is wrong."
    ),
    Code.NO_RECENT_READING: N_("The newest reading is {age_ms} old: the source is silent."),
    Code.TARGETS_RETIRED: N_("Nothing warns ahead of gas: {sensors} was retired, and no other meter is a target."),
    Code.NO_FORECAST_YET: N_("There is no forecast for {sensor} yet."),
    # What to do, where the site's response plan does not say
    Code.ACTION_GAS_WARNING: N_(
        "Tell the face to slow or stop cutting, check the ventilation, and call the ventilation officer."
    ),
    Code.ACTION_GAS_ALARM: N_(
        "Stop cutting, confirm that power is off, withdraw the crew, and call the ventilation officer."
    ),
    Code.ACTION_AIR_WARNING: N_("Check fans, doors and regulators, and watch the methane downstream."),
    Code.ACTION_AIR_ALARM: N_("Stop cutting, withdraw the crew, and call the ventilation officer."),
    Code.ACTION_CO_WARNING: N_("This may be a heating. Have the air sampled, and call the ventilation officer."),
    Code.ACTION_CO_ALARM: N_("Treat this as a fire. Withdraw the crew to fresh air, and call the officer in charge."),
    Code.ACTION_CO2_WARNING: N_("Check the ventilation and the seals, and keep people out of low places."),
    Code.ACTION_CO2_ALARM: N_("Withdraw the crew to fresh air, bar the way in, and call the ventilation officer."),
    Code.ACTION_O2_WARNING: N_("Check the ventilation and the seals, and let nobody go in alone."),
    Code.ACTION_O2_ALARM: N_("Withdraw the crew to fresh air, and let nobody in without breathing apparatus."),
    Code.ACTION_H2S_WARNING: N_("Keep people away from standing water, and check the ventilation. Do not go by smell."),
    Code.ACTION_H2S_ALARM: N_("Withdraw the crew upwind, and let nobody in without breathing apparatus."),
    Code.ACTION_LIMIT_WARNING: N_("Have the reading checked on the spot."),
    Code.ACTION_LIMIT_ALARM: N_("Have the reading checked at once, and call the officer in charge."),
    Code.ACTION_EARLY_WARNING: N_("Warn the face, be ready to slow the shearer, and check the ventilation."),
    Code.ACTION_GREEN: N_("Carry on."),
    Code.ACTION_BLUE: N_("Watch the trend."),
    Code.ACTION_ORANGE: N_("Slow the shearer, and check the ventilation."),
    Code.ACTION_RED: N_("Stop cutting, and call the ventilation officer."),
    Code.ACTION_UNKNOWN: N_("Do not take this for safe. Go by the readings and the mine's own monitoring."),
    Code.ACTION_SENSOR_FAULT: N_("Have the meter checked, and measure by hand until it is back."),
    Code.ACTION_SOURCE_SILENT: N_("Go by the mine's own monitoring, and have the data link checked."),
    Code.ACTION_SYSTEM: N_("Go by the mine's own monitoring, and call whoever looks after Firedamp."),
    Code.ACTION_AIR_LOSS: N_("Check the doors, the regulators and the fan, and watch the methane downstream."),
    Code.ACTION_SUSPECT_METER: N_("Measure by hand, and have the meter checked for a cover or a fault."),
    Code.ACTION_PRESSURE_FALL: N_(
        "Expect more gas from the goaf and from seals in the next hours, and watch the returns."
    ),
    Code.ACTION_RULE: N_("Follow the mine's response plan."),
}
