"""What each part of θ adds to test accuracy, at a flat class mix, over paired draws."""

import tempfile
from pathlib import Path

import click
import numpy as np
from scipy.stats import sem

from slrq.labels.dataset import labelled_photos
from slrq.messages import text_table
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation
from slrq_train.head.chain import fit_head
from slrq_train.head.control import tune_control
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import Recipe, load_recipe
from slrq_train.study.data import StudyData
from slrq_train.study.embeddings import EmbeddingCache, study_data

POOL = 100  # the most photos a class that draws are made from
UNALIGNED = "θ = 0"
KERNELS = {
    UNALIGNED: {"alignment": {"steps": 0}},
    "Bandwidths": {"circuit": {"ansatz": "none"}},
    "Ansatz": {"circuit": {"bandwidth": False}},
    "Both": {},
}
CONTROLS = {"RBF": UNALIGNED, "RBF, bandwidths": "Both"}


@click.command(help=__doc__ + " Each CROP folder holds `train` and `test`.")
@click.argument("crops", metavar="CROP...", nargs=-1, type=Path, required=True)
@click.option("--recipe", "name", default="quick", help="One with a frozen backbone.")
@click.option("--shots", default=10, type=click.IntRange(5, POOL))
@click.option("--draws", default=10, type=click.IntRange(2))
@click.option("--embeddings", type=Path, help="Keep the embeddings in this folder.")
def main(
    crops: tuple[Path, ...], name: str, shots: int, draws: int, embeddings: Path | None
) -> None:
    recipe = load_recipe(name)
    if not recipe.adapt.frozen:
        raise click.UsageError(f"{name} adapts its backbone, so draws cannot share embeddings")
    rows = []
    for crop in crops:
        data = embed_crop(crop, recipe, embeddings)
        test = Rows.one_a_photo(data.test_x, data.test_y)
        found = [accuracies(draw(data, recipe, shots, seed), test, recipe) for seed in range(draws)]
        rows.append([crop.name, *against_unaligned(found)])
    print(text_table([[name, *KERNELS, *CONTROLS], *rows]))
    print(f"Accuracy at {UNALIGNED}, then each head's gain on it, with the standard error.")


def embed_crop(crop: Path, recipe: Recipe, kept_in: Path | None) -> StudyData:
    train, test = (labelled_photos([crop / part]) for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept_in or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return study_data(train, test, [recipe.backbone], POOL, 0, EmbeddingCache(folder, "cpu"))


def draw(data: StudyData, recipe: Recipe, shots: int, seed: int) -> Dataset:
    order = np.random.default_rng(seed).permutation(len(data.y))
    drawn = np.concatenate([order[data.y[order] == k][:shots] for k in range(len(data.classes))])
    plan = cross_validation(data.y[drawn], data.groups[drawn], recipe.held_out.folds)
    return Dataset.of(plan, Rows.one_a_photo(data.x[drawn], data.y[drawn]))


def accuracies(embeddings: Dataset, test: Rows, recipe: Recipe) -> dict[str, float]:
    prior = uniform_prior(embeddings.classes)
    heads = {
        name: fit_head(embeddings, prior, recipe.changed(**changes))
        for name, changes in KERNELS.items()
    }
    scores = {name: head.classifier.scores(test.x) for name, head in heads.items()}
    for name, beside in CONTROLS.items():
        head = heads[beside]
        control = tune_control(head.fit, recipe.angles)
        scores[name] = control.scores(head.fit.angles.final, head.classifier.angles(test.x))
    return {name: float(np.mean(own.argmax(axis=1) == test.y)) for name, own in scores.items()}


def against_unaligned(draws: list[dict[str, float]]) -> list[str]:
    unaligned, *others = np.array([list(found.values()) for found in draws]).T
    gains = [other - unaligned for other in others]
    return [
        f"{unaligned.mean():.3f} ± {sem(unaligned):.3f}",
        *(f"{gain.mean():+.3f} ± {sem(gain):.3f}" for gain in gains),
    ]


if __name__ == "__main__":
    main()
