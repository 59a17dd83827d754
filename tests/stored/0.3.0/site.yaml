site: small
timezone: UTC
interval_s: 10
baseline_s: 600
sensors:
  AIR: {subsystem: ventilation, unit: m/s, resolution: 0.1, range: [-5, 5], low_warning: 1.0, low_alarm: 0.5}
  FACE: {subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5}
  RETURN: {subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  BARO: {subsystem: environment, unit: hPa, resolution: 0.1}
  CUTTER: {subsystem: operation, unit: A, resolution: 1}
airflow:
  - [AIR, FACE, RETURN]
