"""Choosing the photos that are most worth labelling next."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from slrq.diagnosis import Diagnosis
from slrq.errors import SlrqError
from slrq.messages import count, listed, log, progress
from slrq.model import Asked, Model
from slrq.photos.walk import PathName, find_photos
from slrq.spreadsheet import path_from, write_csv

SHORTLIST = 3000


def suggest(model: Model, paths: Sequence[PathName], number: int) -> list[Diagnosis]:
    """The most useful first. Unfamiliar photos are left out, since most of them are junk."""
    listing = find_photos(paths)
    listing.report()
    left_out = Counter[str]()

    def usable() -> Iterator[Diagnosis]:
        stream = model.stream(listing.photos, Asked(embedding=True))
        for found in progress(stream, len(listing.photos), "Diagnosing"):
            if found.probabilities:
                yield found
            else:
                left_out[found.review or found.status] += 1

    def worth_of(found: Diagnosis) -> float:
        return float(worth(np.array(list(found.probabilities.values())), model.calibration.mix))

    shortlist = heapq.nlargest(SHORTLIST, usable(), key=worth_of)
    for reason, photos in left_out.items():
        log.info("Left out %s", count(photos, f"{reason.replace('_', ' ')} photo"))
    if not shortlist:
        raise SlrqError(f"{listed(list(map(str, paths)))}: no familiar photos to choose from")
    embeddings = np.array([found.embedding for found in shortlist])
    return [
        shortlist[k] for k in covering(embeddings, np.array(list(map(worth_of, shortlist))), number)
    ]


def worth(chances: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """High where the top two classes are close, and where those classes are common in the field."""
    ranked = np.sort(chances, axis=-1)
    return (1 - ranked[..., -1] + ranked[..., -2]) * (chances @ mix)


def covering(embeddings: np.ndarray, worths: np.ndarray, number: int) -> list[int]:
    """Greedily, the photos that resemble the most worth that earlier choices do not."""
    z = ((embeddings - embeddings.mean(axis=0)) / (embeddings.std(axis=0) + 1e-9)).astype(
        np.float32
    )
    lengths = (z * z).sum(axis=1)
    distances = (lengths[:, None] + lengths - 2 * z @ z.T).clip(0)
    alike = np.exp(-2 * distances / (np.median(distances) + 1e-9))
    covered, chosen = np.zeros(len(z), np.float32), list[int]()
    # A photo's gain only falls as others are chosen, so a stale gain is an upper bound.
    bounds = [(-np.inf, k) for k in range(len(z))]
    while bounds and len(chosen) < number:
        _, k = heapq.heappop(bounds)
        gain = float(np.maximum(alike[k] - covered, 0) @ worths)
        if bounds and -gain > bounds[0][0]:
            heapq.heappush(bounds, (-gain, k))
        else:
            chosen.append(k)
            covered = np.maximum(covered, alike[k])
    return chosen


def write_table(out: Path, chosen: Sequence[Diagnosis]) -> None:
    """`label` is left blank, so that a guess is never trained on as if a person had made it."""
    rows = ([path_from(out, found.path), "", "|".join(found.candidates)] for found in chosen)
    write_csv(out, [["path", "label", "candidates"], *rows])
