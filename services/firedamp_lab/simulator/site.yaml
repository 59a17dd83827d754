# A simulated longwall. Its sensors are named as in Sikora and Wróbel's "Methane" data set.
site: simulated-longwall
timezone: UTC
interval_s: 1
baseline_s: 86400
sensors:
  AN311: {subsystem: ventilation, location: Main intake, unit: m/s, resolution: 0.1, range: [-5, 5]}
  MM252: {subsystem: methane, location: Intake gate, unit: "%CH4", resolution: 0.1, warning: 0.6, alarm: 1.0}
  TP1721: {subsystem: environment, location: Intake gate, unit: °C, resolution: 0.1, range: [1, 60]}
  RH1722: {subsystem: environment, location: Intake gate, unit: "%RH", resolution: 1, range: [1, 100]}
  BA1723: {subsystem: environment, location: Intake gate, unit: hPa, resolution: 0.1, range: [800, 1300]}
  MM261: {subsystem: methane, location: Face entry, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5}
  MM262: {subsystem: methane, location: Mid-face, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5}
  MM263: {subsystem: methane, location: Face end, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  MM264: {subsystem: methane, location: Return corner, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  MM256: {subsystem: methane, location: Return gate, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  AN422: {subsystem: ventilation, location: Return gate, unit: m/s, resolution: 0.1, range: [-5, 5], low_warning: 0.8, low_alarm: 0.5}
  TP1711: {subsystem: environment, location: Return gate, unit: °C, resolution: 0.1, range: [1, 60]}
  RH1712: {subsystem: environment, location: Return gate, unit: "%RH", resolution: 1, range: [1, 100]}
  BA1713: {subsystem: environment, location: Return gate, unit: hPa, resolution: 0.1, range: [800, 1300]}
  MM211: {subsystem: methane, location: Main return, unit: "%CH4", resolution: 0.1, warning: 1.5, alarm: 2.0}
  AN423: {subsystem: ventilation, location: Side airway, unit: m/s, resolution: 0.1, range: [-5, 5]}
  CM861: {subsystem: methane, location: Drainage pipe, unit: "%CH4", resolution: 0.1}
  CR863: {subsystem: drainage, location: Drainage orifice, unit: Pa, resolution: 1, range: [0, 250]}
  P_864: {subsystem: drainage, location: Drainage pipe, unit: kPa, resolution: 0.1, range: [0, 110]}
  TC862: {subsystem: drainage, location: Drainage pipe, unit: °C, resolution: 0.1, range: [10, 40]}
  WM868: {subsystem: drainage, location: Drainage flow, unit: m³/min, resolution: 0.01, range: [0, 50]}
  AMP1_IR: {subsystem: operation, location: Left cutting head, unit: A, resolution: 1, range: [0, 1100]}
  AMP2_IR: {subsystem: operation, location: Right cutting head, unit: A, resolution: 1, range: [0, 1100]}
  DMP3_IR: {subsystem: operation, location: Left haulage, unit: A, resolution: 1, range: [0, 250]}
  DMP4_IR: {subsystem: operation, location: Right haulage, unit: A, resolution: 1, range: [0, 250]}
  AMP5_IR: {subsystem: operation, location: Hydraulic pump, unit: A, resolution: 1, range: [0, 250]}
  F_SIDE: {subsystem: operation, location: Shearer direction, resolution: 0.5, range: [0, 1]}
  V: {subsystem: operation, location: Shearer speed, unit: Hz, resolution: 1, range: [0, 100]}
airflow:
  - [AN311, MM252, TP1721, MM261, MM262, MM263, MM264, MM256, AN422, TP1711, MM211]
  - [MM252, AN423]
