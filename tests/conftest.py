from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.servers"]

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
