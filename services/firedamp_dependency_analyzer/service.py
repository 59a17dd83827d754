"""The dependency analyzer, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.networks import record_networks
from firedamp_dependency_analyzer.stage import DependencyAnalyzer

SERVICE = Service(DependencyAnalyzer.name, DependencyAnalyzer, recorders=(record_networks,), patience_s=5)
