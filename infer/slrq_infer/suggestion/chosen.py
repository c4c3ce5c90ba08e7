"""Choosing the photos that are most worth labelling next.

Most are close calls, which move the boundaries between the known classes. A new disease may be no
close call, so a few are photos that lie far from every class, and a few are unfamiliar ones.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from slrq.cores import map_in_order
from slrq.labels.by_content import PHOTO_ID
from slrq.messages import log, progress
from slrq.model import Model
from slrq.photos.picture import BadPhoto
from slrq.photos.walk import PathName
from slrq.results.options import DiagnosisOptions
from slrq.storage.spreadsheet import path_from
from slrq_infer.suggestion.pool import Worksheet, gather_pool, nothing_to_label, report_left_out

_FAR_SHARE = 0.05
_UNFAMILIAR_SHARE = 0.05
_SHORTLISTED_A_CHOICE = 3
_LONGEST_SHORTLIST = 3000  # choosing among them takes memory by their square


class Candidate(NamedTuple):
    photo_id: str
    embedding: np.ndarray
    classes: tuple[str, ...]  # those that the model cannot rule out
    familiar: bool
    doubt: float
    distance: float  # from the known classes; from all training photos, if it is unfamiliar


class Shortlist:
    """Keeps the highest scoring candidates only, so that memory does not grow with the field."""

    def __init__(self, most_chosen: int) -> None:
        self._length = _shortlist_length(most_chosen)
        self._heap: list[tuple[float, Candidate]] = []

    def add(self, score: float, candidate: Candidate) -> None:
        heapq.heappush(self._heap, (score, candidate))
        if len(self._heap) > self._length:
            heapq.heappop(self._heap)

    def choose(self, number: int, taken: Sequence[Candidate] = ()) -> list[Candidate]:
        """Varied ones from among the best, leaving out those already `taken`."""
        taken_ids = {each.photo_id for each in taken}
        ranked = [each for _, each in sorted(self._heap, reverse=True)]
        best = [each for each in ranked if each.photo_id not in taken_ids]
        best = best[: _shortlist_length(number)]
        if not best:
            return []
        embeddings = np.array([each.embedding for each in best])
        doubts = np.array([each.doubt for each in best])
        return [best[k] for k in facility_location(embeddings, doubts, number)]


def suggest(model: Model, paths: Sequence[PathName], number: int, table: Path) -> Worksheet:
    """Photos whose labels the model has not seen, in rows for a table at `table`.

    `label` is left blank, so that a guess is never trained on as if a person had made it.
    """
    photos = gather_pool(model, paths).photos
    chosen = choose(_candidates(model, photos), number)
    if not chosen:
        raise nothing_to_label(paths, "none of the photos could be read")
    unfamiliar = sum(not each.familiar for each in chosen)
    if unfamiliar:
        log.info("Unfamiliar photos among them, which may be junk or a new disease: %s", unfamiliar)
    rows = [
        [path_from(table, photos[each.photo_id]), "", "|".join(each.classes), each.photo_id]
        for each in chosen
    ]
    header = ["path", "label", "candidates", PHOTO_ID]
    return Worksheet([photos[each.photo_id] for each in chosen], [header, *rows], blind=False)


def choose(candidates: Iterator[Candidate], number: int) -> list[Candidate]:
    """The three kinds are spread evenly, so that a person may stop anywhere in the list."""
    close_calls = Shortlist(number)
    far = Shortlist(number)
    unfamiliar = Shortlist(number)
    for each in candidates:
        if each.familiar:
            close_calls.add(each.doubt, each)
            far.add(each.distance, each)
        else:
            unfamiliar.add(-each.distance, each)  # the farthest are no leaves at all

    strange = unfamiliar.choose(round(_UNFAMILIAR_SHARE * number))
    odd = far.choose(round(_FAR_SHARE * number))
    close = close_calls.choose(number - len(strange) - len(odd), taken=odd)
    strange += unfamiliar.choose(number - len(strange) - len(odd) - len(close), taken=strange)
    spread = [
        ((k + 0.5) / len(kind), each)
        for kind in (close, odd, strange)
        for k, each in enumerate(kind)
    ]
    return [each for _, each in sorted(spread)]


def doubt(probabilities: np.ndarray) -> np.ndarray:
    """1 less the margin between the two likeliest classes."""
    ranked = np.sort(probabilities, axis=-1)
    return 1 - (ranked[..., -1] - ranked[..., -2])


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


def _candidates(model: Model, photos: dict[str, str]) -> Iterator[Candidate]:
    unreadable = 0
    with threadpool_limits(1, "blas"):  # each core has a photo of its own
        looked_at = map_in_order(partial(_candidate, model, photos), photos)
        for candidate in progress(looked_at, len(photos), "Diagnosing"):
            if candidate is None:
                unreadable += 1
            else:
                yield candidate
    report_left_out(unreadable, "that could not be read")


def _candidate(model: Model, photos: dict[str, str], photo_id: str) -> Candidate | None:
    try:
        features = model.embed(photos[photo_id])
    except BadPhoto:
        return None
    prediction = model.predict(features)
    if prediction.familiar and model.novelty:
        label = prediction.probabilities.argmax(axis=-1)
        distance = model.novelty.excess(features.embedding, label)
    else:
        distance = model.familiarity.gaussian.distance(features.stage_statistics)
    return Candidate(
        photo_id,
        features.embedding,
        model.decide(prediction, DiagnosisOptions()).candidates,
        prediction.familiar,
        float(doubt(prediction.probabilities)) if prediction.familiar else 1.0,
        float(distance),
    )


def _shortlist_length(chosen: int) -> int:
    return max(chosen, min(_SHORTLISTED_A_CHOICE * chosen, _LONGEST_SHORTLIST))
