"""Each service, from its image's packages and with its manifest's command and environment, against real servers."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from firedamp_cli.services import SERVICES
from tests.deploy import compose, kubernetes
from tests.deploy.containers import SERVERS, Host
from tests.deploy.gas import SITE, SITE_TEXT, has_gas_alarm, send_methane
from tests.deploy.images import build
from tests.deploy.monitoring import prometheus, scrape_job, see_that_all_is_well
from tests.deploy.tools import ROOT, Refused, run
from tests.support.live import eventually
from tests.support.servers import Servers, new_database, own_servers

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def open_folder():
    """Unlike pytest's folders, one that the images' user can enter."""
    Servers(0)("install")
    with TemporaryDirectory(prefix="firedamp-check-") as name:
        Path(name).chmod(0o755)
        (Path(name) / "bytecode").mkdir()
        (Path(name) / "bytecode").chmod(0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def images(open_folder):
    return {name: build(name, open_folder / name) for name in ("firedamp", "firedamp-forecaster")}


def test_only_the_forecaster_has_torch_and_every_package_is_pinned(images):
    pinned = set(re.sub("[-.](?=.*==)", "_", (ROOT / "constraints.txt").read_text()).splitlines())
    for name, image in images.items():
        versions = dict(path.stem.lower().split("-") for path in image.packages.glob("*.dist-info"))
        del versions["firedamp"]
        assert {
            f"{package.replace('.', '_')}=={it.partition('+')[0]}" for package, it in versions.items()
        } - pinned == set()
        assert ("torch" in versions) == (name == "firedamp-forecaster")
        assert image.user != 0
    run("python", "-c", "import firedamp_forecaster.paper.network", env=images["firedamp-forecaster"].env, cwd="/")


def test_compose_with_its_demo(images, open_folder, tmp_path):
    containers = compose.containers_of(compose.read_compose(compose.write_secrets(tmp_path), "--profile=demo"))
    with Host(open_folder / "compose", containers, images) as host:
        host.start(*SERVERS)
        with seven_services(host) as api:
            host.start("demo")
            status = "/v1/sites/simulated-longwall/status"
            eventually(lambda: any(it["value"] for it in api.get(status).json().get("readings", {}).values()), 180)


def test_the_trial_overlay_as_prometheus_finds_it(images, open_folder, cluster, tmp_path):
    cluster.empty()
    cluster.follow_manual("create secret generic firedamp-servers")
    with Host(open_folder / "trial", kubernetes.containers_of(cluster.objects()), images) as host:
        host.start(*SERVERS)
        job = scrape_job()
        job["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(cluster.config)
        with seven_services(host) as api, prometheus(tmp_path, job) as ask:
            cluster.add_pods(host.addresses)
            see_that_all_is_well(ask, lambda: send_methane(api, 0.3, host.url("ingest")))
            assert sorted(series["metric"]["component"] for series in ask("up == 1")) == sorted(SERVICES)

            (*command, url), *_ = host.containers["ingest"].probes
            with pytest.raises(Refused, match="404"):
                host.probe("ingest", [*command, f"{url}-misspelt"])


def test_the_overlay_for_existing_servers_over_tls_and_sasl(images, open_folder, cluster):
    servers = own_servers()
    with new_database(servers.env["FIREDAMP_DATABASE_URL"]) as database_url:
        cluster.empty()
        cluster.follow_manual(
            "create secret generic firedamp-ca",
            OVERLAY="k8s/overlays/existing-servers",
            **secret_files(open_folder, servers, database_url),
        )
        containers = kubernetes.containers_of(cluster.objects())
        for container in containers.values():  # as its user would edit the overlay
            container.env.update(
                FIREDAMP_KAFKA_SERVERS=f"127.0.0.1:{servers.port + 4}", FIREDAMP_KAFKA_SASL_MECHANISM="PLAIN"
            )
        with Host(open_folder / "existing", containers, images) as host, seven_services(host) as api:
            assert api.get("/readyz").is_success


def secret_files(folder, servers, database_url):
    (folder / "secrets.env").write_text(
        f"FIREDAMP_DATABASE_URL={database_url}\nFIREDAMP_REDIS_URL={servers.env['FIREDAMP_REDIS_URL']}\n"
        "FIREDAMP_KAFKA_USERNAME=tester\nFIREDAMP_KAFKA_PASSWORD=for-tests-only\n"
    )
    kafka = f"{servers('folder')}/kafka"
    return {
        "SECRETS": str(folder / "secrets.env"),
        "CA": f"{kafka}.crt",
        "CERTIFICATE": f"{kafka}.crt",
        "KEY": f"{kafka}.key",
    }


@contextmanager
def seven_services(host):
    """Sees gas through to an alarm, gives a client of the API, and then stops them as a supervisor would."""
    assert "Created the topics" in host.run("migrate")
    host.start(*SERVICES)
    (host.folder / "site.yaml").write_text(SITE_TEXT)
    host.run("migrate", "sites", "publish", str(host.folder / "site.yaml"), "--reason=A check")
    token = host.run("migrate", "tokens", "issue", "check", "--site=*", "--scope=administer", "--reason=A check")
    headers = {"Authorization": f"Bearer {token.strip()}"}
    with httpx.Client(base_url=host.url("reporting-api"), headers=headers, trust_env=False, timeout=60) as api:
        send_methane(api, 2.0, host.url("ingest"))
        eventually(lambda: has_gas_alarm(api.get(f"/v1/sites/{SITE}/alarms").json()))
        assert api.get("/sign-in").status_code == 200
        yield api

    for name in SERVICES:
        pages = int(Path(f"/proc/{host.processes[name].pid}/statm").read_text().split()[1])
        requested_mib = host.containers[name].requested_mib
        assert requested_mib is None or pages * os.sysconf("SC_PAGE_SIZE") / 2**20 < requested_mib, name
        host.processes[name].send_signal(signal.SIGTERM)
    for name in SERVICES:
        assert host.processes[name].wait(30) == 0, name
        assert not re.search("Redis does not answer|Traceback", host.log_path(name).read_text()), name
