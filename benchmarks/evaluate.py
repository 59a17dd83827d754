"""`firedamp train` and `firedamp evaluate` on a simulated mine."""

import click

from benchmarks.measure import FIREDAMP, SCRATCH, cost_of, seed_option, simulated_file


@click.command(help=__doc__)
@click.option("--days", default=106.0, show_default=True)
@seed_option
def main(days, seed):
    path = simulated_file(days, seed)
    print(f"{days:g} days of 28 sensors at 1 Hz")
    for command in ("train", "evaluate"):
        cost = cost_of(*FIREDAMP, command, path, "--site", path.with_suffix(".yaml"), "--out", SCRATCH / command)
        print(f"  {command:10}{cost}")


if __name__ == "__main__":
    main()
