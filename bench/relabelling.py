"""What `slrq train --from` gains from more labels, with a table of true labels as the expert.

CROP holds `train`, `test`, `unlabelled` and `unlabelled-truth.csv`, and MODEL was trained on some
of `train`. Its network never changes, so each picture is embedded once.
"""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import numpy as np

from slrq import metrics
from slrq.backbone import Backbone, Features
from slrq.cores import map_in_order
from slrq.labels.dataset import labelled_photos
from slrq.labels.table import LabelRecord
from slrq.messages import text_table
from slrq.model import Model
from slrq.modelfile import load_with_history, write
from slrq.photos.identity import file_id
from slrq.results.options import DiagnosisOptions
from slrq_infer.suggestion import suggest
from slrq_train.refit.job import choose_recipe, prepare
from slrq_train.refit.pipeline import fit

FIGURES = ["Accuracy", "Calibration error", "Coverage", "Unflagged", "Their accuracy"]


@dataclass(frozen=True)
class RememberingBackbone(Backbone):
    seen: dict[bytes, Features] = field(default_factory=dict, repr=False)

    def __call__(self, pixels: np.ndarray) -> Features:
        key = hashlib.sha1(pixels.tobytes()).digest()
        if key not in self.seen:
            self.seen[key] = super().__call__(pixels)
        return self.seen[key]


class Season:
    """A first model, the field with its expert, and the photos that every model is scored on."""

    def __init__(self, model_file: Path, crop: Path) -> None:
        model = load_with_history(model_file)
        if model.trained_on is None:
            raise click.ClickException(f"{model_file} does not say which photos it was trained on")
        own = model.backbone
        self.backbone = RememberingBackbone(own.name, own.size, own.map_names, own.graph)
        self.first = replace(model, backbone=self.backbone)
        self.recipe = choose_recipe(model, model_file, None)
        self.crop = crop
        self.labels = [
            record
            for record in labelled_photos([crop / "train"])
            if file_id(record.photo) in model.trained_on
        ]
        self.field = labelled_photos([crop / "unlabelled"], [crop / "unlabelled-truth.csv"])
        self.test = labelled_photos([crop / "test"])

    def refit(self, old: Model, more: Sequence[LabelRecord]) -> Model:
        parts = fit(prepare([self.crop / "train"], [*self.labels, *more], old, self.recipe))
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "new.slrq"), parts)
            return replace(load_with_history(Path(folder, "new.slrq")), backbone=self.backbone)

    def at_random(self, number: int, seed: int, audited: bool) -> list[LabelRecord]:
        order = np.random.default_rng(seed).permutation(len(self.field))
        return [replace(self.field[k], audited=audited) for k in order[:number]]

    def suggested(self, model: Model, number: int) -> list[LabelRecord]:
        sheet = suggest(model, [self.crop / "unlabelled"], number, Path("next.csv"))
        return [record for record in self.field if record.photo in sheet.photos]

    def score(self, model: Model) -> list[float]:
        features = map_in_order(model.embed, [record.photo for record in self.test])
        found = [model.decide(model.predict(each), DiagnosisOptions()) for each in features]
        pairs = list(zip(found, (record.label for record in self.test), strict=True))
        right = np.array([each.label == truth for each, truth in pairs])
        confidence = np.array([each.confidence or 0 for each in found])
        unflagged = np.array([not each.review for each in found])
        return [
            float(right.mean()),
            metrics.calibration_error(confidence[confidence > 0], right[confidence > 0]),
            float(np.mean([truth in each.candidates for each, truth in pairs])),
            float(unflagged.mean()),
            float(right[unflagged].mean()),
        ]


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL", type=Path)
@click.argument("crop", type=Path)
@click.option("--draws", default=3, show_default=True, help="Of the random photos.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--each", default=100, show_default=True, help="Labels in a round.")
@click.option("--once", default=120, show_default=True, help="Random labels in a single step.")
def main(model_file: Path, crop: Path, draws: int, rounds: int, each: int, once: int) -> None:
    season = Season(model_file, crop)
    first = season.first
    scores = defaultdict(list)
    scores["The first model"].append(season.score(first))
    scores["No new labels"].append(season.score(season.refit(first, [])))
    for seed in range(draws):
        for name, audited in (("random labels", False), ("labels of an audit", True)):
            model = season.refit(first, season.at_random(once, seed, audited))
            scores[f"{once} {name}"].append(season.score(model))
        model = first
        for number in range(1, rounds + 1):
            model = season.refit(model, season.at_random(number * each, seed, audited=False))
            scores[f"Round {number}, at random"].append(season.score(model))

    model = first
    chosen: list[LabelRecord] = []
    for number in range(1, rounds + 1):
        chosen += season.suggested(model, each)
        model = season.refit(model, chosen)
        scores[f"Round {number}, suggested"].append(season.score(model))
    rows = [[name, len(own), *np.mean(own, axis=0).tolist()] for name, own in scores.items()]
    print(text_table([["", "Draws", *FIGURES], *rows]))


if __name__ == "__main__":
    main()
