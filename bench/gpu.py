"""Time `slrq train` on the GPU and on the CPU, and compare the two models' answers."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

import slrq
from slrq.labels.dataset import labelled_photos
from slrq.messages import text_table
from slrq_train.synthetic import write_leaves

MOST_ACCURACY_LOST = 0.1  # two trainings of one draw differ by up to half of this


@click.command(help=__doc__ + " CROP holds `train` and `test`; without it, leaves are drawn.")
@click.argument("crop", type=Path, required=False)
@click.option("--recipe", default="standard")
def main(crop: Path | None, recipe: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if crop is None:
            crop = Path(scratch)
            write_leaves(crop / "train", each=10, seed=1)
            write_leaves(crop / "test", each=40, seed=2)
        records = labelled_photos([crop / "test"])
        truth = np.array([record.label for record in records])
        seconds = {}
        labels = {}
        for device in ("cuda", "cpu"):
            out = Path(scratch, f"{device}.slrq")
            options = ["--shots", "10", "--recipe", recipe, "--device", device, "--out", str(out)]
            started = time.perf_counter()
            call = [sys.executable, "-m", "slrq", "train", str(crop / "train"), *options]
            subprocess.run(call, check=True, stdout=subprocess.DEVNULL)
            seconds[device] = time.perf_counter() - started
            rows = slrq.load(out).diagnose(record.photo for record in records)
            labels[device] = np.array([row.label for row in rows])

    accuracy = {device: float(np.mean(own == truth)) for device, own in labels.items()}
    table = [[device, seconds[device], accuracy[device]] for device in seconds]
    print(text_table([[recipe, "Seconds", "Accuracy"], *table]))
    print(f"The two give one label to {np.mean(labels['cuda'] == labels['cpu']):.1%} of photos.")
    if accuracy["cuda"] < accuracy["cpu"] - MOST_ACCURACY_LOST:
        raise click.ClickException("the GPU's model is clearly worse than the CPU's")


if __name__ == "__main__":
    main()
