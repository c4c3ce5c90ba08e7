"""Sixty labels chosen by `slrq suggest` beside sixty random ones, in paired draws.

The backbone of MODEL, a `quick` model, is frozen, so every photo is embedded once.
"""

from pathlib import Path

import click
import numpy as np

import slrq
from slrq import metrics
from slrq.labels.dataset import labelled_photos
from slrq.messages import text_table
from slrq.photos.decode import decode
from slrq_infer.suggestion import acquisition_score, facility_location
from slrq_train.data.folds import held_out_folds
from slrq_train.fit.calibration import assumed_mix, calibrate
from slrq_train.fit.fold import Split
from slrq_train.fit.head import fit_head
from slrq_train.recipe import load_recipe


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL")
@click.argument("crop", type=Path)
@click.option("--draws", default=10)
def main(model_file: str, crop: Path, draws: int) -> None:
    model, recipe = slrq.load(model_file), load_recipe("quick").changed(alignment={"steps": 0})

    def embedded(folder: Path) -> tuple[np.ndarray, np.ndarray]:
        rows, size = labelled_photos([folder]), model.backbone.size
        x = [model.backbone(decode(row.photo, size)).embedding for row in rows]
        return np.array(x), np.array([model.classes.index(row.label) for row in rows])

    (x, y), (test_x, test_y) = embedded(crop / "train"), embedded(crop / "test")

    def chances(rows: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        a, b = x[rows], y[rows]
        folds = held_out_folds(b, np.arange(len(b)), recipe.held_out.folds)
        mix = assumed_mix(model.classes, np.bincount(b), recipe.mix)
        head = fit_head(a, b, [Split(a[~f], b[~f], a[f], b[f]) for f in folds], recipe, mix)
        calibration = calibrate(head.held_scores, np.concatenate([b[f] for f in folds]), mix)
        return calibration(head.classifier.scores(new)), mix

    found = []
    for rng in map(np.random.default_rng, range(draws)):
        first = np.concatenate([rng.permutation(np.flatnonzero(y == k))[:10] for k in np.unique(y)])
        pool = np.setdiff1d(np.arange(len(y)), first)
        suggested = pool[
            facility_location(x[pool], acquisition_score(*chances(first, x[pool])), 60)
        ]
        for more in (suggested, rng.permutation(pool)[:60]):
            scores = metrics.scores(test_y, chances(np.r_[first, more], test_x)[0].argmax(axis=1))
            found.append([scores.accuracy, scores.macro_f1])
    ours, random = np.array(found[::2]), np.array(found[1::2])
    table = {
        "Suggested": ours.mean(axis=0),
        "Random": random.mean(axis=0),
        "Standard error of the gap": (ours - random).std(axis=0, ddof=1) / np.sqrt(draws),
    }
    print(text_table([["", "Accuracy", "Macro-F1"], *([k, *v.tolist()] for k, v in table.items())]))


if __name__ == "__main__":
    main()
