"""Time the head's fit on many synthetic embeddings."""

import resource
import time

import click
import numpy as np

from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation
from slrq_train.head.chain import fit_head
from slrq_train.head.control import score_held_out
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import load_recipe


@click.command(help=__doc__)
@click.option("--rows", default=18_000)
@click.option("--classes", default=12)
def main(rows: int, classes: int) -> None:
    rng = np.random.default_rng(0)
    recipe = load_recipe("quick")
    y = rng.integers(0, classes, rows)
    mixing = rng.normal(size=(100, 1280)).astype(np.float32)
    sources = 0.25 * rng.normal(size=(classes, 100))[y] + rng.normal(size=(rows, 100))
    x = sources.astype(np.float32) @ mixing
    x += rng.standard_normal(x.shape, np.float32)
    started = time.perf_counter()
    plan = cross_validation(y, np.arange(rows), recipe.held_out.folds)
    head = fit_head(Dataset.of(plan, Rows.one_a_photo(x, y)), uniform_prior(classes), recipe)
    held_out = score_held_out(head.fit, recipe.angles)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.perf_counter() - started:.0f} s, {peak:.1f} GB, {head.classifier.circuit}")
    print(f"{len(head.classifier.quantum_svm.svm.support)} support vectors; {held_out}")


if __name__ == "__main__":
    main()
