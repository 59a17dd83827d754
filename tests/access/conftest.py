import pytest
from argon2 import PasswordHasher, profiles

from firedamp_reporting_api.store import people
from tests.support.live import live
from tests.support.people import OTHER_SITE, PROMPT_SITE


@pytest.fixture(scope="module", autouse=True)
def cheap_hashes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(people, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield


@pytest.fixture
def api(tmp_path):
    """The reporting API by itself."""
    with live(tmp_path, "reporting-api", sites=(PROMPT_SITE, OTHER_SITE)) as client:
        yield client


@pytest.fixture
def mine(tmp_path):
    """The path from a reading to an alarm, and the API."""
    with live(tmp_path, "ingest", "event-detector", "alert-grader", "reporting-api", sites=(PROMPT_SITE,)) as client:
        yield client
