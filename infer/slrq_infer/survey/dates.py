"""Reading folders' names as the days of a season."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple, Self

from slrq.labels.header import is_one_of
from slrq_infer.survey.grouping import group_order

_TIME_WORDS = ("date", "day", "time", "visit", "week", "dai", "dpi", "dap", "das")
_FORMATS = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d")
_COUNTED = re.compile(r"(day|d|week|wk|w)? ?([0-9]{1,3})")


class Calendar(NamedTuple):
    name: str  # the one in `--by` that is the date; empty if none is
    dates: list[str]  # in order
    days: dict[str, int]  # from the first date; empty unless all are read, and in one way only

    @classmethod
    def of(cls, names: Sequence[str], groups: Sequence[tuple[str, ...]]) -> Self:
        """The date is known by its name, or else by its values."""
        values = {
            name: sorted({group[k] for group in groups}, key=group_order)
            for k, name in enumerate(names)
        }
        by_name = (name for name in names if is_one_of(name, _TIME_WORDS))
        by_values = (name for name in names if _as_dates(values[name]))
        name = next(chain(by_name, by_values), "")
        if not name:
            return cls("", [], {})
        readings = _as_dates(values[name]) or _as_counts(name, values[name])
        if len(readings) != 1:
            return cls(name, values[name], {})
        (found,) = readings
        days = {date: day - min(found) for date, day in zip(values[name], found, strict=True)}
        return cls(name, sorted(days, key=days.__getitem__), days)

    def position(self, date: str) -> int:
        """Its day, or else its place among the dates."""
        return self.days[date] if self.days else self.dates.index(date) if date else 0


def _as_dates(values: Sequence[str]) -> set[tuple[int, ...]]:
    readings = set()
    for form in _FORMATS:
        try:
            dates = [datetime.strptime(_spaced(value), form) for value in values]
        except ValueError:
            continue
        if all(
            date.year >= 1900 and len(value) >= 8 for date, value in zip(dates, values, strict=True)
        ):
            readings.add(tuple(date.toordinal() for date in dates))
    return readings


def _as_counts(name: str, values: Sequence[str]) -> set[tuple[int, ...]]:
    """Days or weeks since some start. A visit's number says nothing of the time between visits."""
    days = []
    for value in values:
        match = _COUNTED.fullmatch(_spaced(value).casefold())
        unit = (match[1] or name.casefold()) if match else ""
        if not match or unit.rstrip("s") in ("date", "time", "visit"):
            return set()
        days.append(int(match[2]) * (7 if unit.startswith("w") else 1))
    return {tuple(days)}


def _spaced(value: str) -> str:
    return re.sub(r"[\W_]+", " ", value).strip()
