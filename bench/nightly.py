"""Time one night of `slrq diagnose --append`, start-up included, beside records of growing size."""

import shutil
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import click
from diagnosis import SLRQ, timed

import slrq
from slrq.messages import text_table
from slrq.photos.identity import content_id
from slrq.photos.walk import find_photos
from slrq.results.diagnosis import Diagnosis
from slrq_infer.run.keys import photo_keys, row_key
from slrq_infer.run.record import open_record


def grow(record: Path, pattern: Diagnosis, rows: int) -> None:
    """With rows as an archived photo leaves them, without the time of diagnosing so many."""
    with open_record(record) as ledger:
        for k in range(len(ledger), rows):
            path = f"incoming/{k // 1000}/IMG_{k % 1000:04}.JPG"
            row = replace(pattern, path=path, photo_id=content_id(path.encode()))
            ledger.add(row, [*photo_keys(row), row_key(row)])
            ledger.remember_id(path, str(k), row.photo_id)


@click.command(help=__doc__)
@click.argument("model")
@click.argument("photos")
@click.option("--files", default=50, help="New photos a night.")
@click.option("--sizes", default="0,10000,100000,1000000", help="The records' rows.")
@click.option("--nights", default=3, help="The fastest of so many is given.")
def main(model: str, photos: str, files: int, sizes: str, nights: int) -> None:
    sources = list(islice(cycle(find_photos([photos]).photos), files))
    table: list[list[object]] = [["Rows before", "Seconds", "MB"]]
    with tempfile.TemporaryDirectory() as scratch:
        incoming = Path(scratch, "incoming")
        record = Path(scratch, "log.csv")

        def night(name: str) -> tuple[float, float]:
            incoming.mkdir()
            for k, source in enumerate(map(Path, sources)):
                # Bytes after the picture's end make it another photo, which decodes the same.
                data = source.read_bytes() + f"{name} {k}".encode()
                (incoming / f"IMG_{k:04}{source.suffix}").write_bytes(data)
            taken = timed(SLRQ, "diagnose", model, incoming, "--append", "--out", record)
            shutil.rmtree(incoming)
            return taken

        night("first")
        pattern = next(row for row in slrq.read_results(record) if row.label)
        for size in sorted(map(int, sizes.split(","))):
            grow(record, pattern, size)
            table.append([f"{size:,}", *min(night(f"{size} {k}") for k in range(nights))])
    click.echo(text_table(table))


if __name__ == "__main__":
    main()
