"""A seeded 28-sensor longwall at 1 Hz, which knows the true cause of each of its events."""

from firedamp_lab.simulator.plan import Disturbance, Plan, draw_plan
from firedamp_lab.simulator.simulation import Simulation, TrueEvent, simulate

__all__ = ["Disturbance", "Plan", "Simulation", "TrueEvent", "draw_plan", "simulate"]
