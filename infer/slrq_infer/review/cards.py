"""The little that the review page keeps of a results row."""

import os

from msgspec import Struct

from slrq.messages import legible
from slrq.results.columns import DECIMALS
from slrq.results.diagnosis import Diagnosis

FLAGS = ("uncertain", "unfamiliar", "unreadable", "")  # in the order that the page lists them

_MOST_CANDIDATES = 5
_NO_DIAGNOSIS = ("unfamiliar", "unreadable")


class Card(Struct, omit_defaults=True):
    """The page's script gets these fields by name."""

    path: str
    outcome: int  # among `outcomes`
    flag: str = ""
    candidates: list[tuple[int, int]] = []  # class and percentage, the diagnosis first
    more: int = 0  # candidates that are not shown
    note: str = ""
    picture: list[str] = []  # the thumbnail, and perhaps an outline of the evidence
    place: str = ""

    @property
    def percent(self) -> int:
        return self.candidates[0][1] if self.candidates else 0


def outcomes(classes: list[str]) -> list[str]:
    """An unfamiliar or unreadable photo is counted as that, never under a disease."""
    return [*classes, *(f"({flag})" for flag in _NO_DIAGNOSIS)]


def card_for(row: Diagnosis, classes: list[str]) -> Card:
    flag = row.review if row.status == "ok" else "unreadable"
    if flag in _NO_DIAGNOSIS:
        return Card(row.path, len(classes) + _NO_DIAGNOSIS.index(flag), flag, note=row.note)
    shown = [
        # Rounded first as a results file is, so that a page made from one is the same page.
        (classes.index(name), round(100 * round(row.probabilities[name], DECIMALS)))
        for name in row.candidates[:_MOST_CANDIDATES]
    ]
    return Card(row.path, shown[0][0], flag, shown, len(row.candidates) - len(shown), row.note)


def shown_path(path: str) -> str:
    return legible(path).replace(os.sep, "/")
