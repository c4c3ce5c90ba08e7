"""Gathering rows for the review page, and writing it."""

from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import count, join_names, log
from slrq.model import Model
from slrq.pages import check_page_name
from slrq.photos.capture import capture
from slrq.results.diagnosis import Diagnosis
from slrq.results.read import read_results
from slrq.storage.files import check_writable
from slrq_infer.review.cards import Card, card_for, shown_path
from slrq_infer.review.earlier import read_earlier, survey_of
from slrq_infer.review.evidence import Evidence
from slrq_infer.review.pictures import FOLDER, make_pictures
from slrq_infer.review.render import CHOSEN_LABELS, render

_SHARE_THAT_MAY_GO = 0.1


class ReviewPage:
    """A page that is still to be written. One that may not be is refused at once."""

    def __init__(self, out: Path, model: Model, overwrite: bool = False) -> None:
        check_page_name(out)
        self.evidence = Evidence(model)
        self._out = out
        self._model = model
        self._cards: list[Card] = []
        self._overwrite = overwrite
        self._earlier = read_earlier(out)
        check_writable(out, overwrite or bool(self._earlier and self._earlier.is_of(model)))

    def add(self, row: Diagnosis) -> None:
        self._cards.append(card_for(row, self._model.classes))
        self.evidence.keep(row)

    def add_results(self, results: Path, rows: list[Diagnosis] | None = None) -> None:
        """All of the file's rows, or these of them."""
        fingerprint = self._model.fingerprint
        for row in rows or read_results(results):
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

    def write(self, gps: bool = False, threads: int | None = None) -> None:
        """This model's page is replaced if the new one still shows most of its photos."""
        earlier = self._earlier
        covered = bool(earlier and earlier.is_covered_by(self._cards, self._model))
        check_writable(self._out, self._overwrite or covered)
        cards = sorted(self._cards, key=Card.position)
        found = self._add_pictures([card for card in cards if card.flag != "unreadable"], threads)
        self.evidence.add_outlines(self._out, cards, threads)
        if gps:
            for card in found:
                card.place = _place(card.path)
        for card in cards:
            card.path = shown_path(card.path)
        surveys = dict.fromkeys([survey_of(self._model), *(earlier.surveys if earlier else [])])
        render(self._out, "review", self._model, cards, store=CHOSEN_LABELS, surveys=list(surveys))
        log.info("The review page is %s; keep the folder %s beside it", self._out, FOLDER)

    def _add_pictures(self, cards: list[Card], threads: int | None) -> list[Card]:
        """Gives back the cards whose photos are still at their paths."""
        photos = [(card.path, card.id) for card in cards]
        found: list[Card] = []
        lost: list[Card] = []
        pictures = make_pictures(self._out, photos, threads=threads)
        for card, pictured in zip(cards, pictures, strict=True):
            card.show(pictured)
            (found if pictured.found else lost).append(card)
        if lost:
            self._account_for(lost, len(cards))
        return found

    def _account_for(self, lost: list[Card], photos: int) -> None:
        cause = (
            f"{len(lost):,} of {count(photos, 'photo')} cannot be found from this working folder, "
            f"or changed since the diagnosis: {join_names([card.path for card in lost])}"
        )
        spoils_a_page = self._out.exists() and not self._overwrite
        if len(lost) == photos or (spoils_a_page and len(lost) > _SHARE_THAT_MAY_GO * photos):
            raise SlrqError(
                f"{self._out}: not written, since {cause}. Run this where the diagnosis ran, "
                "or diagnose the photos where they are now"
            )
        unseen = sum(not card.picture for card in lost)
        log.warning("%s. The page has no picture for %s", cause, count(unseen, "photo"))


def _place(photo: str) -> str:
    where = capture(photo)
    return "" if where.latitude is None else f"{where.latitude}, {where.longitude}"
