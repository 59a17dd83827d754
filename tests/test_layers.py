"""Who may import whom, and what shared/ may hold. Packages are found by their folders, so a new service is held too."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import grimp

from firedamp.channels import CHANNELS
from firedamp_cli.services import SERVICES as SERVICE_NAMES

ROOT = Path(__file__).parents[1]
SHARED = ROOT / "shared" / "firedamp"
COMPOSING = ["firedamp_cli", "firedamp_lab"]
PRESENTATION = "firedamp_presentation"
SERVICES = sorted({path.parent.name for path in ROOT.glob("services/*/__init__.py")} - {*COMPOSING, PRESENTATION})
STAGE_SERVICES = [name for name in SERVICES if name != "firedamp_reporting_api"]
PACKAGES = [*COMPOSING, *SERVICES, PRESENTATION, "firedamp"]
BESIDE_SCHEMAS = sorted(f"firedamp.{it.stem}" for it in SHARED.iterdir() if not re.match(r"_|schemas|py\.", it.name))

CONTRACTS = f"""
[tool.importlinter]
root_packages = {PACKAGES}
include_external_packages = true

[[tool.importlinter.contracts]]
name = "Services never import each other, presentation imports no service, and shared/ imports neither"
type = "layers"
layers = {[*COMPOSING, " | ".join(SERVICES), PRESENTATION, "firedamp"]}

[[tool.importlinter.contracts]]
name = "The schemas import nothing else of ours, and no large library"
type = "forbidden"
source_modules = ["firedamp.schemas"]
forbidden_modules = {[*BESIDE_SCHEMAS, "pydantic", "sqlalchemy", "polars"]}

[[tool.importlinter.contracts]]
name = "No package has an import cycle, at any depth"
type = "acyclic_siblings"
ancestors = {PACKAGES}

[[tool.importlinter.contracts]]
name = "The parts of shared/ import only downwards"
type = "layers"
containers = ["firedamp"]
layers = ["web", "runtime", "outbox", "store | channels", "alarms | models | series", "site", "schemas"]

[[tool.importlinter.contracts]]
name = "shared/ and the stage services load no pages, charts or sheets"
type = "forbidden"
source_modules = {["firedamp", *STAGE_SERVICES]}
forbidden_modules = ["jinja2", "markupsafe", "xlsxwriter", "{PRESENTATION}.charts"]

[[tool.importlinter.contracts]]
name = "Commands can use the API's queries without loading the web framework"
type = "forbidden"
source_modules = ["firedamp_reporting_api.store"]
forbidden_modules = ["fastapi", "jinja2"]
"""

# These belong in shared/ whoever imports them.
FOUNDATIONS = (
    "firedamp.schemas",
    "firedamp.runtime",
    *(f"firedamp.store.{name}" for name in ("tables", "engine", "log", "migrate", "ddl")),
    "firedamp.web.app",  # every service's probes are served through it
    *(channel.class_name.partition(":")[0] for channel in CHANNELS.values()),  # imported by name, when first used
    "firedamp.alarms.load",  # users' programs import it
)


def test_imports_keep_to_the_layers(tmp_path):
    (config := tmp_path / "layers.toml").write_text(CONTRACTS)
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", config]
    linted = subprocess.run(command, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr
    assert len(SERVICES) >= 7


def test_each_shared_module_is_a_foundation_or_is_used_by_two_services():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    # Every service imports the runtime, which would make all that the runtime imports look widely used.
    runtime = graph.find_descendants("firedamp.runtime")
    used_by_runtime = {module for it in runtime for module in graph.find_modules_directly_imported_by(it)}
    for module in runtime:
        graph.remove_module(module)
    misplaced = {}
    for module in graph.find_descendants("firedamp"):
        if graph.find_children(module) or f"{module}.".startswith(tuple(f"{it}." for it in FOUNDATIONS)):
            continue
        users = {it.partition(".")[0] for it in graph.find_downstream_modules(module)} & {*SERVICES, PRESENTATION}
        if len(users) + (module in used_by_runtime) < 2:
            misplaced[module] = users
    assert misplaced == {}


def test_shared_code_names_no_service():
    """Migrations may, because checkpoints are stored under the name of their service."""
    names = {*SERVICE_NAMES, *SERVICES}
    found = []
    for path in SHARED.rglob("*.py"):
        nodes = [] if "migrations" in path.parts else list(ast.walk(ast.parse(path.read_text())))
        columns = [it.args[0] for it in nodes if isinstance(it, ast.Call) and ast.unparse(it.func) == "Column"]
        found += [
            f"{path.relative_to(ROOT)}:{it.lineno}"
            for it in nodes
            if isinstance(it, ast.Constant) and it not in columns and str(it.value).partition(".")[0] in names
        ]
    assert found == []
