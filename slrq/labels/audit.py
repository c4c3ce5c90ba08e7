"""An audit's table: photos drawn at random, the order of the draw, and what they were drawn from.

Each row stands alone, so rows may be sorted or deleted. `read_audit` needs no photo. Training and
evaluation read the same table as any other, through `table`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from slrq.errors import SlrqError
from slrq.labels.answers import CANNOT_TELL, non_class_answer
from slrq.labels.by_content import PHOTO_ID, content_ids
from slrq.labels.columns import Column, read_labels
from slrq.labels.draw import DRAW, Draw, read_draw
from slrq.labels.header import column_named, split_header
from slrq.labels.names import class_names
from slrq.labels.population import Population, Summary
from slrq.labels.sheet import Line, cells_of, read_sheets
from slrq.messages import count, join_names, log
from slrq.storage.spreadsheet import unescape_formula

_POPULATION = "population"
_DRAWN_FOR = "drawn_for"
_MEMBERS = "members"
_LONGEST_CELL = 30_000  # Excel holds 32,767 characters


class AuditRow(NamedTuple):
    draw: Draw
    photo_id: str
    path: str  # as the table gives it
    answer: str  # a class's name, `NOT_A_LEAF`, `CANNOT_TELL`, or empty

    @property
    def responded(self) -> bool:
        return self.answer not in ("", CANNOT_TELL)

    @property
    def label(self) -> str:
        """Empty unless the answer is a class."""
        return "" if non_class_answer(self.answer) else self.answer


@dataclass(frozen=True)
class Audit:
    """An audit as it was handed back.

    Attributes
    ----------
    rows : list of AuditRow
        Those that the table still has, in the order of the draw.
    drawn : int
        How many photos were drawn.
    population : Population
        Its `census` sorts a results file's `photo_id`s into members and photos that came later.
        Members that turn out unreadable could not be drawn.
    model : str
        The fingerprint of the model that it was drawn for, which saw no member's label. Any other
        model may have. Empty if the table no longer says.
    """

    rows: list[AuditRow]
    drawn: int
    population: Population
    model: str

    @property
    def deleted(self) -> list[int]:
        """The places in the draw whose rows are gone."""
        return sorted(set(range(1, self.drawn + 1)) - {row.draw.place for row in self.rows})

    @property
    def whole(self) -> bool:
        return len(self.rows) == self.drawn

    @property
    def non_response(self) -> list[AuditRow]:
        """Blanks and "cannot tell"."""
        return [row for row in self.rows if not row.responded]


def audit_table(
    paths: Sequence[str], photo_ids: Sequence[str], population: Population, model: str
) -> list[list[str]]:
    """The header, and a row for each drawn photo in order. `population` has a piece for each."""
    pieces = population.pieces()
    starts = range(0, len(pieces[0]), _LONGEST_CELL)
    table = [["path", "label", PHOTO_ID, DRAW, _DRAWN_FOR, _POPULATION]]
    table[0] += [_members_column(k) for k in range(len(starts))]
    for place, (path, photo_id, piece) in enumerate(zip(paths, photo_ids, pieces, strict=True), 1):
        draw = Draw(place, len(paths))
        row = [path, "", photo_id, str(draw), f"model {model}", str(population.summary)]
        table.append(row + [piece[start : start + _LONGEST_CELL] for start in starts])
    return table


def read_audit(path: Path, known: Sequence[str] = ()) -> Audit:
    """Read a table that `slrq suggest --random` wrote. Classes in `known` keep that spelling."""
    sheets = [sheet for sheet in map(split_header, read_sheets(path)) if sheet]
    entries = [entry for header, lines in sheets for entry in _entries(path, header, lines)]
    if not entries:
        raise SlrqError(
            f"{path}: not an audit, since no row has a `{DRAW}` such as `1 of 120`. Chosen photos "
            "stand for no field; draw an audit with `slrq suggest --random`"
        )
    entries = _of_one_draw(entries)
    names = class_names(
        {entry.row.label: entry.place for entry in entries if entry.row.label}, known
    )
    rows = [row._replace(answer=names.get(row.answer, row.answer)) for row, *_ in entries]
    drawn = rows[0].draw.total
    pieces = {entry.row.draw.place - 1: entry.piece for entry in entries}
    population = Population.from_pieces(entries[0].summary, pieces, drawn)
    if population.false_positive_rate == 1:
        raise SlrqError(f"{path}: its `{_MEMBERS}` column was removed or changed")
    models = {entry.model for entry in entries}
    return Audit(rows, drawn, population, models.pop() if len(models) == 1 else "")


class _Entry(NamedTuple):
    row: AuditRow
    place: str  # the table and row, for messages
    summary: Summary
    piece: str
    model: str


def _entries(path: Path, header: list[str], body: list[Line]) -> list[_Entry]:
    """A sheet's drawn rows."""
    body = [(number, cells) for number, cells in body if cells != header]
    draws = list(map(read_draw, _cells(header, body, DRAW)))
    lines = [line for line, draw in zip(body, draws, strict=True) if draw]
    if not lines:
        return []
    others = [f"row {number}" for (number, _), draw in zip(body, draws, strict=True) if not draw]
    if others:
        log.warning(
            "%s: left out %s with no draw: %s", path, count(len(others), "row"), join_names(others)
        )

    places = [f"{path}, row {number}" for number, _ in lines]
    columns = [Column(name, cells_of(lines, k)) for k, name in enumerate(header)]
    labels = read_labels(path, columns, places)
    photo_ids = content_ids(header, lines)
    paths = _cells(header, lines, "path")
    summaries = _cells(header, lines, _POPULATION)
    models = _cells(header, lines, _DRAWN_FOR)
    pieces = _pieces(header, lines)

    entries = []
    for k, draw in enumerate(filter(None, draws)):
        summary = Summary.parse(summaries[k])
        if not photo_ids[k]:
            raise SlrqError(f"{places[k]}: its `{PHOTO_ID}` was removed or changed")
        if summary is None or summary.photos < draw.total:
            raise SlrqError(f"{places[k]}: its `{_POPULATION}` was removed or changed")
        answer = non_class_answer(labels[k]) or labels[k]
        row = AuditRow(draw, photo_ids[k], unescape_formula(paths[k]), answer)
        model = models[k].casefold().removeprefix("model ")
        entries.append(_Entry(row, places[k], summary, pieces[k], model))
    return entries


def _of_one_draw(entries: list[_Entry]) -> list[_Entry]:
    """One entry a place, in order. A row may be repeated, as long as its answers agree."""
    first = entries[0]
    by_place: dict[int, _Entry] = {}
    for entry in entries:
        if (entry.summary, entry.row.draw.total) != (first.summary, first.row.draw.total):
            raise _mixed(first, entry)
        earlier = by_place.setdefault(entry.row.draw.place, entry)
        if earlier.row.photo_id != entry.row.photo_id:
            raise _mixed(earlier, entry)
        if not earlier.row.answer:
            by_place[entry.row.draw.place] = entry
        elif entry.row.answer.casefold() not in ("", earlier.row.answer.casefold()):
            raise SlrqError(f"{entry.place}: another label than {earlier.place} gives this photo")
    return [by_place[place] for place in sorted(by_place)]


def _mixed(one: _Entry, other: _Entry) -> SlrqError:
    return SlrqError(
        f"{other.place}: of another draw than {one.place}; keep each audit in a table of its own"
    )


def _pieces(header: list[str], lines: list[Line]) -> list[str]:
    parts = sum(bool(re.match(_MEMBERS, name, re.IGNORECASE)) for name in header)
    columns = [_cells(header, lines, _members_column(k)) for k in range(max(parts, 1))]
    return ["".join(cells) for cells in zip(*columns, strict=True)]


def _members_column(index: int) -> str:
    return f"{_MEMBERS}_{index + 1}" if index else _MEMBERS


def _cells(header: list[str], lines: list[Line], name: str) -> list[str]:
    return cells_of(lines, column_named(header, (name.replace("_", ""),)))
