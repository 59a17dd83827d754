import os

from hypothesis import HealthCheck, settings

# Tests run side by side, and thread pools that spin while they wait then slow each other tenfold.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.support.servers"]

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
