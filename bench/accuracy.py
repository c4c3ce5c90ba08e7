"""Train on ten photos a class and score on a test folder, over several draws."""

import tempfile
import time
from pathlib import Path

import click
import numpy as np

from slrq.messages import columns
from slrq_infer.evaluation import evaluate
from slrq_train.pipeline import train


@click.command(help=__doc__ + " Each CROP folder holds `train` and `test`.")
@click.argument("crops", metavar="CROP...", nargs=-1, type=Path)
@click.option("--recipe", default="standard")
@click.option("--draws", default=3)
@click.option("--unlabelled", is_flag=True, help="Use each crop's `unlabelled` folder.")
def main(crops: tuple[Path, ...], recipe: str, draws: int, unlabelled: bool) -> None:
    rows = []
    for crop in crops:
        found = [draw(crop, recipe, seed, unlabelled) for seed in range(draws)]
        values = np.array([list(figures.values()) for figures in found], float)
        rows += [[f"{crop.name} {seed}", *own] for seed, own in enumerate(values.tolist())]
        rows.append([f"{crop.name} mean", *values.mean(axis=0).tolist()])
    print(columns([[recipe, *found[0]], *rows]))


def draw(crop: Path, recipe: str, seed: int, unlabelled: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        started, more = time.perf_counter(), crop / "unlabelled" if unlabelled else None
        out = Path(scratch, "model.slrq")
        model = train([crop / "train"], out, recipe=recipe, shots=10, seed=seed, unlabelled=more)
        seconds = time.perf_counter() - started
    found = evaluate(model, [crop / "test"])
    return {
        "Accuracy": found["accuracy"],
        "Subset acc.": found["paper_subset"]["accuracy"],
        "Subset F1": found["paper_subset"]["macro_f1"],
        "ECE": found["calibration_error"],
        "Coverage": found["candidates"]["coverage"],
        "Set size": found["candidates"]["mean_size"],
        "Unflagged": found["unflagged"]["share"],
        "Their acc.": found["unflagged"]["accuracy"],
        "Unfamiliar": found["unfamiliar_share"],
        "Seconds": seconds,
    }


if __name__ == "__main__":
    main()
