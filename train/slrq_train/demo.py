"""A made-up spray trial on synthetic leaves, for `make demo`."""

import csv
from pathlib import Path

import click
import numpy as np

from slrq.photos.identity import file_id
from slrq.storage.spreadsheet import ENCODING, path_from, write_csv
from slrq_train.synthetic import leaf, write_leaves

_SCAB_BY_DATE = {"2026-05-12": 0.2, "2026-06-03": 0.55, "2026-07-01": 0.85}
_SCAB_LEFT = {"untreated": 1.0, "sprayed": 0.25}
_BLOCKS = 3
_RUST = 0.2
_MILDEW = 0.15


def write_trial(field: Path, each: int, size: int = 384) -> None:
    """Photos by date and plot in `field`, and beside it `design.csv` and `truth.csv`."""
    rng = np.random.default_rng(2)
    truth_file = field.with_name("truth.csv")
    treatments = list(_SCAB_LEFT) * _BLOCKS
    design: list[list[object]] = [["plot", "treatment", "block"]]
    truth = [["path", "label", "photo_id"]]
    for k, treatment in enumerate(treatments):
        plot = f"plot {k + 1}"
        design.append([plot, treatment, k // len(_SCAB_LEFT) + 1])
        for date, scab in _SCAB_BY_DATE.items():
            folder = field / date / plot
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(each):
                label = _draw_label(scab * _SCAB_LEFT[treatment], rng)
                photo = folder / f"synthetic-{number:03}.jpg"
                leaf(label, rng, size).save(photo, quality=90)
                truth.append([path_from(truth_file, str(photo)), label, file_id(photo)])
    write_csv(field.with_name("design.csv"), design)
    write_csv(truth_file, truth)


def answer_audit(audit: Path, truth: Path) -> None:
    """Fill in an audit with what was drawn on each leaf, where a person would look."""
    labels = {row["photo_id"]: row["label"] for row in _rows(truth)}
    rows = [row | {"label": labels[row["photo_id"]]} for row in _rows(audit)]
    write_csv(audit, [list(rows[0]), *(list(row.values()) for row in rows)])


def _draw_label(scab: float, rng: np.random.Generator) -> str:
    if rng.random() < _MILDEW:  # drawn first, so that the spray has no effect on it
        return "mildew"
    symptoms = [name for name, share in (("rust", _RUST), ("scab", scab)) if rng.random() < share]
    return "+".join(symptoms) or "healthy"


def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding=ENCODING, newline="") as file:
        return list(csv.DictReader(file))


@click.group(help=__doc__)
def main() -> None: ...


@main.command()
@click.argument("root", type=Path)
def draw(root: Path) -> None:
    write_leaves(root / "train", each=10, seed=1)
    write_trial(root / "trial", each=15)
    click.echo(f"Drew synthetic leaves in {root}. They show how slrq works, not how well.")


@main.command()
@click.argument("audit", type=Path)
@click.argument("truth", type=Path)
def answer(audit: Path, truth: Path) -> None:
    answer_audit(audit, truth)


if __name__ == "__main__":
    main()
