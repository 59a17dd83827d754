"""The Dockerfile's build steps, run in a folder. They keep to /opt, which is moved there."""

import json
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from string import Template

from tests.deploy.tools import ROOT, run

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin"
BUILD_ARGUMENTS = {
    "UV_COMPILE_BYTECODE": "0",  # it takes minutes
    "TORCH_BACKEND": os.environ.get("TORCH_BACKEND", ""),  # `cpu` where the makers' index can be reached
}


@dataclass
class Image:
    env: dict
    entrypoint: list
    user: int
    workdir: str
    packages: Path


def stages():
    """The instructions of each stage, after those of the stages that it is built on."""
    found = {}
    for line in (ROOT / "Dockerfile").read_text().splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "FROM":
            base, _, name = rest.split()
            steps = found[name] = list(found.get(base, []))
        elif instruction.isupper():
            steps.append((instruction, rest))
    return found


def variables(steps, env):
    for instruction, rest in steps:
        if instruction in ("ENV", "ARG"):
            env = env | dict(Template(pair).substitute(env).split("=", 1) for pair in shlex.split(rest))
    return env


def build(target, folder):
    """The last stage's own RUN, which adds the user, is left out."""
    moved = {
        name: [(it, rest.replace("/opt/", f"{folder}/opt/")) for it, rest in steps] for name, steps in stages().items()
    }
    last = dict(moved[target])
    source, kept, destination = last["COPY"].split()
    assert kept == destination
    _replay(moved[source.removeprefix("--from=")], folder)
    for path in (folder / "opt").iterdir():
        if str(path) != kept:
            shutil.rmtree(path)
    return Image(
        env=variables(moved[target], {"PATH": SYSTEM_PATH}),
        entrypoint=json.loads(last["ENTRYPOINT"]),
        user=int(last["USER"].partition(":")[0]),
        workdir=last["WORKDIR"],
        packages=next(Path(kept).glob("lib/*/site-packages")),
    )


def _replay(steps, folder):
    # In the base image's place: the system's Python, which any user may run.
    base = folder / "base"
    base.mkdir(parents=True)
    (base / "python").symlink_to(shutil.which("python3", path=SYSTEM_PATH))
    (base / "pip").symlink_to(ROOT / ".venv" / "bin" / "pip")
    outer, workdir = os.environ | {"PATH": f"{base}:{SYSTEM_PATH}"}, None
    for number, (instruction, rest) in enumerate(steps):
        if instruction == "WORKDIR":
            workdir = Path(rest)
            workdir.mkdir(parents=True)
        elif instruction == "COPY":
            *names, _ = rest.split()
            run("cp", "--recursive", *(_context() if names == ["."] else names), workdir)
        elif instruction == "RUN":
            run("sh", "-c", rest, cwd=workdir, env=variables(steps[:number], outer) | BUILD_ARGUMENTS)


def _context():
    return [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
