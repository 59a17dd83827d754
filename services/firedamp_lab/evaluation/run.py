"""From an export to the tables of both halves."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.pages.verdict import Verdict
from firedamp.pages.wording import UTC, duration, local, moment, reading
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp.site import Site
from firedamp_lab.evaluation.paper.triggers import paper_tables
from firedamp_lab.evaluation.tables import Table
from firedamp_lab.evaluation.warning.disk_series import Tape
from firedamp_lab.evaluation.warning.methods import Method, methods_of, paper_methods
from firedamp_lab.evaluation.warning.mistakes import false_warnings, missed_events
from firedamp_lab.evaluation.warning.probability import auc_table, reliability_table
from firedamp_lab.evaluation.warning.recording import TRAINED, Recording
from firedamp_lab.evaluation.warning.scored_span import Cause, Stream
from firedamp_lab.evaluation.warning.standing import Standing, threshold_tables
from firedamp_lab.evaluation.warning.verdict import judge
from firedamp_risk_scorer.warning.policy import pre_alarm_level, read_warning_plan
from firedamp_risk_scorer.warning.training import WarningRecorder, train_warning

Reader = Callable[[], Iterable[Frames]]


@dataclass(frozen=True)
class WarningEvaluation:
    verdict: Verdict
    held_out: Stream  # after the warning's training data
    after_baseline: Stream | None  # none if the file ends before the baseline span does
    tables: dict[str, Table]  # by name
    training: tuple[str, ...]  # what the training said of itself
    notes: list[str]  # what a reader must know, such as what was left out

    @property
    def pre_alarms(self) -> list[str]:
        sensors = {name: self.held_out.site.sensors[name] for name in self.held_out.site.targets}
        return [f"{name} at {reading(pre_alarm_level(sensor), sensor)}" for name, sensor in sensors.items()]


def evaluate_warnings(
    read: Reader, setup: Setup, scratch: Path, causes: Mapping[str, Cause] | None = None, seed: int = 0
) -> WarningEvaluation:
    """Without a model, the warning is trained on the first half of the frames. `read` starts the export afresh."""
    site, recording, notes = setup.site, Recording(setup.site, Tape(scratch), seed), []
    if not site.targets:
        raise InputError(f"{site.site} has nothing to warn of. Give a methane sensor 'target: true' in the site file.")
    recording.listen(read(), setup)
    middle_ms, last_ms = _middle_and_last_ms(recording)
    model = setup.model or _train(site, read(), middle_ms, seed)
    trained_until_ms = round(datetime.fromisoformat(model.manifest.data_end).timestamp() * 1000)
    if last_ms < trained_until_ms:
        raise InputError(
            f"The model was trained on readings up to {moment(trained_until_ms, site.timezone)}, and this export has "
            "none after that. Give it later readings, or leave out --model."
        )
    recording.listen_trained(read(), Setup(site, model))
    if causes is not None:
        notes.append("These readings are simulated. They show that the code works, not that it works in a mine.")
        if any(event.event_id not in causes for event in recording.events):
            causes = None
            notes.append("The file of causes lacks some of these events, so it was not used.")

    plan = read_warning_plan(model)
    methods = methods_of(recording, plan, trained_until_ms, trained_until_ms if setup.model else LONG_AGO_MS)
    standing = Standing.of(Stream(recording, trained_until_ms, causes, seed), methods)
    tables = list(_held_out_tables(recording, standing))

    papers, after_baseline = paper_methods(recording), None
    baseline_span = f"the baseline span, which is the first {duration(site.baseline_s * 1000)}"
    if papers[0].fitted_until_ms > last_ms:
        notes.append(f"The paper preset, its baselines and its tables were left out: the file ends in {baseline_span}.")
    else:
        after_baseline = Stream(recording, papers[0].fitted_until_ms, causes, seed)
        tables += _after_baseline_tables(recording, after_baseline, methods)
        if not recording.baselines.thresholds:
            notes.append(f"The nine baselines were left out: too little varies in {baseline_span}.")
        if not after_baseline.events:
            notes.append(f"The paper’s tables were left out: there is no event after {baseline_span}.")
    by_name = {table.name: table for table in tables}
    return WarningEvaluation(judge(standing), standing.stream, after_baseline, by_name, plan.account, notes)


def read_causes(path: Path) -> dict[str, Cause]:
    """As `firedamp simulate` writes them."""
    kinds = {"event_id": pl.String(), "cause": pl.String(), "has_precursor": pl.Boolean()}
    try:
        table = pl.read_csv(path.read_bytes(), schema_overrides=kinds).select(*kinds).drop_nulls()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not a simulator's file of causes, with {', '.join(kinds)}.") from error
    return {event_id: Cause(*cause) for event_id, *cause in table.iter_rows()}


def _middle_and_last_ms(recording: Recording) -> tuple[int, int]:
    times_ms = recording.tape["times_ms"]
    return int(times_ms[len(times_ms) // 2]), int(times_ms[-1])


def _train(site: Site, blocks: Iterable[Frames], until_ms: int, seed: int) -> Model:
    recorder, first_ms = WarningRecorder(site), until_ms
    for frames in blocks:
        first_ms = min(first_ms, int(frames.times_ms[0]))
        if frames.times_ms[0] >= until_ms:
            break
        recorder.add(take(frames, slice(frames.times_ms.searchsorted(until_ms))))
    start, end = (local(ms, UTC).isoformat() for ms in (first_ms, until_ms))
    return Model.assemble(site, train_warning(site, recorder.finish()), start, end, seed)


def _held_out_tables(recording: Recording, standing: Standing) -> Iterator[Table]:
    stream, tape = standing.stream, recording.tape
    yield standing.table("warnings", "Each method as it is set")
    yield standing.differences("warning-differences")
    yield from threshold_tables(standing)
    on = tape[f"{TRAINED}.warning"][stream.frames]
    yield missed_events(standing, on)
    yield false_warnings(stream, on, tape[f"{TRAINED}.probability"][stream.frames])
    over_limit = tape["severity"][stream.frames] > 0
    yield auc_table(stream, over_limit, standing.methods)
    yield reliability_table(stream, over_limit, standing.methods)


def _after_baseline_tables(recording: Recording, stream: Stream, methods: list[Method]) -> Iterator[Table]:
    standing = Standing.of(stream, methods)
    yield standing.table("warnings-after-baseline", "Each method as it is set")
    yield standing.differences("warning-differences-after-baseline")
    if stream.events:
        papers = {method.name: method for method in [*paper_methods(recording), *standing.methods]}
        yield from paper_tables(recording, stream, list(papers.values()))
