"""Results rows, and their CSV and JSON Lines files."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from msgspec import Struct

from slrq.diagnosis import Diagnosis
from slrq.model import Asked, Model
from slrq.photos.capture import Capture, capture
from slrq.spreadsheet import ENCODING, write_rows

FIRST_COLUMNS = ("path", "status", "label", "confidence", "candidates", "review", "note", "model")

Record = dict[str, Any]

DECIMALS = 4


class Layout(Struct, frozen=True):
    """All that decides a photo's row, besides the photo. Rows of two layouts are never mixed."""

    model: str
    classes: list[str]
    symptoms: list[str]
    embedding_size: int
    asked: Asked
    exif: bool

    @classmethod
    def of(cls, model: Model, asked: Asked, exif: bool = False) -> "Layout":
        size = len(model.familiarity.mean) if asked.embedding else 0
        return cls(model.fingerprint, model.classes, model.symptoms, size, asked, exif)


def record(diagnosis: Diagnosis, layout: Layout) -> Record:
    """The exact result, as the journal keeps it."""
    row = {name: getattr(diagnosis, name) for name in FIRST_COLUMNS}
    row["probabilities"] = diagnosis.probabilities
    if layout.symptoms:
        row["symptoms"] = diagnosis.symptoms
    if layout.exif:
        row |= (capture(diagnosis.path) if diagnosis.status == "ok" else Capture())._asdict()
    if layout.asked.evidence:
        row["evidence"] = _listed(diagnosis.evidence, 2)
    if layout.asked.embedding:
        row["embedding"] = _listed(diagnosis.embedding, 6)
    return row


def write_file(path: Path, jsonl: bool, layout: Layout, records: Iterable[Record]) -> None:
    with path.open("w", encoding="ascii" if jsonl else ENCODING, newline="") as stream:
        if jsonl:
            stream.writelines(json.dumps(_rounded(row)) + "\n" for row in records)
        else:
            write_csv(stream, layout, records)


def write_csv(stream: IO[str], layout: Layout, records: Iterable[Record]) -> None:
    write_rows(stream, _table(layout, map(_rounded, records)))


def _table(layout: Layout, records: Iterable[Record]) -> Iterator[list[object]]:
    exif = Capture._fields if layout.exif else ()
    yield [
        *FIRST_COLUMNS,
        *(f"p_{name}" for name in layout.classes),
        *(f"has_{name}" for name in layout.symptoms),
        *exif,
        *["evidence"] * layout.asked.evidence,
        *(f"embedding_{k}" for k in range(layout.embedding_size)),
    ]
    for row in records:
        yield [
            *("|".join(row[k]) if k == "candidates" else row[k] for k in FIRST_COLUMNS),
            *map(row["probabilities"].get, layout.classes),
            *(row["symptoms"].get(name) for name in layout.symptoms),
            *(row[name] for name in exif),
            *([row["evidence"] and json.dumps(row["evidence"])] if layout.asked.evidence else ()),
            *(row.get("embedding") or [None] * layout.embedding_size),
        ]


def _rounded(row: Record) -> Record:
    rounded = {
        key: {name: round(chance, DECIMALS) for name, chance in row[key].items()}
        for key in ("probabilities", "symptoms")
        if key in row
    }
    return row | rounded | {"confidence": row["confidence"] and round(row["confidence"], DECIMALS)}


def _listed(values: np.ndarray | None, decimals: int) -> list[Any] | None:
    return None if values is None else values.astype(float).round(decimals).tolist()
