"""The little that the page keeps of a photo."""

import os

from msgspec import Struct

from slrq.messages import legible
from slrq.results.columns import DECIMALS
from slrq.results.diagnosis import Diagnosis
from slrq_infer.review.pictures import Pictured

_FLAGS = ("uncertain", "unfamiliar", "unreadable", "")  # in the order that the page lists them
_MOST_CANDIDATES = 5


class Card(Struct, omit_defaults=True):
    """The page's script gets these fields by name."""

    path: str = ""
    id: str = ""
    flag: str = ""
    candidates: list[tuple[int, int]] = []  # class and percentage, the diagnosis first
    more: int = 0  # candidates that are not shown
    note: str = ""
    place: str = ""
    picture: str = ""
    zoomed: str = ""
    pixels: int = 0
    outline: str = ""

    def show(self, pictured: Pictured) -> None:
        self.id = pictured.photo_id
        self.picture = pictured.address
        self.zoomed = pictured.zoomed
        self.pixels = pictured.pixels

    def position(self) -> tuple[int, int]:
        """Those to review come first, and the least sure first among the rest."""
        return _FLAGS.index(self.flag), self.candidates[0][1] if self.candidates else 0


def card_for(row: Diagnosis, classes: list[str]) -> Card:
    flag = row.review if row.status == "ok" else "unreadable"
    if flag in ("unfamiliar", "unreadable"):
        return Card(row.path, row.photo_id, flag, note=row.note)
    if not row.candidates:
        raise LookupError("a diagnosis has at least one candidate")
    shown = [
        # Rounded first as a results file is, so that a page made from one is the same page.
        (classes.index(name), round(100 * round(row.probabilities[name], DECIMALS)))
        for name in row.candidates[:_MOST_CANDIDATES]
    ]
    return Card(row.path, row.photo_id, flag, shown, len(row.candidates) - len(shown), row.note)


def shown_path(path: str) -> str:
    return legible(path).replace(os.sep, "/")
