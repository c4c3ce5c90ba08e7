"""What makes two rows, or a row and a file, the same in a lasting record."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator

from slrq.messages import legible
from slrq.photos.identity import content_id
from slrq.results.diagnosis import Diagnosis


def file_key(path: str, stamp: str, photo_id: str = "") -> str:
    """For a file that its content does not identify: one empty file is much like another."""
    return f"{os.path.basename(path)}/{stamp}/{photo_id}"


def row_key(row: Diagnosis, copy: int = 1) -> str:
    """Equal for a photo's rows from one model under the same tags, wherever the photo lay."""
    if row.status != "ok":
        photo: object = [legible(row.path), row.photo_id]
    elif row.photo_id:
        photo = row.photo_id
    else:
        photo = [legible(row.path), row.candidates, sorted(row.to_dict()["probabilities"].items())]
    described = json.dumps([photo, row.model, sorted(row.tags.items())])
    return f"{content_id(described.encode())} {copy}"


def with_row_keys(rows: Iterable[Diagnosis]) -> Iterator[tuple[Diagnosis, str]]:
    """One file's rows never repeat each other: a plain run has one for each copy of a photo."""
    copies = Counter[str]()
    for row in rows:
        first = row_key(row)
        copies[first] += 1
        yield row, row_key(row, copies[first])


def photo_keys(row: Diagnosis) -> list[str]:
    """A photo that has been diagnosed is known by its content from then on."""
    return [row.photo_id] if row.status == "ok" and row.photo_id else []
