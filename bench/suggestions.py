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
from slrq_infer.suggestion import acquisition_score, facility_location
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation
from slrq_train.head.calibration import HeldOut, calibrate
from slrq_train.head.chain import fit_head
from slrq_train.head.prior import class_prior
from slrq_train.recipe import load_recipe


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL")
@click.argument("crop", type=Path)
@click.option("--draws", default=10)
def main(model_file: str, crop: Path, draws: int) -> None:
    model = slrq.load(model_file)
    recipe = load_recipe("quick").changed(alignment={"steps": 0})

    def embed(folder: Path) -> Rows:
        records = labelled_photos([folder])
        x = np.array([model.embed(record.photo).embedding for record in records])
        return Rows.one_a_photo(x, np.array([model.classes.index(r.label) for r in records]))

    def predict(train: Rows, new: Rows) -> tuple[np.ndarray, np.ndarray]:
        plan = cross_validation(train.y, np.arange(len(train)), recipe.held_out.folds)
        embeddings = Dataset.of(plan, Rows.one_a_photo(train.x, train.y))
        prior = class_prior(model.classes, recipe.mix)
        head = fit_head(embeddings, prior, recipe)
        held_out = HeldOut(head.fit.held_out_scores, embeddings.held_out_labels)
        calibration = calibrate(held_out, prior, np.bincount(train.y))
        return calibration(head.classifier.scores(new.x)), prior

    rows = embed(crop / "train")
    test = embed(crop / "test")
    found = []
    for rng in map(np.random.default_rng, range(draws)):
        by_class = [rng.permutation(np.flatnonzero(rows.y == k)) for k in np.unique(rows.y)]
        first = rows[np.concatenate([photos[:10] for photos in by_class])]
        pool = rows.without(first.photo)
        suggested = facility_location(pool.x, acquisition_score(*predict(first, pool)), 60)
        for more in (np.array(suggested), rng.permutation(len(pool))[:60]):
            probabilities, _ = predict(Rows.join([first, pool[more]]), test)
            scores = metrics.scores(test.y, probabilities.argmax(axis=1))
            found.append([scores.accuracy, scores.macro_f1])
    ours = np.array(found[::2])
    random = np.array(found[1::2])
    table = {
        "Suggested": ours.mean(axis=0),
        "Random": random.mean(axis=0),
        "Standard error of the gap": (ours - random).std(axis=0, ddof=1) / np.sqrt(draws),
    }
    print(text_table([["", "Accuracy", "Macro-F1"], *([k, *v.tolist()] for k, v in table.items())]))


if __name__ == "__main__":
    main()
