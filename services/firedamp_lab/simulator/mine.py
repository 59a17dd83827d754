"""The mine itself: true values, before any meter reads them."""

from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp_lab.simulator.plan import DAY_S, HOUR_S, Disturbance, Kind, Plan


class Station(NamedTuple):
    """A methane meter's place in the airflow."""

    delay_s: int  # for gas from the face to reach it
    background: float
    face_share: float
    goaf_share: float  # the goaf's gas joins at the return corner


STATIONS = {
    "MM252": Station(0, 0.03, 0.0, 0.0),
    "MM261": Station(0, 0.03, 0.15, 0.0),
    "MM262": Station(10, 0.05, 0.45, 0.0),
    "MM263": Station(40, 0.19, 0.85, 0.2),
    "MM264": Station(90, 0.25, 1.05, 1.0),
    "MM256": Station(180, 0.36, 0.95, 0.9),
    "MM211": Station(300, 0.65, 0.35, 0.4),
}
CO_METER = "CO256"  # only in a mine that has a heating
LEAD_IN_S = max(station.delay_s for station in STATIONS.values())

# Kind: time constants of rise and fall in seconds, and per cent methane at strength 1.
_FACE_GAS: dict[Kind, tuple[float, float, float]] = {"cutting": (260, 330, 0.235), "outburst": (6, 70, 1.0)}
_DRAINAGE_GAS = (700, 600, 0.62)
_GAS_PER_HPA = 0.085
_PRESSURE_RECOVERY_S = 2 * DAY_S
_GOAF_SETTLES_S = 1.5 * HOUR_S
_AIR_CHANGE_S, _DILUTION_S = 15, 110
_USUAL_CO_PPM, _HEATING_DOUBLINGS, _SMOTHERED_S = 2.0, 4, HOUR_S
_FADED = 12  # time constants
_MOTORS = {"AMP1_IR": 170, "AMP2_IR": 165, "DMP3_IR": 70, "DMP4_IR": 68, "AMP5_IR": 11, "V": 35}


class Truth(NamedTuple):
    values: dict[str, Floats]
    gas_by_cause: dict[str, dict[Kind, Floats]]  # for each station, what each cause adds to its background


class Mine:
    def __init__(self, plan: Plan, seed: int) -> None:
        self._plan, self._seed = plan, seed

    def between(self, start_s: int, end_s: int) -> Truth:
        times_s = np.arange(start_s - LEAD_IN_S, end_s, dtype=float)
        face = {kind: gas * self._total(kind, times_s, *taus) for kind, (*taus, gas) in _FACE_GAS.items()}
        fallen_hpa, goaf_hpa = self._pressure_falls(times_s)
        goaf: dict[Kind, Floats] = {
            "pressure_fall": _GAS_PER_HPA * goaf_hpa,
            "drainage_fault": _DRAINAGE_GAS[2] * self._total("drainage_fault", times_s, *_DRAINAGE_GAS[:2]),
        }
        dilution = 1 - np.minimum(self._total("ventilation_fault", times_s, _DILUTION_S, _DILUTION_S), 0.8)
        seam = np.exp(0.3 * self._drift(0, times_s, 1.5 * DAY_S) - 0.04)

        values, gas_by_cause = {}, {}
        for number, (name, station) in enumerate(STATIONS.items()):
            arrived = slice(LEAD_IN_S - station.delay_s, len(times_s) - station.delay_s)
            added = {kind: station.face_share * gas[arrived] for kind, gas in face.items()}
            added |= {kind: station.goaf_share * gas[arrived] for kind, gas in goaf.items()}
            zero_drift = 0.05 * self._drift(10 + number, times_s[LEAD_IN_S:], 3 * DAY_S)
            in_full_air = station.background * seam[arrived] + sum(added.values())
            added["ventilation_fault"] = in_full_air * (1 / dilution[arrived] - 1)
            values[name], gas_by_cause[name] = in_full_air / dilution[arrived] + zero_drift, added

        now_s = times_s[LEAD_IN_S:]
        values |= self._climate(now_s, fallen_hpa[LEAD_IN_S:]) | self._plant(now_s) | self._shearer(now_s)
        values[CO_METER] = self._carbon_monoxide(now_s) / dilution[LEAD_IN_S:]
        return Truth(values, gas_by_cause)

    def _climate(self, times_s: Floats, fallen_hpa: Floats) -> dict[str, Floats]:
        pressure = 1108 + 4 * self._drift(1, times_s, 3 * DAY_S) - fallen_hpa
        warmth, damp = self._drift(2, times_s, 4 * DAY_S), self._drift(3, times_s, 2 * DAY_S)
        sprays = self._total("cutting", times_s, 900, 1800)
        return {
            "BA1723": pressure,
            "BA1713": pressure - 0.6,
            "TP1721": 25.4 + 0.8 * warmth,
            "TP1711": 28.7 + 0.7 * warmth + 0.3 * sprays,
            "RH1722": 48 + 6 * damp,
            "RH1712": 68 + 6 * damp + 3 * sprays,
        }

    def _plant(self, times_s: Floats) -> dict[str, Floats]:
        air = 1 - np.minimum(self._total("ventilation_fault", times_s, _AIR_CHANGE_S, _AIR_CHANGE_S), 0.8)
        air *= 1 + 0.04 * self._drift(4, times_s, DAY_S)
        lost = np.minimum(self._total("drainage_fault", times_s, 30, 60), 1)
        yielded = (1 - lost) * (1 + 0.1 * self._drift(5, times_s, 2 * DAY_S))
        return {
            "AN311": 3.6 * (0.5 + 0.5 * air),
            "AN422": 1.65 * air,
            "AN423": 1.45 * (0.7 + 0.3 * air),
            "CM861": 44 + 3 * self._drift(6, times_s, 2 * DAY_S) - 8 * lost,
            "CR863": 80 * yielded**2 + 4,
            "P_864": 94 + 8 * lost,
            "TC862": 33 - 2 * lost,
            "WM868": 2.2 * yielded + 0.05,
        }

    def _carbon_monoxide(self, times_s: Floats) -> Floats:
        """A heating feeds itself, so its CO rises ever faster."""
        ppm = np.full(len(times_s), _USUAL_CO_PPM)
        for heating, part in self._near("heating", times_s, _SMOTHERED_S):
            share = np.clip((times_s[part] - heating.start_s) / heating.duration_s, 0, 1)
            grown = (2 ** (_HEATING_DOUBLINGS * share) - 1) / (2**_HEATING_DOUBLINGS - 1)
            ppm[part] += heating.strength * grown * heating.envelope(times_s[part], 1, _SMOTHERED_S)
        return ppm

    def _shearer(self, times_s: Floats) -> dict[str, Floats]:
        load, side = np.zeros(len(times_s)), np.zeros(len(times_s))
        for run, part in self._near("cutting", times_s, 0):
            load[part] = min(0.6 + 0.4 * np.sqrt(run.strength), 1.8)  # only part of a run's gas shows in its load
            side[part] = 0.5 if int(run.start_s) % 2 else 1
        return {name: usual * load for name, usual in _MOTORS.items()} | {"F_SIDE": side}

    def _pressure_falls(self, times_s: Floats) -> tuple[Floats, Floats]:
        """How far the pressure is down, and how much of that the goaf has not yet given up its gas to."""
        fallen_hpa, goaf_hpa = np.zeros((2, len(times_s)))
        for fall, part in self._near("pressure_fall", times_s, _PRESSURE_RECOVERY_S):
            fallen_hpa[part] += fall.strength * fall.envelope(times_s[part], fall.duration_s, _PRESSURE_RECOVERY_S)
            goaf_hpa[part] += fall.strength * fall.envelope(times_s[part], fall.duration_s, _GOAF_SETTLES_S)
        return fallen_hpa / -np.expm1(-1), goaf_hpa

    def _total(self, kind: Kind, times_s: Floats, rise_s: float, fall_s: float) -> Floats:
        total = np.zeros(len(times_s))
        for disturbance, part in self._near(kind, times_s, fall_s):
            total[part] += disturbance.strength * disturbance.envelope(times_s[part], rise_s, fall_s)
        return total

    def _near(self, kind: Kind, times_s: Floats, fall_s: float) -> list[tuple[Disturbance, slice]]:
        return [
            (it, slice(*times_s.searchsorted([it.start_s, end_s])))
            for it in self._plan
            if it.kind == kind
            and it.start_s <= times_s[-1]
            and (end_s := it.start_s + it.duration_s + _FADED * fall_s) > times_s[0]
        ]

    def _drift(self, stream: int, times_s: Floats, period_s: float) -> Floats:
        """A slow wander of unit variance: a sum of waves, so that any stretch can be worked out alone."""
        rng = np.random.default_rng([self._seed, 1, stream])
        periods_s, phases = period_s * np.exp(rng.uniform(-0.7, 2, (8, 1))), rng.uniform(0, 2 * np.pi, (8, 1))
        knots_s = np.arange(times_s[0] // 600, times_s[-1] // 600 + 2) * 600
        drift: Floats = np.interp(times_s, knots_s, np.sin(2 * np.pi * knots_s / periods_s + phases).sum(axis=0) / 2)
        return drift
