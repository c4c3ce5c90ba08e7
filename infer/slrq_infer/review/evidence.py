"""Outlines of where a model found the evidence for a disease."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
from PIL import Image

from slrq.cores import map_in_order
from slrq.labels.names import is_healthy
from slrq.messages import progress
from slrq.model import Model
from slrq.photos.source import Photo
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions
from slrq_infer.review.cards import Card
from slrq_infer.review.pictures import is_stored, store, stored_address

MOST_DIAGNOSED_AGAIN = 500

_GRID = 64
_LINE = 'd="{path}" stroke="{colour}" stroke-width="{width}" vector-effect="non-scaling-stroke"'


class Evidence:
    """Takes each map from the run or the results that had it, to spare running the network."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._diseased = [not is_healthy(name) for name in model.classes]
        self._maps: dict[str, np.ndarray] = {}  # by path

    def watched_model(self) -> Model:
        """The same model, except that the evidence of each photo that it streams is kept here."""
        parts = {part.name: getattr(self._model, part.name) for part in fields(self._model)}
        return _WatchedModel(**parts, watcher=self)

    def keep(self, row: Diagnosis) -> None:
        grid = row.evidence
        if grid is not None and grid.ndim == 2 and grid.size:
            self._maps.setdefault(row.path, grid.astype(np.float16))

    def add_outlines(self, page: Path, cards: Sequence[Card], threads: int | None) -> None:
        """Where no map was kept, only the first cards are worth another run of the network."""
        diseased = [
            card
            for card in cards
            if card.picture and card.candidates and self._diseased[card.candidates[0][0]]
        ]

        def outline(place: int) -> str:
            return self._outline(page, diseased[place], place < MOST_DIAGNOSED_AGAIN)

        addresses = map_in_order(outline, range(len(diseased)), threads)
        addresses = progress(addresses, len(diseased), "Outlining")
        for card, address in zip(diseased, addresses, strict=True):
            card.outline = address

    def _outline(self, page: Path, card: Card, may_diagnose: bool) -> str:
        address = stored_address(card.id, f"-{self._model.fingerprint}.svg")
        if is_stored(page, address):
            return address
        grid = self._maps.get(card.path)
        if grid is None and may_diagnose:
            row = self._model.diagnose_one(card.path, DiagnosisOptions(evidence=True))
            grid = row.evidence if row.photo_id == card.id else None
        if grid is None:
            return ""
        store(page, address, _drawing(grid).encode())
        return address


@dataclass(frozen=True, repr=False, eq=False)
class _WatchedModel(Model):
    watcher: Evidence

    def stream(
        self, photos: Iterable[Photo], options: DiagnosisOptions, threads: int | None = None
    ) -> Iterator[Diagnosis]:
        for row in super().stream(photos, replace(options, evidence=True), threads):
            self.watcher.keep(row)
            yield row if options.evidence else replace(row, evidence=None)


def contour(level: np.ndarray) -> np.ndarray:
    """Where a grid crosses zero, by marching squares: (segments, 2 ends, x and y)."""
    rows, columns = np.indices(level.shape)
    points = np.dstack([columns, rows, level])
    corners = np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], axis=2)
    following = np.roll(corners, -1, axis=2)
    crossed = (corners[..., 2] > 0) != (following[..., 2] > 0)
    start, end = corners[crossed], following[crossed]
    share = start[:, 2:] / (start[:, 2:] - end[:, 2:])
    return (start + share * (end - start))[:, :2].reshape(-1, 2, 2)


def _drawing(evidence: np.ndarray) -> str:
    """A white line with dark edges, halfway from the typical evidence to its peak."""
    coarse = Image.fromarray(evidence.astype(np.float32))
    smooth = np.asarray(coarse.resize((_GRID, _GRID), Image.Resampling.BICUBIC))
    segments = contour(smooth - (np.median(smooth) + smooth.max()) / 2)
    ends = np.round(100 * (segments + 0.5)).astype(int).reshape(-1, 4).tolist()
    path = "".join("M{} {} {} {}".format(*segment) for segment in ends)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {100 * _GRID} {100 * _GRID}" '
        'preserveAspectRatio="none" fill="none" stroke-linecap="round">'
        f"<path {_LINE.format(path=path, colour='#0009', width=4)}/>"
        f"<path {_LINE.format(path=path, colour='#fff', width=2)}/></svg>"
    )
