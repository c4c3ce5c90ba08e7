"""Time the head's fit on many synthetic embeddings."""

import resource
import time

import click
import numpy as np

from slrq_train.data.folds import held_out_folds
from slrq_train.fit.fold import Split
from slrq_train.fit.head import fit_head
from slrq_train.recipe import load_recipe


@click.command(help=__doc__)
@click.option("--rows", default=18_000)
@click.option("--classes", default=12)
def main(rows: int, classes: int) -> None:
    rng, recipe = np.random.default_rng(0), load_recipe("quick")
    y = rng.integers(0, classes, rows)
    mixing = rng.normal(size=(100, 1280)).astype(np.float32)
    x = (0.25 * rng.normal(size=(classes, 100))[y] + rng.normal(size=(rows, 100))).astype(
        np.float32
    ) @ mixing
    x += rng.standard_normal(x.shape, np.float32)
    started = time.perf_counter()
    folds = held_out_folds(y, np.arange(rows), recipe.held_out.folds)
    splits = [Split(x[~held], y[~held], x[held], y[held]) for held in folds]
    head = fit_head(x, y, splits, recipe, np.ones(classes) / classes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.perf_counter() - started:.0f} s, {peak:.1f} GB, {head.classifier.circuit}")
    print(f"{len(head.classifier.quantum_svm.svm.support)} support vectors; {head.held_out}")


if __name__ == "__main__":
    main()
