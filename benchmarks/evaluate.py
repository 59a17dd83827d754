"""`firedamp evaluate` on a simulated mine, beside `analyze`, which runs the stages once and compares nothing."""

import argparse

from benchmarks.measure import FIREDAMP, SCRATCH, cost_of, simulated_file

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=106)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    path = simulated_file(options.days, options.seed)
    print(f"{options.days:g} days of 28 sensors at 1 Hz")
    for command in ("analyze", "evaluate"):
        cost = cost_of(*FIREDAMP, command, path, "--site", path.with_suffix(".yaml"), "--out", SCRATCH / command)
        print(f"  {command:10}{cost}")
