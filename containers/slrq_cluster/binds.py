"""The folders that a container must see for some paths to work in it as they do outside."""

import os
from collections.abc import Iterable
from pathlib import Path

_IMAGES_OWN = {"/", "/opt", "/usr", "/usr/local"}  # binding one of these would hide slrq


def folders_to_bind(paths: Iterable[str | Path]) -> list[Path]:
    """The outermost folders that hold the paths and whatever they link to."""
    folders = set[str]()
    for path in paths:
        while os.path.islink(path) and os.path.isfile(path):
            parent = os.path.dirname(os.path.abspath(path))
            folders.add(parent)
            path = os.path.join(os.path.realpath(parent), os.readlink(path))
        whole = os.path.abspath(path)
        alone = os.path.isfile(whole) and os.path.dirname(whole) in _IMAGES_OWN
        folders.add(whole if alone or os.path.isdir(whole) else os.path.dirname(whole))
    folders |= set(map(os.path.realpath, folders))
    outermost: list[Path] = []
    for folder in sorted(map(Path, folders - _IMAGES_OWN)):
        if not (outermost and folder.is_relative_to(outermost[-1])):
            outermost.append(folder)
    return outermost


def mount_option(folder: Path) -> str:
    """`--mount` is CSV, so unlike `--bind` it can carry commas and colons."""
    quoted = str(folder).replace('"', '""')
    return f'type=bind,"src={quoted}","dst={quoted}"'
