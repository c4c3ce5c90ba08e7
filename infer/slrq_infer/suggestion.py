"""Choosing the photos that are most worth labelling next."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from slrq.errors import SlrqError
from slrq.messages import count, join_names, log, progress
from slrq.model import Model
from slrq.photos.walk import PathName, find_photos
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions
from slrq.storage.spreadsheet import path_from, write_csv

SHORTLIST = 3000


def suggest(model: Model, paths: Sequence[PathName], number: int) -> list[Diagnosis]:
    """The most useful first. Unfamiliar photos are left out, since most of them are junk."""
    listing = find_photos(paths)
    listing.report()
    left_out = Counter[str]()

    def usable() -> Iterator[Diagnosis]:
        stream = model.stream(listing.photos, DiagnosisOptions(embedding=True))
        for found in progress(stream, len(listing.photos), "Diagnosing"):
            if found.probabilities:
                yield found
            else:
                left_out[found.outcome] += 1

    def score(found: Diagnosis) -> float:
        probabilities = np.array(list(found.probabilities.values()))
        return float(acquisition_score(probabilities, model.calibration.class_prior))

    shortlist = heapq.nlargest(SHORTLIST, usable(), key=score)
    for reason, photos in left_out.items():
        log.info("Left out %s", count(photos, f"{reason.replace('_', ' ')} photo"))
    if not shortlist:
        raise SlrqError(f"{join_names(list(map(str, paths)))}: no familiar photos to choose from")
    embeddings = np.array([found.embedding for found in shortlist])
    scores = np.array([score(found) for found in shortlist])
    return [shortlist[k] for k in facility_location(embeddings, scores, number)]


def acquisition_score(probabilities: np.ndarray, class_prior: np.ndarray) -> np.ndarray:
    """High where the top two classes are close, and where those classes are common in the field."""
    ranked = np.sort(probabilities, axis=-1)
    margin = ranked[..., -1] - ranked[..., -2]
    return (1 - margin) * (probabilities @ class_prior)


def facility_location(embeddings: np.ndarray, scores: np.ndarray, number: int) -> list[int]:
    """Greedily, the photos that resemble the most high-scoring ones that earlier choices do not."""
    z = (embeddings - embeddings.mean(axis=0)) / (embeddings.std(axis=0) + 1e-9)
    z = z.astype(np.float32)
    lengths = (z * z).sum(axis=1)
    distances = (lengths[:, None] + lengths - 2 * z @ z.T).clip(0)
    alike = np.exp(-2 * distances / (np.median(distances) + 1e-9))
    covered = np.zeros(len(z), np.float32)
    chosen: list[int] = []
    # A photo's gain only falls as others are chosen, so a stale gain is an upper bound.
    bounds = [(-np.inf, k) for k in range(len(z))]
    while bounds and len(chosen) < number:
        _, k = heapq.heappop(bounds)
        gain = float(np.maximum(alike[k] - covered, 0) @ scores)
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
