"""Time `slrq diagnose` beside the plain loops, start-up included, in one run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import click

from slrq.messages import text_table
from slrq.photos.walk import find_photos

LOOPS = ("limit", "onnxruntime_loop", "torch_loop")
SLRQ = Path(sys.executable).with_name("slrq")


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes."""
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


@click.command(help=__doc__)
@click.argument("model")
@click.argument("photos")
@click.option("--files", default=300, help="The photos are repeated to this many files.")
@click.option("--peers", default=",".join(LOOPS), help="Which loops to time; may be empty.")
def main(model: str, photos: str, files: int, peers: str) -> None:
    loops = Path(__file__).with_name("plain_loops.py")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        graph = Path(scratch, "b0.onnx")
        first = {}
        for k, source in enumerate(islice(cycle(find_photos([photos]).photos), files)):
            copy = folder / f"plot{k // 1000:03}" / f"{k:06}{Path(source).suffix}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            (os.link if source in first else shutil.copyfile)(first.get(source, source), copy)
            first.setdefault(source, copy)
        if "onnxruntime_loop" in peers:
            timed(sys.executable, loops, "export", folder, graph)
        runs = {
            "slrq diagnose": timed(SLRQ, "diagnose", model, folder, "--out", f"{scratch}/r.csv")
        }
        for name in filter(None, peers.split(",")):
            runs[name] = timed(
                sys.executable, loops, name, folder, model if name == "limit" else graph
            )
        again = timed(SLRQ, "diagnose", model, folder, "--out", f"{scratch}/r.csv")[0]
        one = min(timed(SLRQ, "diagnose", model, copy)[0] for _ in range(3))
    ours = runs["slrq diagnose"][0]
    rows = [[name, s, files / s, round(mb), s / ours] for name, (s, mb) in runs.items()]
    print(text_table([[f"{files} files", "Seconds", "Photos/s", "MB", "Time / slrq's"], *rows]))
    helped = min(timed(SLRQ, "--help")[0] for _ in range(3))
    print(f"Run again: {again:.2f} s. One photo: {one:.2f} s. --help: {helped:.2f} s.")


if __name__ == "__main__":
    main()
