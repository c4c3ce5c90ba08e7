"""The pattern after `--by`, which reads a photo's group from the folders just above it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from slrq.errors import SlrqError

FIGURE_COLUMNS = ("symptom", "photos", "excluded", "counted", "estimate", "low", "high")

_NAME = re.compile(r"\{([^{}/]*)\}")
_SEPARATOR = re.compile(r"[/\\]+")  # results may come from Windows


class Place(NamedTuple):
    group: tuple[str, ...]  # a value for each name
    above: tuple[str, ...]  # the folders that the pattern does not reach


@dataclass(frozen=True)
class Grouping:
    pattern: str
    names: list[str]
    _levels: list[re.Pattern[str]]

    @classmethod
    def parse(cls, pattern: str) -> Self:
        """`{name}` takes text from a folder's name, and `*` passes over any."""
        names = [name.strip() for name in _NAME.findall(pattern)]
        if pattern and (not names or not all(names) or re.search("[{}]", _NAME.sub("", pattern))):
            raise SlrqError(
                f"--by {pattern}: name each folder in braces, as in '{{date}}/{{plot}}'"
            )
        folded = [name.casefold() for name in names]
        for name in folded:
            if name in FIGURE_COLUMNS or folded.count(name) > 1:
                raise SlrqError(f"--by {pattern}: the table would have two columns named {name}")
        return cls(pattern, names, list(map(_level, filter(None, _SEPARATOR.split(pattern)))))

    def place(self, folder: str) -> Place | None:
        """None if the folder does not fit the pattern."""
        parts = [part for part in _SEPARATOR.split(folder) if part not in ("", ".")]
        depth = len(parts) - len(self._levels)
        if depth < 0:
            return None
        values: list[str] = []
        for level, part in zip(self._levels, parts[depth:], strict=True):
            match = level.fullmatch(part)
            if not match:
                return None
            values += match.groups()
        return Place(tuple(values), tuple(parts[:depth]))


def folder_of(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\"), 0)]


def natural_order(name: str) -> list[str | int]:
    """Plot 2 comes before plot 10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if k % 2 else part for k, part in enumerate(parts)]


def _level(text: str) -> re.Pattern[str]:
    between = (re.escape(plain).replace(r"\*", ".*") for plain in _NAME.split(text)[::2])
    return re.compile("(.+?)".join(between), re.IGNORECASE | re.DOTALL)
