"""The sentence of each reason code, and the lines of a notice. Each is one whole template, for a translator."""

from firedamp.schemas.reasons import Code

SENTENCES: dict[Code, str] = {
    # What a limit alarm is about
    Code.HIGH_WARNING_LIMIT: "{sensor} is at or above its warning limit of {limit}: it read {value}",
    Code.HIGH_ALARM_LIMIT: "{sensor} is at or above its alarm limit of {limit}: it read {value}",
    Code.LOW_WARNING_LIMIT: "{sensor} is at or below its low warning limit of {limit}: it read {value}",
    Code.LOW_ALARM_LIMIT: "{sensor} is at or below its low alarm limit of {limit}: it read {value}",
    Code.AIR_REVERSED_WARNING: (
        "{sensor} is at or below its low warning limit of {limit}: it read {value}, so the air is reversed"
    ),
    Code.AIR_REVERSED_ALARM: (
        "{sensor} is at or below its low alarm limit of {limit}: it read {value}, so the air is reversed"
    ),
    Code.DOUBLED_SINCE_ACKNOWLEDGED: (
        "{sensor} has doubled since it was acknowledged: it read {value}, up from {before}"
    ),
    Code.DOUBLED_SINCE_SHELVED: "{sensor} has doubled since it was shelved: it read {value}, up from {before}",
    # What lies behind it
    Code.CAUSE_AIR_LOSS: (
        "Air at {sensor} fell from {before} to {value}, first seen at {time}. That alone makes the gas {factor} times "
        "as high."
    ),
    Code.CAUSE_AIR_STOPPED: (
        "The air stopped: at {sensor} it fell from {before} to {value}, first seen at {time}. Nothing carries the gas "
        "away."
    ),
    Code.CAUSE_AIR_REVERSED: "The air reversed: at {sensor} it went from {before} to {value}, first seen at {time}.",
    Code.CAUSE_DRAINAGE_LOSS: (
        "Drainage at {sensor} fell from {before} to {value}, first seen at {time}. Gas that is not drained goes into "
        "the air."
    ),
    Code.CAUSE_PRESSURE_FALL: (
        "The barometer {sensor} fell from {before} to {value} over {span_ms}. That draws gas out of the goaf."
    ),
    Code.CAUSE_CUTTING: (
        "Coal was cut from {time}, as {sensor} shows, and gas at {meter} went from {gas_before} to {gas} within "
        "{span_ms}."
    ),
    Code.CAUSE_CUTTING_TENTATIVE: (
        "Probably cutting: coal was cut from {time}, as {sensor} shows, and gas at {meter} went from {gas_before} to "
        "{gas} within {span_ms}. The site's history is still too short to confirm it."
    ),
    Code.CAUSE_GAS_UPSTREAM: (
        "Gas came with the air: upstream, {sensor} rose from {before} to {value} within {span_ms}."
    ),
    Code.CAUSE_METER: (
        "{sensor} stepped from {before} to {value} and straight back, and no meter along the airflow saw it. That "
        "looks like test gas or a fault of the meter."
    ),
    Code.CAUSE_GAS_JUMPED: (
        "No cause stands out. Gas at {meter} jumped from {gas_before} to {gas} within about a minute, as it does in an "
        "outburst or a test of the meter."
    ),
    Code.CAUSE_UNKNOWN: "No cause stands out.",
    # What to do about that cause
    Code.REMEDY_AIR_LOSS: "Check the doors, the regulators and the fan, and look for a fall in the airway.",
    Code.REMEDY_DRAINAGE_LOSS: "Check the drainage pump, the valves and the water traps.",
    Code.REMEDY_PRESSURE_FALL: "Check the seals and the goaf edge, and expect more gas for as long as it falls.",
    Code.REMEDY_CUTTING: "Slow the shearer, or give the face more air.",
    Code.REMEDY_GAS_UPSTREAM: "Look for the source on the intake side of that meter.",
    Code.REMEDY_METER: "Ask who was at the meter, and have it checked.",
    Code.REMEDY_GAS_JUMPED: "Take it for real gas until someone has measured on the spot.",
    Code.REMEDY_UNKNOWN: "Have the place inspected, and measure by hand.",
    # The early warning
    Code.LIMIT_SOON: "{sensor} may reach its limit soon",
    Code.LIMIT_IN_ABOUT: "{sensor} may reach its limit in about {estimate_ms}",
    Code.TARGET_READS: "{sensor} reads {value}.",
    Code.CHANCE_OF_LIMIT: "The chance of {limit} within five minutes is {chance}.",
    Code.TARGET_RISING: "It is rising.",
    Code.UPSTREAM_RISING: "Gas upstream is rising.",
    Code.CUTTING: "Coal is being cut.",
    Code.CUTTING_BEGUN: "Cutting has just begun.",
    Code.AIRFLOW_FALLEN: "The airflow has fallen.",
    # Forecasts
    Code.FORECAST_GREEN: "{sensor} should stay under {limit} for the next {minutes} minutes",
    Code.FORECAST_BLUE: "{sensor} could reach {limit} within {minutes} minutes",
    Code.FORECAST_ORANGE: "{sensor} is expected to reach {limit} within {minutes} minutes",
    Code.FORECAST_RED: "{sensor} is all but certain to reach {limit} within {minutes} minutes",
    Code.FORECAST_UNKNOWN: "There is no fresh forecast for {sensor}",
    Code.FORECAST_PEAK: "The forecast peaks at {value} in minute {minute}",
    Code.NO_FRESH_READING: "There is no fresh, good reading of {sensor}",
    Code.SENSOR_PAST_LIMIT: "{sensor} is past a limit",
    # Sensors and sources
    Code.SENSOR_SILENT: "{sensor} is silent",
    Code.SENSOR_FAULTY: "{sensor} is faulty",
    Code.SENSOR_CALIBRATING: "{sensor} is being calibrated",
    Code.SENSOR_OUT_OF_SERVICE: "{sensor} is out of service",
    Code.SENSOR_NEVER_SEEN: "{sensor} has never sent a reading",
    Code.DERIVED_UNKNOWN: "{sensor} is unknown: there is no good reading of {inputs}",
    Code.FAILED_TOGETHER: "{sensors} failed at the same time",
    Code.SOURCE_SILENT: "No readings arrive from the site",
    Code.SILENT_EACH_CYCLE: "The last readings came {gap_ms} apart. If that is normal, set {key} to {seconds}.",
    Code.CLOCK_AHEAD: "The clock of the source of {sensors} is {offset_ms} ahead",
    Code.CLOCK_BEHIND: "The clock of the source of {sensors} is {offset_ms} behind",
    Code.READINGS_LOST: "Readings were lost. {cause}",
    Code.CHANGE_MAY_BE_LOST: "A change may have been lost. {cause}",
    # Advisories
    Code.AIR_UNDER_NORMAL: "The air at {sensor} has fallen to {value}, from its normal {usual}",
    Code.PRESSURE_HAS_FALLEN: "The pressure at {sensor} has fallen by {fall} within {span_ms}",
    Code.METER_SUSPECT: "{sensor} is suspect: it may not show the gas that is there",
    Code.METER_FLAT: "It has stayed at about {value} through {cutting_ms} of cutting",
    Code.METER_PARTED: "For {span_ms} it has read {percent}% of what it usually reads beside {neighbour}",
    Code.METER_BELOW_ZERO: "It has read below zero for {span_ms}, and reads {value}",
    # Why readings were lost
    Code.UNREADABLE_BODY: "A gateway sent a message that Firedamp could not read.",
    Code.UNREADABLE_FRAMES: "A gateway sent readings whose time or form Firedamp could not read.",
    Code.BODY_TOO_LARGE: "A gateway sent a message that was too large.",
    Code.SENT_TOO_FAST: "A gateway sent readings faster than the limit, and some were refused.",
    Code.UNKNOWN_TAGS: "A gateway sends {tags}, which the site file lacks.",
    Code.NOT_STORED: "Firedamp could not store readings that a gateway sent.",
    Code.QUEUE_FULL: "Firedamp could not store readings for so long that it had to drop the oldest.",
    Code.QUEUE_BROKEN: "Readings that waited on disk during an outage could not be read back.",
    Code.UNREADABLE_RECORD: "A message within Firedamp could not be read.",
    Code.RECORDS_LOST: "Kafka lost messages that may have held readings.",
    # The mine's rules
    Code.RULE_MET: "The rule '{rule}' is met",
    Code.RULE_MET_FOR: "The rule '{rule}' has been met for {for_ms}",
    Code.RULE_BLIND: "The rule '{rule}' is blind: there is no good reading of {sensors}",
    Code.RULE_AT_LEAST: "{sensor} was at or above {level}: it read {value}",
    Code.RULE_AT_MOST: "{sensor} was at or below {level}: it read {value}",
    Code.RULE_RISEN: "{sensor} rose by {level} or more within {within_ms}: it read {value}",
    Code.RULE_FALLEN: "{sensor} fell by {level} or more within {within_ms}: it read {value}",
    # Why the sensor of a standing alarm cannot be seen
    Code.BLIND_SILENT: "The sensor is silent",
    Code.BLIND_SILENT_LAST_SEEN: "The sensor is silent; last seen at {value}",
    Code.BLIND_FAULTY: "The sensor is faulty",
    Code.BLIND_FAULTY_LAST_SEEN: "The sensor is faulty; last seen at {value}",
    Code.BLIND_INPUTS: "There is no good reading of {sensors}",
    Code.BLIND_NO_READINGS: "No readings arrive",
    Code.BLIND_NO_FORECAST: "There is no fresh forecast",
    # Firedamp itself
    Code.SERVICE_RUNNING: "The {service} service is running",
    Code.SERVICE_DOWN: "The {service} service is down",
    Code.SERVICE_BEHIND: "The {service} service is behind the readings",
    Code.SERVICE_CUT_OFF: "The {service} service is cut off from Kafka",
    Code.SERVICE_NOT_STARTED: "The {service} service has not started on this site",
    Code.MODELS_LOADED: "The {service} service has loaded its models",
    Code.MODEL_NOT_LOADED: "The {service} service cannot load model {version}, and runs without it: {error}",
    Code.SETUP_LOST: (
        "The database was put back to an earlier state, and a later change of limits, meters or model was lost. Check"
        " the limits, and make the change again"
    ),
    Code.DESTINATION_GONE: "Notifications to '{destination}' have stopped: its receiver answered that it is gone",
    Code.DESTINATION_UNREACHED: "Notifications do not reach '{destination}'",
    Code.RECIPIENTS_UNREACHED: "Notifications do not reach '{destination}': {recipients}",
    Code.DESTINATION_LOCKED: (
        "Notifications do not reach '{destination}': the secret key is missing or has changed. Put the key back, or "
        "delete it under Destinations and enter it again"
    ),
    Code.DESTINATIONS_LOCKED: (
        "Notifications do not reach {destinations}: the secret key is missing or has changed. Put the key back, or "
        "delete them under Destinations and enter them again"
    ),
    # A site's status
    Code.ALL_WITHIN_LIMITS: "Every sensor with limits is reporting, and is within them.",
    Code.HIGH_WARNING_REACHED: "{sensor} has reached its warning limit of {limit}.",
    Code.HIGH_ALARM_REACHED: "{sensor} has reached its alarm limit of {limit}.",
    Code.LOW_WARNING_REACHED: "{sensor} has reached its low warning limit of {limit}.",
    Code.LOW_ALARM_REACHED: "{sensor} has reached its low alarm limit of {limit}.",
    Code.READS_NOW: "It reads {value}.",
    Code.LAST_SEEN: "Last seen at {value}, blind for {age_ms}.",
    Code.EARLY_WARNING_ON: "Early warning for {sensor}.",
    Code.FACE_CLOSED: "The face is closed.",
    Code.NO_METHANE_LIMITS: "No methane sensor has limits.",
    Code.NO_READING_YET: "No reading has arrived yet.",
    Code.ONLY_OLD_READINGS: (
        "The newest reading is {age_ms} old: what arrives is history, or the source's clock is wrong."
    ),
    Code.NO_RECENT_READING: "The newest reading is {age_ms} old: the source is silent.",
    Code.TARGETS_RETIRED: "Nothing warns ahead of gas: {sensors} was retired, and no other meter is a target.",
    Code.NO_FORECAST_YET: "There is no forecast for {sensor} yet.",
    # What to do, where the site's response plan does not say
    Code.ACTION_GAS_WARNING: (
        "Tell the face to slow or stop cutting, check the ventilation, and call the ventilation officer."
    ),
    Code.ACTION_GAS_ALARM: (
        "Stop cutting, confirm that power is off, withdraw the crew, and call the ventilation officer."
    ),
    Code.ACTION_AIR_WARNING: "Check fans, doors and regulators, and watch the methane downstream.",
    Code.ACTION_AIR_ALARM: "Stop cutting, withdraw the crew, and call the ventilation officer.",
    Code.ACTION_CO_WARNING: "This may be a heating. Have the air sampled, and call the ventilation officer.",
    Code.ACTION_CO_ALARM: "Treat this as a fire. Withdraw the crew to fresh air, and call the officer in charge.",
    Code.ACTION_CO2_WARNING: "Check the ventilation and the seals, and keep people out of low places.",
    Code.ACTION_CO2_ALARM: "Withdraw the crew to fresh air, bar the way in, and call the ventilation officer.",
    Code.ACTION_O2_WARNING: "Check the ventilation and the seals, and let nobody go in alone.",
    Code.ACTION_O2_ALARM: "Withdraw the crew to fresh air, and let nobody in without breathing apparatus.",
    Code.ACTION_H2S_WARNING: "Keep people away from standing water, and check the ventilation. Do not go by smell.",
    Code.ACTION_H2S_ALARM: "Withdraw the crew upwind, and let nobody in without breathing apparatus.",
    Code.ACTION_LIMIT_WARNING: "Have the reading checked on the spot.",
    Code.ACTION_LIMIT_ALARM: "Have the reading checked at once, and call the officer in charge.",
    Code.ACTION_EARLY_WARNING: "Warn the face, be ready to slow the shearer, and check the ventilation.",
    Code.ACTION_GREEN: "Carry on.",
    Code.ACTION_BLUE: "Watch the trend.",
    Code.ACTION_ORANGE: "Slow the shearer, and check the ventilation.",
    Code.ACTION_RED: "Stop cutting, and call the ventilation officer.",
    Code.ACTION_UNKNOWN: "Do not take this for safe. Go by the readings and the mine's own monitoring.",
    Code.ACTION_SENSOR_FAULT: "Have the meter checked, and measure by hand until it is back.",
    Code.ACTION_SOURCE_SILENT: "Go by the mine's own monitoring, and have the data link checked.",
    Code.ACTION_SYSTEM: "Go by the mine's own monitoring, and call whoever looks after Firedamp.",
    Code.ACTION_AIR_LOSS: "Check the doors, the regulators and the fan, and watch the methane downstream.",
    Code.ACTION_SUSPECT_METER: "Measure by hand, and have the meter checked for a cover or a fault.",
    Code.ACTION_PRESSURE_FALL: "Expect more gas from the goaf and from seals in the next hours, and watch the returns.",
    Code.ACTION_RULE: "Follow the mine's response plan.",
}

# The lines of a mail or an SMS. They are made from an alarm when it is sent, so they need no codes.
NOTICE_LINES = {
    "test": "Firedamp test from {site}",
    "heartbeat": "Firedamp heartbeat from {site}",
    "not_an_alarm": "Messages reach you. This is not an alarm.",
    "advisory": "ADVISORY",
    "warning": "WARNING",
    "alarm": "ALARM",
    "worse": "worse",
    "escalated": "not acknowledged",
    "still_stands": "still stands",
    "cleared": "Cleared",
    "retired": "No longer watched",
    "title": "{heading} at {site}: {what}",
    "title_with_remark": "{heading} at {site}, {remark}: {what}",
    "reads": "{sensor} reads {value}",
    "back_within_limits": "{sensor} is back within its limits",
    "no_longer_so": "No longer so: {what}",
    "not_an_all_clear": "This is not an all-clear.",
    "another_ended": "Another alarm has ended: {what}",
    "where": "Where: {where}",
    "do": "Do: {action}",
    "why": "Why: {why}",
    "since": "Since: {time}",
    "began": "Began: {time}",
    "ended": "Ended: {time}, after {duration}",
    "now": "Now: {value}",
    "peak": "Peak: {value}",
    "lowest": "Lowest: {value}",
    "sms_standing": "{heading}: {what}, {where}, since {time}.",
    "sms_ended": "{heading}: {what}, {where}, at {time}.",
    "sms_shortened": "{heading}: {what}, {where}.",
}
