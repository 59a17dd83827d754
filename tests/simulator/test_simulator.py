import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Quality
from firedamp.site import load_site
from firedamp_cli.main import main
from firedamp_ingest.files import open_export
from firedamp_lab.simulator import live, simulate


@pytest.fixture(scope="module")
def fortnight():
    simulation = simulate(14, seed=3)
    names = ["MM263", "MM264", "MM256", "V"]
    rows = [simulation.site.rows[name] for name in names]
    kept, qualities = [], set()
    for block in simulation.blocks():
        kept.append(np.where(block.usable[rows], block.values[rows], np.nan))
        qualities |= set(block.quality[~block.usable].tolist())
    return simulation, dict(zip(names, np.hstack(kept), strict=True)), qualities


@pytest.mark.parametrize(
    ("name", "mean", "deviation", "unchanged"),
    [("MM263", 0.248, 0.197, 0.972), ("MM264", 0.327, 0.206, 0.957), ("MM256", 0.430, 0.204, 0.974)],
)
def test_targets_are_near_the_published_statistics(fortnight, name, mean, deviation, unchanged):
    values = fortnight[1][name]
    assert np.nanmean(values) == pytest.approx(mean, abs=0.06)
    assert np.nanstd(values) == pytest.approx(deviation, abs=0.08)
    assert np.mean(np.diff(values) == 0) == pytest.approx(unchanged, abs=0.02)
    assert 0.0005 < np.mean(values >= 1) < 0.03


def test_the_shearer_mostly_rests_and_hardly_runs_on_sundays(fortnight):
    running = (fortnight[1]["V"] > 0).reshape(2, 7, -1)
    assert 0.1 < running.mean() < 0.25
    assert running[:, 6].mean() < 0.05


def test_events_have_many_causes_and_some_no_precursor(fortnight):
    simulation, _, qualities = fortnight
    assert {"cutting", "gas_test", "outburst", "ventilation_fault"} <= {it.cause for it in simulation.events}
    assert 0.5 < np.mean([it.has_precursor for it in simulation.events]) < 0.9
    assert Quality.MISSING in qualities


def test_the_command_writes_what_the_seed_gives_and_a_site_file_for_it(tmp_path):
    result = CliRunner().invoke(main, ["simulate", "--days", "0.6", "--seed", "3", "--out", str(tmp_path / "m.csv")])
    assert result.exit_code == 0, result.output
    read = join(list(open_export(tmp_path / "m.csv", load_site(tmp_path / "m.yaml")).blocks()))
    simulation = simulate(0.6, seed=3)
    np.testing.assert_array_equal(read.values, join(list(simulation.blocks())).values)
    assert pl.read_csv(tmp_path / "m.causes.csv")["cause"].to_list() == [it.cause for it in simulation.events]
    assert not np.array_equal(read.values, join(list(simulate(0.6, seed=4).blocks())).values, equal_nan=True)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_live_file_keeps_up_with_the_clock_and_reaches_a_limit_in_about_five_minutes(tmp_path, monkeypatch, seed):
    out, start_ms = tmp_path / "inbox" / "live.csv", 1_800_000_000_000 + seed * 30_000_000
    waited_ms, rows_seen = [0], []

    def sleep(seconds):
        if seconds:
            rows_seen.append(out.read_bytes().count(b"\n"))
        waited_ms[0] += round(seconds * 30_000)  # a busy machine oversleeps
        if waited_ms[0] > 360_000:
            raise KeyboardInterrupt

    monkeypatch.setattr(live, "now_ms", lambda: start_ms + waited_ms[0])
    monkeypatch.setattr(live, "sleep", sleep)
    result = CliRunner().invoke(main, ["simulate", "--live", "--days", "0.01", "--seed", str(seed), "--out", str(out)])
    assert result.exit_code == 0, result.output
    assert list(out.parent.iterdir()) == [out] and rows_seen == list(range(866, 866 + 361, 30))
    table = pl.read_csv(out, try_parse_dates=True)
    first = table.filter(pl.max_horizontal("MM263", "MM264", "MM256") >= 1)["time"].dt.epoch("ms")[0]
    assert 180_000 < first - start_ms < 360_000
