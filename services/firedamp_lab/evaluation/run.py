"""From an export to the tables of the warning and of the paper, and the conclusion."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp.site import Site
from firedamp_lab.evaluation.paper.networks import network_tables
from firedamp_lab.evaluation.paper.triggers import trigger_tables
from firedamp_lab.evaluation.tables import ResultTable
from firedamp_lab.evaluation.warning.auc_and_reliability import auc_table, reliability_table
from firedamp_lab.evaluation.warning.causes import Cause
from firedamp_lab.evaluation.warning.comparison import MethodComparison
from firedamp_lab.evaluation.warning.conclusion import conclude
from firedamp_lab.evaluation.warning.disk_series import DiskSeries
from firedamp_lab.evaluation.warning.methods import FULL_SENSITIVITY, methods_of
from firedamp_lab.evaluation.warning.mistakes import false_warnings, missed_events
from firedamp_lab.evaluation.warning.recording import TRAINED, Recording
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan
from firedamp_lab.evaluation.warning.thresholds import threshold_tables
from firedamp_lab.evaluation.warning.time_to_limit import time_to_limit_table
from firedamp_presentation.conclusion import Conclusion
from firedamp_presentation.wording import UTC, duration, local, moment, reading
from firedamp_risk_scorer.warning.policy import pre_alarm_level, read_warning_plan
from firedamp_risk_scorer.warning.training import WarningRecorder, train_warning

Reader = Callable[[], Iterable[Frames]]  # starts the export afresh


@dataclass(frozen=True)
class WarningEvaluation:
    conclusion: Conclusion
    held_out: ScoredSpan  # after the warning's training data
    after_baseline: ScoredSpan | None  # none if the file ends before the baseline span does
    tables: dict[str, ResultTable]  # by name
    training: tuple[str, ...]  # what the training said of itself
    notes: list[str]  # what a reader must know, such as what was left out

    @property
    def pre_alarms(self) -> list[str]:
        sensors = {name: self.held_out.site.sensors[name] for name in self.held_out.site.targets}
        return [f"{name} at {reading(pre_alarm_level(sensor), sensor)}" for name, sensor in sensors.items()]


def evaluate_warnings(
    read: Reader, setup: Setup, scratch: Path, causes: Mapping[str, Cause] | None = None, seed: int = 0
) -> WarningEvaluation:
    """Without a model, the warning is trained on the first half of the frames."""
    recording, model = _record(read, setup, scratch, seed)
    notes = []
    if causes is not None:
        notes.append("These readings are simulated. They show that the code works, not that it works in a mine.")
        if any(event.event_id not in causes for event in recording.events):
            causes = None
            notes.append("The file of causes lacks some of these events, so it was not used.")

    plan, trained_until_ms = read_warning_plan(model), model.data_end_ms
    methods = methods_of(recording, plan, trained_until_ms, trained_until_ms if setup.model else LONG_AGO_MS)
    standing = MethodComparison.of(ScoredSpan(recording, trained_until_ms, causes, seed), methods)
    tables = list(_held_out_tables(recording, standing))

    if less_sensitive_ms := recording.less_sensitive_ms(trained_until_ms):
        notes.append(
            f"To keep to its budget, Firedamp’s warning was less sensitive for {duration(less_sensitive_ms)} of the "
            f"scored time. The row ‘{FULL_SENSITIVITY}’ shows what that changed."
        )

    after_baseline = None
    baseline_span = f"the baseline span, which is the first {duration(setup.site.baseline_s * 1000)}"
    if recording.baseline_end_ms > recording.last_ms:
        notes.append(f"The paper preset, its baselines and its tables were left out: the file ends in {baseline_span}.")
    else:
        after_baseline = ScoredSpan(recording, recording.baseline_end_ms, causes, seed)
        tables += _after_baseline_tables(read, recording, MethodComparison.of(after_baseline, methods), scratch)
        if not recording.baselines.thresholds:
            notes.append(f"The nine baselines were left out: too little varies in {baseline_span}.")
        if not after_baseline.events:
            notes.append(f"The paper’s tables were left out: there is no event after {baseline_span}.")
    by_name = {table.name: table for table in tables}
    return WarningEvaluation(conclude(standing), standing.span, after_baseline, by_name, plan.account, notes)


def _record(read: Reader, setup: Setup, scratch: Path, seed: int) -> tuple[Recording, Model]:
    """Also gives the model of the trained warning."""
    site = setup.site
    if not site.targets:
        raise InputError(f"{site.site} has nothing to warn of. Give a methane sensor 'target: true' in the site file.")
    recording = Recording(site, DiskSeries(scratch), seed)
    recording.record_untrained(read(), setup)
    first_ms, middle_ms = (int(recording.series.item("times_ms", it)) for it in (0, recording.frame_count // 2))
    model = setup.model or _train(site, read(), first_ms, middle_ms, seed)
    if recording.last_ms < model.data_end_ms:
        raise InputError(
            f"The model was trained on readings up to {moment(model.data_end_ms, site.timezone)}, and this export has "
            "none after that. Give it later readings, or leave out --model."
        )
    recording.record_trained(read(), Setup(site, model))
    return recording, model


def _train(site: Site, blocks: Iterable[Frames], from_ms: int, until_ms: int, seed: int) -> Model:
    recorder = WarningRecorder(site)
    for frames in blocks:
        if frames.times_ms[0] >= until_ms:
            break
        recorder.add(take(frames, slice(frames.times_ms.searchsorted(until_ms))))
    start, end = (local(ms, UTC).isoformat() for ms in (from_ms, until_ms))
    return Model.assemble(site, train_warning(site, recorder.finish()), start, end, seed)


def _held_out_tables(recording: Recording, standing: MethodComparison) -> Iterator[ResultTable]:
    span = standing.span
    yield standing.table("warnings")
    yield standing.differences("warning-differences")
    yield from threshold_tables(standing)
    on, probability = (recording.series.source(f"{TRAINED}.{field}") for field in ("warning", "probability"))
    runs = np.concatenate(list(span.runs(span.chunks(on))))
    yield missed_events(standing, runs)
    yield false_warnings(span, runs, probability)
    yield auc_table(span, recording.over_limit, standing.methods)
    yield reliability_table(span, recording.over_limit, standing.methods)
    yield time_to_limit_table(recording, span)


def _after_baseline_tables(
    read: Reader, recording: Recording, standing: MethodComparison, scratch: Path
) -> Iterator[ResultTable]:
    yield standing.table("warnings-after-baseline")
    yield standing.differences("warning-differences-after-baseline")
    if events := standing.span.events:
        yield from trigger_tables(recording, standing.span, standing.methods)
        yield from network_tables(read(), recording.paper, events, scratch)
