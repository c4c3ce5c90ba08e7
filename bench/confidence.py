"""What passes with no flag under `quick`: a disease that training lacks, and other crops.

The network is frozen, so each photo is embedded once.
"""

import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from sklearn.metrics import roc_auc_score

from slrq import Model
from slrq.backbone import Features
from slrq.cores import map_in_order
from slrq.labels.names import class_parts, symptom_names
from slrq.messages import text_table
from slrq.photos.identity import file_id
from slrq.results.options import REVIEW_BELOW, DiagnosisOptions
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation
from slrq_train.head.calibration import HeldOut, calibrate
from slrq_train.head.chain import fit_head
from slrq_train.head.familiarity import fit_novelty
from slrq_train.head.prior import class_prior
from slrq_train.pipeline import train
from slrq_train.recipe import load_recipe

_ALTERATIONS = {"blurred": (1, 1.0), "half the light": (0, 0.5), "1.5 times the light": (0, 1.5)}
_PHOTOS_ALTERED = 100

Figures = dict[str, float]


@click.command(help=__doc__ + " Each CROP folder holds `train` and `test`.")
@click.argument("crops", metavar="CROP...", nargs=-1, type=Path)
@click.option("--draws", default=3)
def main(crops: tuple[Path, ...], draws: int) -> None:
    models = {crop: [fit(crop, seed) for seed in range(draws)] for crop in crops}
    photos = EmbeddedPhotos(models[crops[0]][0], crops)
    rows: list[list[object]] = [["Model", "Figure", "Mean"]]
    for crop in crops:
        found = [
            strangers(model, crop, photos) | new_diseases(model, crop, photos)
            for model in models[crop]
        ]
        rows += [[crop.name, name, value] for name, value in _mean(found).items()]
    print(text_table(rows))


def fit(crop: Path, seed: int) -> Model:
    with tempfile.TemporaryDirectory() as scratch:
        return train([crop / "train"], Path(scratch, "m.slrq"), recipe="quick", shots=10, seed=seed)


class EmbeddedPhotos:
    def __init__(self, model: Model, crops: Iterable[Path]) -> None:
        self.tests = {crop: sorted(crop.glob("test/*/*")) for crop in crops}
        self._model = model
        self._features = cache(self._embed)

    def __call__(self, photos: Iterable[Path], blur: float = 0, light: float = 1) -> list[Features]:
        return list(map_in_order(lambda photo: self._features(photo, blur, light), photos))

    def _embed(self, photo: Path, blur: float, light: float) -> Features:
        if (blur, light) == (0, 1):
            return self._model.embed(photo)
        with Image.open(photo) as image:
            small = image.convert("RGB").resize((256, 256), Image.Resampling.BICUBIC)
        blurred = small.filter(ImageFilter.GaussianBlur(blur))
        return self._model.embed(ImageEnhance.Brightness(blurred).enhance(light))


def strangers(model: Model, crop: Path, photos: EmbeddedPhotos) -> Figures:
    figures = {}
    own = photos.tests[crop]
    some = own[:: max(1, len(own) // _PHOTOS_ALTERED)]
    for name, alteration in _ALTERATIONS.items():
        familiar = [model.predict(each).familiar for each in photos(some, *alteration)]
        figures[f"unfamiliar, {name}"] = 1 - float(np.mean(familiar))
    for other in sorted(photos.tests.keys() - {crop}):
        predictions = map(model.predict, photos(photos.tests[other]))
        unflagged = [not model.decide(each, DiagnosisOptions()).review for each in predictions]
        figures[f"unflagged, {other.name}"] = float(np.mean(unflagged))
    return figures


def new_diseases(model: Model, crop: Path, photos: EmbeddedPhotos) -> Figures:
    """The head is fitted again on the model's own photos, less one symptom at a time."""

    def rows(paths: list[Path]) -> Rows:
        x = np.array([each.embedding for each in photos(paths)])
        return Rows.one_a_photo(x, np.array([model.classes.index(p.parent.name) for p in paths]))

    seen = model.trained_on or frozenset()
    labelled = rows([path for path in sorted(crop.glob("train/*/*")) if file_id(path) in seen])
    test = rows(photos.tests[crop])
    by_symptom = class_parts(model.classes, symptom_names(model.classes)).T
    return _mean([left_out(has_it, model.classes, labelled, test) for has_it in by_symptom])


def left_out(has_it: np.ndarray, classes: list[str], labelled: Rows, test: Rows) -> Figures:
    recipe = load_recipe("quick")
    kept = labelled[~has_it[labelled.y]]
    known, y = np.unique(kept.y, return_inverse=True)
    plan = cross_validation(y, np.arange(len(y)), recipe.held_out.folds)
    embeddings = Dataset.of(plan, Rows.one_a_photo(kept.x, y))
    prior = class_prior([classes[k] for k in known], recipe.mix)
    head = fit_head(embeddings, prior, recipe)
    held_out = HeldOut(head.fit.held_out_scores, embeddings.held_out_labels)
    calibration = calibrate(held_out, prior, np.bincount(y))
    novelty = fit_novelty(embeddings, calibration(held_out.scores), prior)
    assert novelty

    is_new = has_it[test.y]
    plain = calibration(head.classifier.scores(test.x))
    excess = novelty.excess(test.x, plain.argmax(axis=1))
    figures = {"AUROC of the distance": roc_auc_score(is_new, excess)}
    for name, found in {"alone": plain, "and distance": novelty.temper(plain, test.x)}.items():
        unflagged = (found.max(axis=1) >= REVIEW_BELOW) & bool(calibration.photos)
        figures[f"unflagged by confidence {name}, new"] = unflagged[is_new].mean()
        figures[f"unflagged by confidence {name}, known"] = unflagged[~is_new].mean()
        figures[f"AUROC of confidence {name}"] = roc_auc_score(is_new, -found.max(axis=1))
    return figures


def _mean(figures: list[Figures]) -> Figures:
    return {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}


if __name__ == "__main__":
    main()
