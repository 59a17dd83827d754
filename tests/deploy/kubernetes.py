"""A real API server on loopback. It has no node, so it checks and stores objects, and runs nothing."""

import base64
import json
import os
import re
import secrets
from contextlib import contextmanager, suppress

from firedamp_cli.services import SERVICES
from tests.deploy.containers import Container
from tests.deploy.tools import ROOT, Refused, documented, run, running, tools
from tests.support.live import eventually, free_port

OVERLAYS = sorted(path.name for path in (ROOT / "k8s" / "overlays").iterdir())
KINDS = "all,configmaps,secrets,ingresses,networkpolicies,poddisruptionbudgets"


class Cluster:
    def __init__(self, folder):
        self.config = folder / "config"
        # With a configuration of its own, kubectl cannot reach a cluster that the developer uses.
        self._env = {"HOME": str(folder), "KUBECONFIG": str(self.config), "PATH": f"{tools()}:{os.environ['PATH']}"}

    def kubectl(self, *arguments, **options):
        return run(tools() / "kubectl", "--warnings-as-errors", *arguments, env=self._env, **options)

    def follow_manual(self, words, cwd=ROOT, **variables):
        run("bash", "-euc", documented(words), cwd=cwd, env=self._env | variables)

    def apply(self, folder):
        """To an empty namespace. A warning, such as Pod Security gives, is a refusal."""
        self.empty()
        self.kubectl("apply", "--kustomize", folder)

    def empty(self):
        self.kubectl("--namespace=firedamp", "delete", KINDS, "--all", "--wait=false")

    def objects(self):
        """By kind, then by name."""
        found = {}
        for item in json.loads(self.kubectl("--namespace=firedamp", "get", KINDS, "--output=json"))["items"]:
            found.setdefault(item["kind"], {})[item["metadata"]["name"]] = item
        return found

    def add_pods(self, addresses):
        """What the controllers and a kubelet would report, for processes that run at these addresses."""
        self.kubectl("--namespace=firedamp", "create", "serviceaccount", "default")
        for name, template in pod_templates(self.objects()).items():
            if name in SERVICES:
                pod = template | {"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"] | {"name": name}}
                status = json.dumps({"status": {"podIP": addresses[name], "podIPs": [{"ip": addresses[name]}]}})
                self.kubectl("--namespace=firedamp", "create", "--filename=-", input=json.dumps(pod))
                self.kubectl("--namespace=firedamp", "patch", "pod", name, "--subresource=status", "--patch", status)

    def answers(self):
        with suppress(Refused):
            return self.kubectl("get", "--raw=/readyz")


@contextmanager
def api_server(folder):
    etcd, peers, port, token = f"http://127.0.0.1:{free_port()}", free_port(), free_port(), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
    run("openssl", "genrsa", "-out", "accounts.key", "2048", cwd=folder)
    store = [
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls=http://127.0.0.1:{peers}",
    ]
    api = [
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        "--cert-dir=.",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        "--service-account-issuer=tests",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.96.0.0/16",
    ]
    with (
        running(folder / "etcd.log", tools() / "etcd", *store, cwd=folder),
        running(folder / "api.log", tools() / "kube-apiserver", *api, cwd=folder),
    ):
        cluster = Cluster(folder)
        for setting in (
            f"set-cluster tests --server=https://127.0.0.1:{port} --certificate-authority={folder}/apiserver.crt",
            f"set-credentials tests --token={token}",
            "set-context tests --cluster=tests --user=tests",
            "use-context tests",
        ):
            cluster.kubectl("config", *setting.split())
        eventually(cluster.answers, 180)
        yield cluster


def pod_templates(objects):
    """By the name of the service or server."""
    workloads = [item for kind in ("StatefulSet", "Job", "Deployment") for item in objects.get(kind, {}).values()]
    return {item["metadata"]["name"].removeprefix("firedamp-"): item["spec"]["template"] for item in workloads}


def selects(selector, labels):
    rules = selector.get("matchExpressions", [])
    assert all(rule["operator"] == "In" for rule in rules)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(rule["key"]) in rule["values"] for rule in rules
    )


def containers_of(objects):
    """What the kubelet would start. A reference to anything that is not there is a KeyError."""
    return {name: _container(name, pod["spec"], objects) for name, pod in pod_templates(objects).items()}


def _container(name, pod, objects):
    def secret(name):
        return {key: base64.b64decode(value).decode() for key, value in objects["Secret"][name]["data"].items()}

    (spec,), env = pod["containers"], {}
    for source in spec.get("envFrom", []):
        if "secretRef" in source:
            env |= secret(source["secretRef"]["name"])
        else:
            env |= objects["ConfigMap"][source["configMapRef"]["name"]]["data"]
    for variable in spec.get("env", []):
        reference = variable.get("valueFrom", {}).get("secretKeyRef")
        if reference and reference.get("optional") and reference["name"] not in objects["Secret"]:
            continue
        env[variable["name"]] = secret(reference["name"])[reference["key"]] if reference else variable["value"]

    files = {it["name"]: secret(it["secret"]["secretName"]) for it in pod.get("volumes", []) if "secret" in it}
    ports = {port["name"]: port["containerPort"] for port in spec.get("ports", [])}
    return Container(
        name=name,
        image=spec["image"],
        entrypoint=spec.get("command"),
        arguments=[re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], part) for part in spec.get("args", [])],
        env=env,
        volumes={mount["mountPath"]: files.get(mount["name"], {}) for mount in spec.get("volumeMounts", [])},
        probes=[_probe(probe, ports) for key, probe in spec.items() if key.endswith("Probe")],
        requested_mib=int(spec["resources"]["requests"]["memory"].removesuffix("Mi")),
    )


def _probe(probe, ports):
    """As a command to run in the container."""
    if get := probe.get("httpGet"):
        return ["curl", "--fail", f"http://127.0.0.1:{ports[get['port']]}{get['path']}"]
    if tcp := probe.get("tcpSocket"):
        return ["bash", "-c", f": </dev/tcp/127.0.0.1/{tcp['port']}"]
    return probe["exec"]["command"]
