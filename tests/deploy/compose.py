"""The Compose file, as Compose itself reads it."""

import json

from tests.deploy.containers import Container
from tests.deploy.tools import ROOT, documented, run, tools


def write_secrets(folder):
    run("bash", "-euc", documented("> .env"), cwd=folder)
    return folder / ".env"


def read_compose(env_file, *options):
    command = [tools() / "docker-compose", "--file", ROOT / "docker-compose.yml", "--env-file", env_file, *options]
    return json.loads(run(*command, "config", "--format=json", env={"HOME": str(env_file.parent)}))


def containers_of(project):
    return {
        name: Container(
            name=name,
            image=service["image"],
            entrypoint=service.get("entrypoint"),
            arguments=service.get("command") or [],
            env=service["environment"],
            volumes={
                path: {} for path in service.get("tmpfs", []) + [it["target"] for it in service.get("volumes", [])]
            },
            probes=[service["healthcheck"]["test"][1:]] if "healthcheck" in service else [],
        )
        for name, service in project["services"].items()
    }
