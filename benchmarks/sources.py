"""From a reading in the mine's file or table to its alarm, at 1,000 tags a second, under `firedamp run`."""

import os
import statistics
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.support.databases import mine_database
from tests.support.live import eventually, firedamp_run, standing_alarms

TAGS = [f"T{number:03}" for number in range(1000)]
POLL_S = 0.2


def site_file(source):
    sensors = "".join(
        f"  {tag}: {{subsystem: {'methane, warning: 1.0' if number < 50 else 'operation'}}}\n"
        for number, tag in enumerate(TAGS)
    )
    return f"site: small\ntimezone: UTC\ninterval_s: 1\nbaseline_s: 86400\nsource: {source}\nsensors:\n{sensors}"


def inbox(folder, _stack):
    (path := folder / "data" / "inbox" / "small" / "gas.csv").parent.mkdir(parents=True)
    path.write_text(f"time,{','.join(TAGS)}\n")

    def write(at, values):
        with path.open("a") as file:
            file.write(f"{at},{','.join(map(str, values))}\n")

    return f"{{inbox: {{poll_s: {POLL_S}}}}}", {}, write


def table(kind, folder, stack):
    database = stack.enter_context(mine_database(kind, folder))
    database.execute("CREATE TABLE gas (at timestamp, tag varchar(20), value float)")
    database.execute("CREATE INDEX by_time ON gas (at)")

    def write(at, values):
        rows = ",".join(f"('{at}','{tag}',{value})" for tag, value in zip(TAGS, values, strict=True))
        database.execute(f"INSERT INTO gas VALUES {rows}")

    columns = "table: gas, time_column: at, sensor_column: tag, value_column: value"
    source = f"{{sql: [{{url: '{database.url}', {columns}, poll_s: {POLL_S}}}]}}"
    return source, {"FIREDAMP_SOURCE_LOGINS": database.logins}, write


def cpu_s(process):
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(kind, alarms):
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        source, env, write = inbox(folder, stack) if kind == "inbox" else table(kind, folder, stack)
        values, written_s, done = [0.3] * len(TAGS), {}, threading.Event()

        def write_second(second):
            sent = list(values)
            write(datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%d %H:%M:%S"), sent)
            for tag, value in zip(TAGS, sent, strict=True):
                if value > 1:
                    written_s.setdefault(tag, time.monotonic())

        def keep_writing():
            while not done.wait(1 - time.time() % 1):
                write_second(int(time.time()))

        for second in range(int(time.time()) - 300, int(time.time())):  # the whole window of late rows
            write_second(second)
        (writer := threading.Thread(target=keep_writing)).start()
        stack.callback(writer.join)
        stack.callback(done.set)
        process = stack.enter_context(firedamp_run(folder, sites=[site_file(source)], env=env))
        delays_s = []
        for number, tag in enumerate(TAGS[: alarms + 1]):
            values[number] = 1.2
            eventually(lambda tag=tag: tag in written_s and ("limit", tag) in standing_alarms(process.client), 120)
            if number:
                delays_s.append(time.monotonic() - written_s[tag])
            else:  # The first waits for the start.
                time.sleep(5)
                started = time.monotonic(), cpu_s(process)
        load = (cpu_s(process) - started[1]) / (time.monotonic() - started[0])
        print(
            f"{kind}: median {statistics.median(delays_s):.2f} s, worst {max(delays_s):.2f} s, "
            f"with a poll every {POLL_S} s; all of Firedamp took {load:.0%} of a core"
        )


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(["inbox", "postgresql", "mariadb"]))
@click.option("--alarms", default=15, type=click.IntRange(1, 49), show_default=True)
def main(kinds, alarms):
    for kind in kinds or ("inbox", "postgresql", "mariadb"):
        measure(kind, alarms)


if __name__ == "__main__":
    main()
