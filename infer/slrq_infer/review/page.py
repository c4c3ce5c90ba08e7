"""Choosing what the review page shows, and in what order."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.files import check_writable
from slrq.labels.names import is_healthy
from slrq.messages import count, legible, listed, log, progress
from slrq.model import Asked, Model
from slrq.pages import picture_uri, thumbnail, write_page
from slrq.photos.capture import capture
from slrq.photos.decode import BadPhoto
from slrq.spreadsheet import FORMULA
from slrq_infer.results import DECIMALS, Record

MOST_PICTURED = 500

_SIDE = 288
_MOST_CANDIDATES = 5
_ORDER = ("uncertain", "unfamiliar", "unreadable", "")


class Entry(NamedTuple):
    """The little that the page keeps of a results row."""

    path: str
    flag: str  # one of _ORDER
    candidates: list[tuple[int, int]]  # class and percentage, the diagnosis first
    more: int  # candidates that are not shown
    note: str

    @classmethod
    def of(cls, row: Record, model: Model) -> "Entry":
        if row["model"] != model.fingerprint:
            raise SlrqError(f"these are results of model {row['model']}, not {model.fingerprint}")
        chances = row["probabilities"]
        names = row["candidates"] if chances else ()
        shown = [
            (model.classes.index(n), round(100 * round(chances[n], DECIMALS)))
            for n in names[:_MOST_CANDIDATES]
        ]
        flag = row["review"] if row["status"] == "ok" else "unreadable"
        if flag not in _ORDER or (flag in ("", "uncertain") and not shown):
            raise ValueError("its review, candidates or probabilities have been changed")
        return cls(row["path"], flag, shown, len(names) - len(shown), row["note"])


def check_replaceable(
    out: Path, model: Model, overwrite: bool, photos: set[str] | None = None
) -> None:
    """A page may be made again if it is this survey's, and still lists most of its photos."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise SlrqError(f"{out}: a page's name must end in .html")
    ours = False
    if out.is_file() and not overwrite:
        with suppress(ValueError, LookupError, TypeError):
            old = json.loads(out.read_bytes().split(b'"application/json">')[1].split(b"</")[0])
            kept = sum(photos is None or row[0] in photos for row in old["rows"])
            ours = old["survey"] == _survey(model) and kept > 0.9 * len(old["rows"])
    check_writable(out, overwrite or ours)


def _survey(model: Model) -> str:
    """Browsers give all local pages one store, and two surveys may both have a `plot1/1.jpg`."""
    return hashlib.sha256(os.fsencode(os.getcwd()) + model.fingerprint.encode()).hexdigest()[:12]


def _shown(path: str) -> str:
    return legible(path).replace(os.sep, "/")


def write_review(
    out: Path, model: Model, entries: Sequence[Entry], gps: bool = False, overwrite: bool = False
) -> None:
    check_replaceable(out, model, overwrite, {_shown(entry.path) for entry in entries})
    chosen = _to_picture(entries)
    paths = [entry.path for entry in chosen]
    made = progress(map_in_order(partial(_picture, model), chosen), len(paths), "Picturing")
    pictures = {path: picture for path, picture in zip(paths, made, strict=True) if picture}
    if lost := [path for path in paths if path not in pictures]:
        log.warning(
            "No picture for %s, which cannot be read from this working folder: %s",
            *(count(len(lost), "photo"), listed(lost)),
        )

    def position(entry: Entry) -> tuple[bool, bool, int, int]:
        sureness = entry.candidates[0][1] if entry.candidates else 0
        return not entry.flag, entry.path not in pictures, _ORDER.index(entry.flag), sureness

    rows = [
        [_shown(e.path), *e[1:], pictures.get(e.path), gps and _place(e)]
        for e in sorted(entries, key=position)
    ]
    data = {
        "classes": model.classes,
        "rows": rows,
        "survey": _survey(model),
        "formula": FORMULA.pattern,
    }
    template = Path(__file__).with_name("review.html")
    write_page(out, template, data=data, model=model, pictured=len(pictures))
    log.info("The review page is %s", out)


def _to_picture(entries: Sequence[Entry]) -> list[Entry]:
    """Mostly the photos that need review, the least sure first, and a few of every diagnosis."""
    uncertain = sorted(
        (e for e in entries if e.flag == "uncertain"), key=lambda e: e.candidates[0][1]
    )
    by_class = defaultdict(list)
    for entry in entries:
        if not entry.flag:
            by_class[entry.candidates[0][0]].append(entry)
    sure = filter(None, chain.from_iterable(zip_longest(*by_class.values())))
    unfamiliar = (entry for entry in entries if entry.flag == "unfamiliar")
    turns = zip_longest(*[iter(uncertain)] * 3, unfamiliar, sure)
    return list(islice(filter(None, chain.from_iterable(turns)), MOST_PICTURED))


def _picture(model: Model, entry: Entry) -> list[str] | None:
    """The thumbnail, and an outline of the evidence for the diagnosis."""
    try:
        small = thumbnail(entry.path, _SIDE)
    except BadPhoto:
        return None
    if entry.flag == "unfamiliar" or is_healthy(model.classes[entry.candidates[0][0]]):
        return [small]
    evidence = model.diagnose_one(entry.path, Asked(evidence=True)).evidence
    return [small] if evidence is None else [small, picture_uri(_outline(evidence), "png")]


def _outline(evidence: np.ndarray) -> Image.Image:
    """A white line with dark edges, halfway from the typical evidence to its peak."""
    smooth = np.asarray(Image.fromarray(evidence).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    level = smooth - (np.median(smooth) + smooth.max()) / 2
    pixels_away = np.abs(level) / (np.hypot(*np.gradient(level)) + 1e-12)
    return Image.fromarray(np.dstack([pixels_away < 0.9, pixels_away < 1.8]).astype(np.uint8) * 255)


def _place(entry: Entry) -> str:
    _, north, east = capture(entry.path) if entry.flag != "unreadable" else ("", None, None)
    return "" if north is None else f"{north}, {east}"
