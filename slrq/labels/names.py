"""A label is a set of symptoms. This module says which spellings mean the same set."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np

from slrq.errors import SlrqError

HEALTHY = "healthy"
MAX_LABEL_LENGTH = 200


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def symptoms_of(name: str) -> frozenset[str]:
    """The set that a class name, spelled with +, stands for. `healthy` is the empty set."""
    return _parts(name) - {HEALTHY}


def symptom_names(classes: Sequence[str]) -> list[str]:
    """Every symptom of the classes, as first spelled."""
    spelled: dict[str, str] = {}
    for name in classes:
        for part in name.split("+"):
            spelled.setdefault(part.casefold(), part)
    return [spelled[key] for key in sorted(spelled) if key != HEALTHY]


def class_symptoms(classes: Sequence[str], symptoms: Sequence[str]) -> np.ndarray:
    """Which of the symptoms each class has: (classes, symptoms)."""
    table = [[symptom.casefold() in _parts(name) for symptom in symptoms] for name in classes]
    return np.array(table, bool)


def is_compound(classes: Sequence[str]) -> bool:
    return any("+" in name for name in classes)


def is_healthy(name: str) -> bool:
    """True also for a crop's own healthy class, such as `Tomato_healthy`."""
    words = re.split(r"[\W_]+", name.casefold())
    return HEALTHY in words and not {"not", "non"} & set(words)


def class_names(labels: dict[str, str], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each label to its class's name; `labels` maps it to where it was written.

    A class is spelled as in `known`, or else as it first appears. Spaces, commas and semicolons
    separate symptoms only where every part is also a whole label.
    """
    whole = {tidy(label).casefold() for label in labels}
    whole |= {name.casefold() for name in symptom_names(known)}
    spelling = {symptoms_of(name): name for name in known}
    names = {}
    for label, source in labels.items():
        parts = [word for part in label.split("+") for word in _split(tidy(part), whole) if word]
        name = "+".join({part.casefold(): part for part in parts}.values())
        if "|" in name:
            raise SlrqError(f"{source}: the label {label!r} has a |, which results use for lists")
        if not name or len(name) > MAX_LABEL_LENGTH or re.search("[\0-\x1f\udc80-\udcff]", name):
            raise SlrqError(f"{source}: {label[:MAX_LABEL_LENGTH]!r} cannot be a class's name")
        if symptoms_of(name) and HEALTHY in map(str.casefold, parts):
            raise SlrqError(f"{source}: the label {label!r} is both healthy and diseased")
        names[label] = spelling.setdefault(symptoms_of(name), name)
    return names


def lookalikes(classes: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of symptoms that differ only by punctuation or by a slip of the keyboard."""
    names = sorted({part for name in classes for part in name.split("+")})
    letters = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    return [
        (a, b)
        for a, b in combinations(names, 2)
        if a.casefold() != b.casefold()
        and re.findall(r"\d+", a) == re.findall(r"\d+", b)
        and _one_slip_apart(letters[a], letters[b])
    ]


def _parts(name: str) -> frozenset[str]:
    return frozenset(tidy(part).casefold() for part in name.split("+"))


def _split(part: str, whole: set[str]) -> list[str]:
    for separator in (r"\s*[,;]\s*", r"[\s,;]+"):
        words = re.split(separator, part)
        if len(words) > 1 and all(word.casefold() in whole for word in words):
            return words
    return [part]


def _one_slip_apart(a: str, b: str) -> bool:
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return a == b or (shared >= 3 and max(len(a), len(b)) - shared <= 1)
