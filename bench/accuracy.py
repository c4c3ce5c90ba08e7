"""Train on ten photos a class and score on a test folder, over several draws."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
from probe import probe_accuracy
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from slrq import Model
from slrq.cores import map_in_order
from slrq.labels.dataset import labelled_photos
from slrq.messages import text_table
from slrq.photos.decode import Photo
from slrq_infer.evaluation import evaluate
from slrq_train.backbone.augment import augment, on_device
from slrq_train.data.labelled import load_labelled
from slrq_train.pipeline import train


@click.command(help=__doc__ + " Each CROP folder holds `train` and `test`.")
@click.argument("crops", metavar="CROP...", nargs=-1, type=Path)
@click.option("--recipe", default="standard")
@click.option("--draws", default=3)
@click.option("--first-seed", default=0)
@click.option("--test", default="test", help="The folder to score, in each crop.")
@click.option("--unlabelled", help="A folder in each crop, whose labels are not read.")
@click.option("--probe", is_flag=True, help="Also score a frozen DINOv2-B on the same photos.")
def main(
    crops: tuple[Path, ...],
    recipe: str,
    draws: int,
    first_seed: int,
    test: str,
    unlabelled: str | None,
    probe: bool,
) -> None:
    rows = []
    for crop in crops:
        seeds = range(first_seed, first_seed + draws)
        field = crop / unlabelled if unlabelled else None
        found = [draw(crop / "train", crop / test, field, recipe, seed, probe) for seed in seeds]
        values = np.array([list(figures.values()) for figures in found], float)
        for seed, own in zip(seeds, values.tolist(), strict=True):
            rows.append([f"{crop.name} {seed}", *own])
        rows.append([f"{crop.name} mean", *values.mean(axis=0).tolist()])
    print(text_table([[recipe, *found[0]], *rows]))


def draw(
    data: Path, test: Path, field: Path | None, recipe: str, seed: int, probe: bool
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        out = Path(scratch, "model.slrq")
        model = train([data], out, recipe=recipe, shots=10, seed=seed, unlabelled=field)
        seconds = time.perf_counter() - started
    found = evaluate(model, [test])
    return {
        "Accuracy": found["accuracy"],
        "Subset acc.": found["paper_subset"]["accuracy"],
        "Subset F1": found["paper_subset"]["macro_f1"],
        "ECE": found["calibration_error"],
        "Coverage": found["candidates"]["coverage"],
        "Set size": found["candidates"]["mean_size"],
        "Unflagged": found["unflagged"]["share"],
        "Their acc.": found["unflagged"]["accuracy"] or np.nan,
        "Unfamiliar": found["unfamiliar_share"],
        "Seconds": seconds,
        **heads(model, data, test, seed, probe),
    }


def heads(model: Model, data: Path, test: Path, seed: int, probe: bool) -> dict[str, float]:
    """Accuracy under a uniform prior: the model's head, and classical ones that get as many views
    of the same photos, both on its backbone and on its SLR."""
    size = model.backbone.size
    rng = np.random.default_rng(seed)
    labelled = load_labelled(labelled_photos([data]), size, 10, rng)
    pixels = labelled.photos.pixels(size)
    tests = labelled_photos([test], known=model.classes)

    def embed(photos: Iterable[Photo]) -> np.ndarray:
        return np.array([found.embedding for found in map_in_order(model.embed, photos)])

    def random_views() -> np.ndarray:
        views = augment(on_device(pixels, "cpu"), rng, size)
        return views.permute(0, 2, 3, 1).round().byte().contiguous().numpy()

    views = model.training.recipe["svm"]["views"]
    x = np.vstack([embed(pixels), *(embed(random_views()) for _ in range(views - 1))])
    y = np.tile(labelled.labels, views)
    new = embed(record.photo for record in tests)
    truth = np.array([model.classes.index(row.label) for row in tests])
    slr = FunctionTransformer(model.classifier.slr)
    classical = {
        "RBF": make_pipeline(StandardScaler(), SVC(C=10)),
        "Logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
        "Ridge": make_pipeline(StandardScaler(), RidgeClassifier(alpha=x.shape[1] / 3)),
        "SLR, RBF": make_pipeline(slr, SVC()),
        "SLR, nearest mean": make_pipeline(slr, NearestCentroid()),
    }
    predicted = {"Quantum": model.classifier.scores(new).argmax(axis=1)} | {
        name: head.fit(x, y).predict(new) for name, head in classical.items()
    }
    found = {name: float(np.mean(said == truth)) for name, said in predicted.items()}
    if probe:
        names = [model.classes[k] for k in labelled.labels]
        photos = [record.photo for record in tests]
        labels = [record.label for record in tests]
        found["DINOv2-B probe"] = probe_accuracy(labelled.photos.paths, names, photos, labels)
    return found


if __name__ == "__main__":
    main()
