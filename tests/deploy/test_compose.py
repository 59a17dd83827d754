from importlib.metadata import version

import pytest

from firedamp.runtime.settings import KeySettings
from firedamp_cli.services import SERVICES
from tests.deploy.compose import read_compose, write_secrets
from tests.deploy.containers import SERVERS
from tests.deploy.images import stages
from tests.deploy.tools import Refused


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return read_compose(write_secrets(tmp_path_factory.mktemp("compose")))


def test_all_that_keeps_running_has_a_health_check(project):
    services = project["services"]
    assert services.keys() == {*SERVERS, *SERVICES, "migrate"}
    assert {name for name, service in services.items() if "healthcheck" in service} == {*SERVERS, *SERVICES}
    assert all(services[name]["command"] == ["serve", name] for name in SERVICES)


def test_only_the_api_and_ingest_are_published_and_only_on_loopback(project):
    services = project["services"]
    published = {name: [port["host_ip"] for port in it["ports"]] for name, it in services.items() if "ports" in it}
    assert published == {"ingest": ["127.0.0.1"], "reporting-api": ["127.0.0.1"]}
    assert all(project["networks"][network]["internal"] for name in SERVERS for network in services[name]["networks"])


def test_only_the_api_and_the_grader_get_the_secret_key(project):
    keys = {name: it["environment"].get("FIREDAMP_SECRET_KEY") for name, it in project["services"].items()}
    assert {name for name, key in keys.items() if key} == {"reporting-api", "alert-grader"}
    assert KeySettings.read(secret_key=keys["alert-grader"]).key and keys["alert-grader"] == keys["reporting-api"]


def test_ingest_reads_its_inbox_from_a_folder_of_the_host(project):
    ingest = project["services"]["ingest"]
    (inbox,) = (it for it in ingest["volumes"] if it["target"] == ingest["environment"]["FIREDAMP_INBOX_DIR"])
    assert (inbox["type"], inbox["read_only"]) == ("bind", True)


def test_each_image_of_ours_is_built_from_its_stage(project):
    ours = [service for name, service in project["services"].items() if name not in SERVERS]
    targets = {service["image"]: service["build"]["target"] for service in ours if "build" in service}
    assert targets.keys() == {service["image"] for service in ours}
    assert all(image == f"{target}:{version('firedamp')}" and target in stages() for image, target in targets.items())


@pytest.mark.parametrize(
    "secret", ["POSTGRES_PASSWORD", "REDIS_PASSWORD", "FIREDAMP_ADMIN_TOKEN", "FIREDAMP_SECRET_KEY"]
)
def test_no_secret_has_a_default(tmp_path, secret):
    env_file = write_secrets(tmp_path)
    env_file.write_text(env_file.read_text().replace(secret, "ANOTHER"))
    with pytest.raises(Refused, match=f"{secret} is missing"):
        read_compose(env_file)
