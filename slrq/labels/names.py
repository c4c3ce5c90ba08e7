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


def parts_of(name: str) -> frozenset[str]:
    """What a class's name is made of. Names with the same parts are one class."""
    return frozenset(tidy(part).casefold() for part in name.split("+"))


def symptoms_of(name: str) -> frozenset[str]:
    """The parts that do not say `healthy`. This is the one definition of health.

    `Apple_healthy` and `Pear_healthy` both have no symptom, and yet they are two classes.
    """
    return frozenset(part for part in parts_of(name) if not _says_healthy(part))


def is_healthy(name: str) -> bool:
    return not symptoms_of(name)


def is_compound(classes: Sequence[str]) -> bool:
    return any(len(parts_of(name)) > 1 for name in classes)


def part_names(classes: Sequence[str]) -> list[str]:
    """Every part of the classes' names, as first spelled, in order."""
    spelling: dict[str, str] = {}
    for name in classes:
        for part in name.split("+"):
            spelling.setdefault(part.casefold(), part)
    return [spelling[key] for key in sorted(spelling)]


def symptom_names(classes: Sequence[str]) -> list[str]:
    return [part for part in part_names(classes) if not is_healthy(part)]


def class_parts(classes: Sequence[str], parts: Sequence[str]) -> np.ndarray:
    """Which of the parts, such as symptoms, each class has: (classes, parts)."""
    table = [[part.casefold() in parts_of(name) for part in parts] for name in classes]
    return np.array(table, bool)


def class_names(labels: dict[str, str], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each label to its class's name; `labels` maps it to where it was written.

    A class is spelled as in `known`, or else as it first appears. Spaces, commas and semicolons
    separate symptoms only where every part is also a whole label.
    """
    whole = {tidy(label).casefold() for label in labels}
    whole |= {name.casefold() for name in part_names(known)}
    spelling = {parts_of(name): name for name in known}
    names = {}
    for label, source in labels.items():
        parts = [word for part in label.split("+") for word in _split(tidy(part), whole) if word]
        name = "+".join({part.casefold(): part for part in parts}.values())
        if "|" in name:
            raise SlrqError(f"{source}: the label {label!r} has a |, which results use for lists")
        if not name or len(name) > MAX_LABEL_LENGTH or re.search("[\0-\x1f\udc80-\udcff]", name):
            raise SlrqError(f"{source}: {label[:MAX_LABEL_LENGTH]!r} cannot be a class's name")
        if symptoms_of(name) and any(map(is_healthy, parts)):
            raise SlrqError(f"{source}: the label {label!r} is both healthy and diseased")
        names[label] = spelling.setdefault(parts_of(name), name)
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


def _says_healthy(part: str) -> bool:
    words = set(re.split(r"[\W_]+", part))
    return HEALTHY in words and not {"not", "non"} & words


def _split(part: str, whole: set[str]) -> list[str]:
    for separator in (r"\s*[,;]\s*", r"[\s,;]+"):
        words = re.split(separator, part)
        if len(words) > 1 and all(word.casefold() in whole for word in words):
            return words
    return [part]


def _one_slip_apart(a: str, b: str) -> bool:
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return a == b or (shared >= 3 and max(len(a), len(b)) - shared <= 1)
