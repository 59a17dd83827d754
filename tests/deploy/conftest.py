"""`make test` runs the files test_*.py here. `make check-deploy` adds check_*.py, which install and take minutes."""

import pytest

from tests.deploy.kubernetes import api_server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as cluster:
        yield cluster
