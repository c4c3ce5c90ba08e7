"""Labels from class folders, and the folders that only look like them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from slrq.errors import SlrqError
from slrq.labels.names import is_healthy, parts_of
from slrq.labels.table import LabelRecord
from slrq.labels.vocabulary import names_a_disease, says_no_label, word_set, words_of
from slrq.messages import join_names, log

_SPLIT = re.compile(
    r"(train|training|val|valid|validation|dev|test|testing|eval|evaluation|holdout|heldout)"
    r"(set|split|data|dataset|images|imgs|photos)?"
)
# What a copy or a batch of the photos is called, where each holds the classes again.
_WRAPPER_WORDS = word_set("""
    color colour grayscale greyscale segmented raw original originals augmented resized
    cropped processed images data dataset fold split batch part plot site station
""")
_DATE = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}")

# For each folder below the data folder, given by the names that lead to it, its subfolders.
Tree = dict[tuple[str, ...], set[str]]


def folder_labels(folder: str, photos: Sequence[str]) -> list[LabelRecord]:
    """A record for each photo in a subfolder, whose name is its label, however deep it lies."""
    by_name = defaultdict(list)
    for photo in photos:
        names = _folders_above(photo, folder)
        if names:
            by_name[names[0]].append(photo)
    records = []
    for name, own in by_name.items():
        label = "" if says_no_label(name) else name
        place = os.path.join(folder, name)
        source = f"folders in {folder}"
        records += [LabelRecord(photo, label, "", place, source, by_folder=True) for photo in own]
    return records


def check_class_folders(folder: str, records: Sequence[LabelRecord], known: Sequence[str]) -> None:
    """Refuse subfolders that are splits, or that wrap the real class folders."""
    tree: Tree = defaultdict(set)
    for names in {_folders_above(record.photo, folder) for record in records if record.label}:
        for depth, name in enumerate(names):
            tree[names[:depth]].add(name)
    known_parts = set(map(parts_of, known))

    def is_class(name: str) -> bool:
        return is_healthy(name) or names_a_disease(name) or parts_of(name) in known_parts

    _refuse_splits(folder, [name for name in sorted(tree[()]) if not is_class(name)], tree)
    _refuse_wrappers(folder, tree, is_class)
    if not any(map(is_class, tree[()])):
        _check_shared_subfolders(folder, tree)


def _folders_above(photo: str, folder: str) -> tuple[str, ...]:
    return tuple(photo[len(folder) :].lstrip("/" + os.sep).split(os.sep)[:-1])


def _refuse_splits(folder: str, names: list[str], tree: Tree) -> None:
    splits = [name for name in names if _is_split(name)]
    if not splits:
        return
    with_classes = [name for name in splits if (name,) in tree]
    training = [name for name in with_classes if "train" in name.casefold()]
    if training or len(with_classes) == len(tree[()]):
        advice = f"give one of them, such as {os.path.join(folder, (training or splits)[0])}"
    else:
        advice = "move them out of it, or give the photos' labels in a table with --labels"
    raise SlrqError(
        f"{folder}: these are splits of a data set, not classes: {join_names(splits)}; {advice}"
    )


def _is_split(name: str) -> bool:
    """`train`, `Test Set`, `val2017` and `apple_train`, but not `test plot`."""
    words = words_of(name)
    return any(_SPLIT.fullmatch("".join(words[start:])) for start in range(len(words)))


def _refuse_wrappers(folder: str, tree: Tree, is_class: Callable[[str], bool]) -> None:
    top = tree[()]
    classes_on_top = any(map(is_class, top))
    for path, names in sorted(tree.items()):
        if not path or len(names) < 2:
            continue
        classes = set(filter(is_class, names)) - {path[0]}
        if classes_on_top:
            # Beside `healthy`, `diseased/rust` and `diseased/scab` may well be one class.
            wraps = len(classes) > 1 and (any(map(is_healthy, classes)) or bool(classes & top))
        else:
            wraps = bool(classes)
        if wraps:
            raise _wrapper_error(folder, path, names)


def _check_shared_subfolders(folder: str, tree: Tree) -> None:
    """Where no name is known as a class, the same subfolders everywhere may be the classes."""
    top = sorted(tree[()])
    if not top:
        return
    shared = set.intersection(*(tree.get((name,), set()) for name in top))
    shared = {name for name in shared if not _is_wrapper(name) and not _is_split(name)}
    if len(shared) < 2:
        return
    if any(map(_is_wrapper, top)):
        raise _wrapper_error(folder, (top[0],), shared)
    log.warning(
        "%s: the classes %s all have the subfolders %s. If those are the classes, give %s instead",
        folder,
        join_names(top),
        join_names(sorted(shared)),
        os.path.join(folder, top[0]),
    )


def _is_wrapper(name: str) -> bool:
    return bool(_DATE.fullmatch(name) or _WRAPPER_WORDS.intersection(words_of(name)))


def _wrapper_error(folder: str, path: tuple[str, ...], classes: set[str]) -> SlrqError:
    return SlrqError(
        f"{os.path.join(folder, path[0])} is not a class: it holds the class folders "
        f"{join_names(sorted(classes))}. Give {os.path.join(folder, *path)} instead, and any "
        "other folder of classes that you want with it; or give a table with --labels"
    )
