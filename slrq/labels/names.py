"""A label is a set of symptoms. This module says which spellings mean the same set."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np

from slrq.errors import SlrqError
from slrq.labels.vocabulary import says_healthy, words_of

HEALTHY = "healthy"
NO_SYMPTOM = "[]"  # the label of a row of zeros or an empty list, until `class_names` names it
MAX_LABEL_LENGTH = 200

_JOINING_PLUS = re.compile(r"\+(?= ?[^+ ])")
_COMMA = r"(?:;|(?<!\d),|,(?!\d))"  # between digits, a comma is a decimal point


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def split_name(name: str) -> list[str]:
    """A name's parts, as spelled. A + joins only what stands on both sides, so `2+` is one part."""
    name = tidy(name)
    body = name.lstrip("+ ")
    parts = _JOINING_PLUS.split(body)
    parts[0] = name.removesuffix(body) + parts[0]
    return [part.strip() for part in parts]


def parts_of(name: str) -> frozenset[str]:
    """What a class's name is made of. Names with the same parts are one class."""
    return frozenset(part.casefold() for part in split_name(name))


def symptoms_of(name: str) -> frozenset[str]:
    """The parts that do not say healthy, in any words. This is the one definition of health.

    `Apple_healthy` and `Pear_healthy` both have no symptom, and yet they are two classes.
    """
    return frozenset(part for part in parts_of(name) if not says_healthy(part))


def is_healthy(name: str) -> bool:
    return not symptoms_of(name)


def is_compound(classes: Sequence[str]) -> bool:
    return any(len(parts_of(name)) > 1 for name in classes)


def part_names(classes: Sequence[str]) -> list[str]:
    """Every part of the classes' names, as first spelled, in order."""
    spelling: dict[str, str] = {}
    for name in classes:
        for part in split_name(name):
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
    separate symptoms only where every part is also a whole label. `NO_SYMPTOM` joins the one
    healthy class, whatever that is called.
    """
    whole = {tidy(label).casefold() for label in labels}
    whole |= {name.casefold() for name in part_names(known)}
    spelling = {_class_key(name): name for name in known}
    names = {}
    for label, place in labels.items():
        if label != NO_SYMPTOM:
            name = _standard_form(label, whole)
            _check_name(name, label, place)
            names[label] = spelling.setdefault(_class_key(name), name)
    if NO_SYMPTOM in labels:
        healthy = [name for name in spelling.values() if is_healthy(name)]
        plain = spelling.get(_class_key(HEALTHY), HEALTHY)
        names[NO_SYMPTOM] = healthy[0] if len(healthy) == 1 else plain
    return names


def counterparts(labels: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """Each label's class in a model that may spell it otherwise; the label itself if it has none.

    Besides what `class_names` allows, words may be joined differently, and healthy may be any word
    for it. That holds only where one label and one class are left to pair.
    """
    own = {_class_key(name): name for name in classes}
    found = {label: own.get(_class_key(label), label) for label in labels}
    spare_classes = defaultdict(list)
    for name in set(classes).difference(found.values()):
        spare_classes[_loose_key(name)].append(name)
    spare_labels = defaultdict(list)
    for label in found:
        if found[label] not in classes:
            spare_labels[_loose_key(label)].append(label)
    for key, (label, *rivals) in spare_labels.items():
        if not rivals and len(spare_classes[key]) == 1:
            found[label] = spare_classes[key][0]
    return found


def lookalikes(classes: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of symptoms that differ only by punctuation or by a slip of the keyboard."""
    same_numbers = defaultdict(list)
    for name in part_names(sorted(classes)):
        if words_of(name):  # the grades 2 and 2+ are meant to differ
            numbers = tuple(re.findall(r"\d+", name))
            same_numbers[numbers].append((name, re.sub(r"[\W_]", "", name.casefold())))
    return [
        (a, b)
        for names in same_numbers.values()
        for (a, letters_a), (b, letters_b) in combinations(names, 2)
        if _one_slip_apart(letters_a, letters_b)
    ]


def _class_key(name: str) -> frozenset[str]:
    """Its parts, with grades as any program saves them: 1.0 is 1, and 1,5 is 1.5."""
    with_points = (re.sub(r"^(\d+),(\d+)$", r"\1.\2", part) for part in parts_of(name))
    return frozenset(re.sub(r"^(\d+)\.00?$", r"\1", part) for part in with_points)


def _loose_key(name: str) -> frozenset[str]:
    return frozenset(re.sub(r"[ _]|(?<=[^\W\d])-", "", part) for part in symptoms_of(name))


def _standard_form(label: str, whole: set[str]) -> str:
    """Its symptoms, each once, joined by +."""
    symptoms = [symptom for part in split_name(label) for symptom in _separate(part, whole)]
    return "+".join({symptom.casefold(): symptom for symptom in symptoms if symptom}.values())


def _separate(part: str, whole: set[str]) -> list[str]:
    for separator in (f" ?{_COMMA} ?", f"(?: |{_COMMA})+"):
        words = re.split(separator, part)
        if len(words) > 1 and all(word.casefold() in whole for word in words):
            return words
    return [part]


def _check_name(name: str, label: str, place: str) -> None:
    if not name or len(name) > MAX_LABEL_LENGTH or re.search("[\0-\x1f\udc80-\udcff]", name):
        raise SlrqError(f"{place}: {label[:MAX_LABEL_LENGTH]!r} cannot be a class's name")
    if not name.strip("+ "):
        raise SlrqError(f"{place}: + joins symptoms, so {label!r} alone cannot be a class's name")
    if "|" in name:
        raise SlrqError(f"{place}: the label {label!r} has a |, which results use for lists")
    if symptoms_of(name) and any(map(is_healthy, split_name(name))):
        raise SlrqError(f"{place}: the label {label!r} is both healthy and diseased")


def _one_slip_apart(a: str, b: str) -> bool:
    if abs(len(a) - len(b)) > 1 or len(set(a) ^ set(b)) > 2:  # spares most pairs the slow match
        return False
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return a == b or (shared >= 3 and max(len(a), len(b)) - shared <= 1)
