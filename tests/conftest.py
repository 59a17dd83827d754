import os

import pytest
import structlog
from hypothesis import HealthCheck, settings

# Tests run side by side, and thread pools that spin while they wait then slow each other tenfold.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.support.servers"]

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _restored_logging():
    """A command that runs in this process sets up logging for all of it."""
    before = structlog.get_config()
    yield
    structlog.configure(**before)
