"""Finding the photo that a table's cell names."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names, legible
from slrq.storage.spreadsheet import unescape_formula


class Locator:
    """Resolves a name against the table, then against the data folders, then loosely."""

    def __init__(self, photos_by_folder: dict[str, list[str]]) -> None:
        self._folders = list(photos_by_folder)
        # Each photo under its name with and without the extension.
        self._by_name: dict[str, list[tuple[str, list[str], int]]] = defaultdict(list)
        for folder, photos in photos_by_folder.items():
            above = len(_parts(os.path.abspath(folder)))
            for photo in photos:
                *parents, name = _parts(os.path.abspath(photo))
                for key in {name, os.path.splitext(name)[0]}:
                    self._by_name[key].append((photo, parents, len(parents) - above))

    def find(self, table: Path, cell: str) -> str | None:
        name = unescape_formula(cell)
        for spelling in dict.fromkeys([name, name.replace("\\", "/")]):
            # Results and the review page give paths from the working folder.
            for base in (str(table.parent), *self._folders, *[""] * ("/" in spelling)):
                if os.path.isfile(path := os.path.join(base, spelling)):
                    return os.path.normpath(path) if ".." not in spelling else path
        # A data frame saves the id 50 as 50.0.
        matches = self._matches(name) or self._matches(re.sub(r"^(\d+)[.,]0+$", r"\1", name))
        if len(matches) > 1:
            raise SlrqError(
                f"{table}: {cell!r} could be any of {join_names(matches)}; give more of it"
            )
        return matches[0] if matches else name if os.path.isfile(name) else None

    def _matches(self, name: str) -> list[str]:
        """Photos whose path below the data folder agrees with the end of `name`, best first."""
        *parents, last = _parts(name) or [""]
        by_agreement = defaultdict(list)
        for photo, own, depth in self._by_name.get(last, ()):
            pairs = zip(reversed(parents), reversed(own), strict=False)
            agreed = next((k for k, (a, b) in enumerate(pairs) if a != b), len(parents))
            if agreed >= min(len(parents), depth):
                by_agreement[agreed].append(photo)
        return sorted(set(by_agreement[max(by_agreement)])) if by_agreement else []


def _parts(path: str) -> list[str]:
    folded = unicodedata.normalize("NFC", legible(path)).casefold()
    return [part for part in re.split(r"[\\/]", folded) if part not in ("", ".")]
