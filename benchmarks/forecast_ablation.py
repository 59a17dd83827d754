"""What each part of the default forecaster adds, from folders that each hold readings.csv and site.yaml.

Each variant is fitted at the three origins that `train` uses, and scored on the minutes up to the next.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import torch

from firedamp.schemas.blocks import join
from firedamp.site import load_site
from firedamp_forecaster.candidates import BLEND, FINAL_NETWORKS, KAN, ORIGINS, RIDGE, TREES, Candidates
from firedamp_forecaster.history import TargetHistory, minutes_of
from firedamp_forecaster.scores import score
from firedamp_forecaster.small_kan.fitting import train_networks
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.forecast.comparison import error_ratio


def ablated(candidates, **ablation):
    """The numpy code knows only the whole network, so torch runs these."""
    scales, networks = train_networks(*candidates.samples, FINAL_NETWORKS, candidates.seed, **ablation)

    @torch.no_grad()
    def base(recent):
        outputs = [network.eval()(torch.tensor(scales.tokens(recent)).float()) for network in networks]
        return scales.expected_change(recent, np.mean(outputs, axis=0))

    return replace(candidates.fit(KAN), base=base)


def variants(candidates):
    kan = candidates.fit(KAN)
    return {
        KAN: kan,
        "with a linear head": ablated(candidates, kan=False),
        "without attention": ablated(candidates, attention=False),
        "one network": replace(kan, base=replace(kan.base, networks=kan.base.networks[:1])),
        **{name: candidates.fit(name) for name in (RIDGE, TREES, BLEND)},
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--seed", default=0, show_default=True)
def main(folders, seed):
    for folder in folders:
        site = load_site(folder / "site.yaml")
        minutes = minutes_of(site, open_export(folder / "readings.csv", site).blocks())
        for target in site.targets:
            history, parts = TargetHistory.of(site, minutes, target), defaultdict(list)
            for start, end in pairwise(history.after_share(share) for share in (*ORIGINS, 1)):
                for name, predictor in variants(Candidates(history.between(0, start), seed)).items():
                    parts[name].append(history.between(start, end).backtest(predictor))
            trials = {name: join(each) for name, each in parts.items()}
            print(f"\n{site.site}, {target}: ratio to persistence; to the {KAN}; coverage")
            for name, trial in trials.items():
                ratios = (error_ratio(trial, baseline, seed) for baseline in (trial.level, trials[KAN].mean))
                cells = (f"{it.value:.3f} ({it.low:.3f} to {it.high:.3f})" for it in ratios)
                print(f"{name:40}", *cells, f"{score(trial).coverage:.3f}", sep="  ", flush=True)


if __name__ == "__main__":
    main()
