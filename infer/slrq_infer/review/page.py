"""Gathering rows for the review page, and writing it."""

import hashlib
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.messages import count, join_names, log, progress
from slrq.model import Model
from slrq.pages import write_page
from slrq.photos.capture import capture
from slrq.results.diagnosis import Diagnosis
from slrq.results.read import read_results
from slrq.storage.files import check_writable
from slrq.storage.spreadsheet import FORMULA
from slrq_infer.review.cards import FLAGS, Card, card_for, outcomes, shown_path
from slrq_infer.review.evidence import choose_pictured, picture


class ReviewPage:
    """A page that is still to be written. One that may not be is refused at once."""

    def __init__(self, out: Path, model: Model, overwrite: bool = False) -> None:
        if out.suffix.lower() not in (".html", ".htm"):
            raise SlrqError(f"{out}: a page's name must end in .html")
        self._out = out
        self._model = model
        self._cards: list[Card] = []
        # Browsers give all local pages one store, and two surveys may both have a `plot1/1.jpg`.
        place = os.fsencode(os.getcwd())
        self._survey = hashlib.sha256(place + model.fingerprint.encode()).hexdigest()[:12]
        self._overwrite = overwrite
        self._earlier_photos = set() if overwrite else _photos_on(out, self._survey)
        check_writable(out, overwrite or bool(self._earlier_photos))

    def add(self, row: Diagnosis) -> None:
        self._cards.append(card_for(row, self._model.classes))

    def add_results(self, results: Path) -> None:
        fingerprint = self._model.fingerprint
        for row in read_results(results):
            if row.model != fingerprint:
                raise SlrqError(
                    f"{results}: these are results of model {row.model}, not {fingerprint}"
                )
            try:
                self.add(row)
            except (ValueError, LookupError) as error:
                raise SlrqError(
                    f"{results}: the candidates or probabilities of {row.path} have been changed"
                ) from error
        if not self._cards:
            raise SlrqError(f"{results}: holds no results")

    def write(self, gps: bool = False) -> None:
        """A page of this survey's is replaced if the new one still lists most of its photos."""
        kept = self._earlier_photos & {shown_path(card.path) for card in self._cards}
        check_writable(self._out, self._overwrite or len(kept) > 0.9 * len(self._earlier_photos))
        pictured = self._add_pictures()
        for card in self._cards:
            if gps and card.flag != "unreadable":
                card.place = _place(card.path)
            card.path = shown_path(card.path)
        data = {
            "classes": self._model.classes,
            "outcomes": outcomes(self._model.classes),
            "rows": msgspec.to_builtins(sorted(self._cards, key=_position)),
            "survey": self._survey,
            "formula": FORMULA.pattern,
        }
        template = Path(__file__).with_name("review.html")
        write_page(self._out, template, data=data, model=self._model, pictured=pictured)
        log.info("The review page is %s", self._out)

    def _add_pictures(self) -> int:
        chosen = choose_pictured(self._cards)
        pictures = map_in_order(partial(picture, self._model), chosen)
        for card, made in zip(chosen, progress(pictures, len(chosen), "Picturing"), strict=True):
            card.picture = made
        if lost := [card.path for card in chosen if not card.picture]:
            log.warning(
                "No picture for %s, which cannot be read from this working folder: %s",
                count(len(lost), "photo"),
                join_names(lost),
            )
        return len(chosen) - len(lost)


def _photos_on(page: Path, survey: str) -> set[str]:
    """The photos that an earlier page lists, if it is this survey's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if page.is_file():
            data = json.loads(page.read_bytes().split(b'"application/json">')[1].split(b"</")[0])
            if data["survey"] == survey:
                # The first release's pages have a list for each row.
                return {row["path"] if isinstance(row, dict) else row[0] for row in data["rows"]}
    return set()


def _position(card: Card) -> tuple[bool, bool, int, int]:
    return not card.flag, not card.picture, FLAGS.index(card.flag), card.percent


def _place(photo: str) -> str:
    where = capture(photo)
    return "" if where.latitude is None else f"{where.latitude}, {where.longitude}"
