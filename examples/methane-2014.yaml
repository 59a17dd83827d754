# Sikora and Wróbel's "Methane" data set (doi 10.17632/yd7vw4c5mk.1), with the subsystems, targets and limits of the
# risk-evolution paper. It is for rebuilding that paper's tables, so it filters no reading by range. See docs/evaluation.md.
site: methane-2014
timezone: UTC  # the file's times are taken as they stand
interval_s: 1
baseline_s: 86400
sensors:
  MM263: &target {subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  MM264: *target
  MM256: *target
  MM252: &gas {subsystem: methane, unit: "%CH4", resolution: 0.1}
  MM261: *gas
  MM262: *gas
  MM211: *gas
  CM861: *gas
  AN311: &air {subsystem: ventilation, unit: m/s, resolution: 0.1}
  AN422: *air
  AN423: *air
  TP1711: &temperature {subsystem: environment, unit: °C, resolution: 0.1}
  TP1721: *temperature
  RH1712: &humidity {subsystem: environment, unit: "%RH", resolution: 1}
  RH1722: *humidity
  BA1713: &pressure {subsystem: environment, unit: hPa, resolution: 0.1}
  BA1723: *pressure
  CR863: &drainage {subsystem: drainage}
  P_864: *drainage
  TC862: *drainage
  WM868: *drainage
  AMP1_IR: &current {subsystem: operation, unit: A, resolution: 1}
  AMP2_IR: *current
  DMP3_IR: *current
  DMP4_IR: *current
  AMP5_IR: *current
  F_SIDE: {subsystem: operation}
  V: {subsystem: operation}
airflow:
  - [MM252, MM261, MM262, MM263, MM264, MM256, MM211]
