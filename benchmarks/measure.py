"""Timing whole commands, and simulated files to time them on."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click

FIREDAMP = [sys.executable, "-m", "firedamp_cli"]
SCRATCH = Path(__file__).parents[1] / "out" / "benchmarks"

seed_option = click.option("--seed", default=1, envvar="BENCH_SEED", show_default=True)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.wall_s:6.2f} s, {self.cpu_s:6.2f} s of CPU, {self.peak_mb:5.0f} MB"


def cost_of(*command, repeats=1):
    """The run with the median time."""
    costs = []
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"Failed: {command}")
        costs.append(Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return sorted(costs)[len(costs) // 2]


def simulated_file(days, seed):
    """Kept between runs. Its site file has the suffix .yaml."""
    path = SCRATCH / f"mine-{days:g}-days-seed-{seed}.csv"
    if not path.with_suffix(".yaml").exists():
        cost_of(*FIREDAMP, "simulate", "--days", days, "--seed", seed, "--out", path)
    return path
