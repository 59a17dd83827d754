"""Who may import whom. The packages are found by their folders, so a new service is held to this too."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMPOSING = ["firedamp_cli", "firedamp_lab"]
SERVICES = sorted(
    {path.parent.name for path in ROOT.glob("services/*/__init__.py")} - {*COMPOSING, "firedamp_presentation"}
)

CONTRACTS = f"""
[tool.importlinter]
root_packages = {[*COMPOSING, *SERVICES, "firedamp_presentation", "firedamp"]}
include_external_packages = true

[[tool.importlinter.contracts]]
name = "Services import the shared library and never each other"
type = "layers"
layers = {[*COMPOSING, " | ".join(SERVICES), "firedamp_presentation", "firedamp"]}

[[tool.importlinter.contracts]]
name = "The schemas are importable by themselves"
type = "forbidden"
source_modules = ["firedamp.schemas"]
forbidden_modules = [
  "firedamp.site", "firedamp.store", "firedamp.runtime", "firedamp.series", "firedamp_presentation",
  "pydantic", "sqlalchemy", "polars",
]
"""


def test_imports_keep_to_the_layers(tmp_path):
    (config := tmp_path / "layers.toml").write_text(CONTRACTS)
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", config]
    linted = subprocess.run(command, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr
    assert len(SERVICES) >= 7
