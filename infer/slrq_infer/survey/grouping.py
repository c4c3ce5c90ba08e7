"""The pattern after `--by`, which reads a photo's group from its tags and its folders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from slrq.errors import SlrqError
from slrq.ordering import natural_order
from slrq.results.columns import folded_title

FIGURE_COLUMNS = ("symptom", "photos", "excluded", "counted", "estimate", "low", "high")

UNTAGGED = "(no tag)"

Tags = tuple[tuple[str, str], ...]  # folded names, with their values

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
    tag_names: frozenset[str] = frozenset()  # those of `names` that take no folder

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

    def with_tags(self, tags: Iterable[str]) -> Self:
        """A name that is one of these tags takes the tag's value, and no folder."""
        known = set(tags)
        tag_names = frozenset(name for name in self.names if folded_title(name) in known)
        levels = []
        for text in filter(None, _SEPARATOR.split(self.pattern)):
            names = {name.strip() for name in _NAME.findall(text)}
            if not names & tag_names:
                levels.append(_level(text))
            elif not names <= tag_names:
                raise SlrqError(
                    f"--by {self.pattern}: {min(names & tag_names)} is a column of the results, "
                    "so it cannot be part of a folder's name; set it apart with a /"
                )
        return replace(self, _levels=levels, tag_names=tag_names)

    def place(self, folder: str, tags: Tags = ()) -> Place | None:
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
        from_folders = iter(values)
        group = (
            dict(tags).get(folded_title(name), UNTAGGED)
            if name in self.tag_names
            else next(from_folders)
            for name in self.names
        )
        return Place(tuple(group), tuple(parts[:depth]))


def folder_of(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\"), 0)]


def group_order(name: str) -> tuple[object, ...]:
    """Natural, whatever the letter case."""
    return natural_order(name.casefold())[0], name


def _level(text: str) -> re.Pattern[str]:
    between = (re.escape(plain).replace(r"\*", ".*") for plain in _NAME.split(text)[::2])
    return re.compile("(.+?)".join(between), re.IGNORECASE | re.DOTALL)
