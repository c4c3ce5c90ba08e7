"""What a review page that is about to be replaced had on it."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from slrq.model import Model
from slrq_infer.review.cards import Card, shown_path

_SHARE_KEPT = 0.9


class EarlierPage(NamedTuple):
    model: str  # empty for a page of the first release
    surveys: list[str]  # its own first, and then those of the pages that it replaced
    photos: list[tuple[str, str]]  # path and content id

    def is_of(self, model: Model) -> bool:
        return self.model == model.fingerprint or self.surveys[0] == survey_of(model)

    def is_covered_by(self, cards: Sequence[Card], model: Model) -> bool:
        """Whether most of its photos are among the cards, by content or at the same place."""
        photo_ids = {card.id for card in cards if card.id}
        paths = {os.path.normpath(shown_path(card.path)) for card in cards}
        same_folder = self.surveys[0] == survey_of(model)
        kept = sum(
            photo_id in photo_ids or (same_folder and os.path.normpath(path) in paths)
            for path, photo_id in self.photos
        )
        return kept > _SHARE_KEPT * len(self.photos)


def survey_of(model: Model) -> str:
    """Names a model and a working folder. The first release kept labels under it, by path."""
    return hashlib.sha256(os.fsencode(os.getcwd()) + model.fingerprint.encode()).hexdigest()[:12]


def read_earlier(page: Path) -> EarlierPage | None:
    """None unless the file is a review page."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if page.is_file():
            data = json.loads(page.read_bytes().split(b'"application/json">')[1].split(b"</")[0])
            if "survey" in data:  # the first release, which has a list for each row
                return EarlierPage("", [data["survey"]], [(row[0], "") for row in data["rows"]])
            photos = [(row["path"], row.get("id", "")) for row in data["rows"]]
            return EarlierPage(data["model"], data["surveys"], photos)
    return None
