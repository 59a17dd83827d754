import shutil
from importlib.metadata import version
from ipaddress import ip_address, ip_network

import pytest

from firedamp.runtime.settings import ClusterSettings
from firedamp.schemas.topics import READINGS
from firedamp_cli.process.settings import ProcessSettings
from firedamp_cli.services import SERVICES
from firedamp_reporting_api.retention import RetentionSettings
from tests.deploy.containers import SERVERS
from tests.deploy.kubernetes import OVERLAYS, containers_of, pod_templates, selects
from tests.deploy.tools import ROOT, Refused
from tests.support.live import live

FIELDS = ProcessSettings.model_fields | ClusterSettings.model_fields | RetentionSettings.model_fields
SETTINGS = {f"FIREDAMP_{name.upper()}" for name in FIELDS}


@pytest.fixture(scope="module", params=OVERLAYS)
def objects(request, cluster):
    cluster.apply(ROOT / "k8s" / "overlays" / request.param)
    return cluster.objects()


@pytest.fixture
def k8s(tmp_path):
    return shutil.copytree(ROOT / "k8s", tmp_path / "k8s")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def picked(objects, selector):
    return [name for name, pod in pod_templates(objects).items() if selects(selector, pod["metadata"]["labels"])]


@pytest.mark.parametrize("service", SERVICES)
def test_each_service_is_probed_sized_scaled_and_protected(objects, service):
    name = f"firedamp-{service}"
    deployment, scaler = objects["Deployment"][name]["spec"], objects["HorizontalPodAutoscaler"][name]["spec"]
    (container,) = deployment["template"]["spec"]["containers"]
    image = "firedamp-forecaster" if service == "forecaster" else "firedamp"

    assert container["image"].rpartition("/")[2] == f"{image}:{version('firedamp')}"
    assert container["args"] == ["serve", service]
    assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
    assert container["resources"]["requests"].keys() == container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert (scaler["scaleTargetRef"]["name"], scaler["maxReplicas"]) == (name, READINGS.partitions)
    assert picked(objects, deployment["selector"]) == [service]
    assert picked(objects, objects["PodDisruptionBudget"][name]["spec"]["selector"]) == [service]


def test_the_probes_name_routes_that_answer(objects, tmp_path):
    specs = [pod["spec"]["containers"][0] for name, pod in pod_templates(objects).items() if name in SERVICES]
    paths = {probe["httpGet"]["path"] for spec in specs for key, probe in spec.items() if key.endswith("Probe")}
    with live(tmp_path, "event-detector") as client:
        assert {path: client.get(path).status_code for path in paths} == {"/healthz": 200, "/readyz": 200}


def test_no_secret_is_in_a_manifest_and_no_setting_is_misspelt(objects):
    (settings,) = objects["ConfigMap"].values()
    assert "Secret" not in objects
    assert settings["data"].keys() <= SETTINGS - {
        "FIREDAMP_DATABASE_URL",
        "FIREDAMP_REDIS_URL",
        "FIREDAMP_KAFKA_PASSWORD",
        "FIREDAMP_SECRET_KEY",
    }


def test_the_ingress_leads_over_tls_to_the_api_and_ingest(objects):
    ingress, reached = objects["Ingress"]["firedamp"]["spec"], []
    assert ingress["tls"][0]["hosts"] == [rule["host"] for rule in ingress["rules"]]
    for backend in (path["backend"]["service"] for rule in ingress["rules"] for path in rule["http"]["paths"]):
        service = objects["Service"][backend["name"]]["spec"]
        assert [(port["name"], port["targetPort"]) for port in service["ports"]] == [(backend["port"]["name"], "http")]
        reached += picked(objects, {"matchLabels": service["selector"]})
    assert reached == ["reporting-api", "ingest"]


def admitted(objects, direction, port, address=None, namespace=None, pod=None):
    """The pods that the policies let talk to or hear from an address, a namespace with these labels, or one of ours."""

    def is_peer(peer):
        if block := peer.get("ipBlock"):
            inside = [
                address and ip_address(address) in ip_network(it) for it in [block["cidr"], *block.get("except", [])]
            ]
            return inside[0] and not any(inside[1:])
        if "namespaceSelector" in peer:
            return namespace is not None and selects(peer["namespaceSelector"], namespace)
        return pod in picked(objects, peer["podSelector"])

    def allows(rule):
        peers = rule.get("to") or rule.get("from")
        return (not peers or any(map(is_peer, peers))) and any(it.get("port", port) == port for it in rule["ports"])

    policies = [
        it["spec"] for it in objects["NetworkPolicy"].values() if direction.title() in it["spec"]["policyTypes"]
    ]
    isolated = {name for policy in policies for name in picked(objects, policy["podSelector"])}
    opened = [policy for policy in policies if any(map(allows, policy.get(direction, [])))]
    return (pod_templates(objects).keys() - isolated).union(*(picked(objects, it["podSelector"]) for it in opened))


def test_the_network_policies_admit_only_what_is_needed(objects):
    firedamp = {*SERVICES, "migrate"}
    assert admitted(objects, "ingress", 8000, namespace={}) == set()
    assert admitted(objects, "ingress", 8000, namespace={"firedamp/ingress": "allowed"}) == {"ingest", "reporting-api"}
    assert admitted(objects, "ingress", 8000, namespace={"firedamp/monitoring": "allowed"}) == firedamp
    assert admitted(objects, "egress", 53, namespace={}) >= firedamp
    assert admitted(objects, "egress", 443, address="192.0.2.1") == {"ingest", "alert-grader"}
    assert admitted(objects, "egress", 80, address="169.254.0.1") == set()
    if "StatefulSet" not in objects:
        assert all(admitted(objects, "egress", port, address="10.1.2.3") == firedamp for port in (9093, 5432, 6379))
        return
    for server in SERVERS:
        (port,) = (it["port"] for it in objects["Service"][server]["spec"]["ports"])
        assert admitted(objects, "egress", port, pod=server) == firedamp
        assert all(server in admitted(objects, "ingress", port, pod=name) for name in firedamp)
        assert admitted(objects, "ingress", port, namespace={}) == set()


def test_the_manual_gives_a_trial_every_secret_and_then_upgrades_it(cluster, k8s):
    cluster.empty()
    cluster.follow_manual("create secret generic firedamp-servers")
    containers = containers_of(cluster.objects())
    assert containers["timescaledb"].env["POSTGRES_PASSWORD"] in containers["ingest"].env["FIREDAMP_DATABASE_URL"]
    assert "/var/lib/firedamp" in containers["ingest"].volumes
    keys = {name: key for name, it in containers.items() if (key := it.env.get("FIREDAMP_SECRET_KEY"))}
    assert keys.keys() == {"reporting-api", "alert-grader"}
    assert [len(key) for key in set(keys.values())] == [64]

    edit(k8s / "base" / "kustomization.yaml", version("firedamp"), "9.9.9")
    edit(k8s / "overlays/trial/kustomization.yaml", "\nresources:", "\ncomponents: [../../base/inbox]\nresources:")
    cluster.follow_manual("delete job", cwd=k8s.parent, OVERLAY="k8s/overlays/trial")
    containers = containers_of(cluster.objects())
    assert containers["migrate"].image == "firedamp:9.9.9"
    assert containers["ingest"].env["FIREDAMP_INBOX_DIR"] in containers["ingest"].volumes


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("pod.yaml", "runAsUser: 10001", "runAsUser: 0", "would violate PodSecurity"),
        ("service/deployment.yaml", "livenessProbe", "livelinessProbe", "unknown field"),
    ],
)
def test_a_broken_manifest_is_refused(cluster, k8s, file, old, new, complaint):
    edit(k8s / "base" / file, old, new)
    with pytest.raises(Refused, match=complaint):
        cluster.apply(k8s / "overlays" / "trial")
