"""The dependency analyzer, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_dependency_analyzer.store import record_networks

SERVICE = Service(DependencyAnalyzer.name, DependencyAnalyzer, recorders=(record_networks,), max_delay_s=5)
