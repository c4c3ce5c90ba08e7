"""A table's labels, from one label column or from one 0/1 column a symptom."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.cells import read_label, read_mark
from slrq.labels.header import LABEL_WORDS, is_one_of
from slrq.labels.names import MAX_LABEL_LENGTH, NO_SYMPTOM, is_healthy
from slrq.labels.vocabulary import says_no_label
from slrq.messages import join_names, log

_BOOKKEEPING = (
    *("note", "comment", "remark", "date", "index", "split", "fold", "train", "istrain", "test"),
    *("istest", "valid", "isvalid", "verified", "checked", "reviewed", "confirmed"),
    *("plot", "tree", "site", "location", "crop", "variety", "cultivar", "source"),
    *("id", "unnamed0", "url", "imageurl", "photourl"),
    *("annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement"),
)
_MOST_GRADES = 10


@dataclass
class Column:
    name: str
    cells: list[str]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each value occurs."""
        return Counter(self.cells)

    @cached_property
    def non_marks(self) -> set[str]:
        return {value for value in self.counts if value and read_mark(value) is None}

    @cached_property
    def holds_marks(self) -> bool:
        """Mostly will do, so that a mistyped mark is refused and does not hide its column."""
        filled = len(self.cells) - self.counts[""] - self.counts["-"]
        return 2 * sum(self.counts[value] for value in self.non_marks) < filled

    @property
    def holds_grades(self) -> bool:
        few_and_short = len(self.counts) <= _MOST_GRADES and max(map(len, self.counts)) <= 2
        return few_and_short and bool(self.non_marks) and bool(self.counts.keys() & {"", "0"})

    @property
    def repeats_values(self) -> bool:
        return 2 * len(self.counts) <= len(self.cells)


def read_labels(table: Path, columns: Sequence[Column], places: Sequence[str]) -> list[str]:
    """Each row's label, or "". `columns` are those that name neither the photo nor its group."""
    columns = [c for c in columns if c.name and not is_one_of(c.name, _BOOKKEEPING)]
    called_label = [c for c in columns if is_one_of(c.name, ("label",))]
    if called_label:
        return _from_names(_only(table, called_label), places)

    filled = [c for c in columns if any(c.cells)]
    marked = [c for c in filled if c.holds_marks]
    text = [c for c in filled if not c.holds_marks]
    if len(marked) > 1:
        named = [c for c in text if is_one_of(c.name, LABEL_WORDS)]
        if named:
            raise _ambiguity(table, named + marked)
    else:
        named = [c for c in columns if is_one_of(c.name, LABEL_WORDS)]
        if named or not marked:
            return _from_names(_only(table, named or filled), places)

    _refuse_grades(filled, places)
    if text and (len(marked) == 1 or any(c.repeats_values for c in text)):
        raise _ambiguity(table, filled)
    log.info("%s: symptoms from the columns %s", table, _names(marked))
    if text:
        log.warning("%s: not 0/1 columns, and so not symptoms: %s", table, _names(text))
    names_healthy = any(is_healthy(c.name) for c in marked)
    return _resolve_empty_sets(_from_marks(marked, places), names_healthy)


def _from_names(column: Column, places: Sequence[str]) -> list[str]:
    labels = {}
    for cell in column.counts:
        try:
            labels[cell] = read_label(cell)
        except ValueError as error:
            place = places[column.cells.index(cell)]
            raise SlrqError(
                f"{place}: cannot read {cell[:MAX_LABEL_LENGTH]!r} as a label, since {error}; "
                "write the symptoms joined by +"
            ) from error
    names_healthy = any(map(is_healthy, labels.values()))
    return _resolve_empty_sets([labels[cell] for cell in column.cells], names_healthy)


def _from_marks(columns: list[Column], places: Sequence[str]) -> list[str]:
    no_label = {c.name for c in columns if says_no_label(c.name)}
    labels = []
    for row, place in enumerate(places):
        marks = [(c.name, read_mark(c.cells[row])) for c in columns]
        present = [name for name, mark in marks if mark == 1]
        blank = [name for name, mark in marks if mark is None]
        has_zero = len(present) + len(blank) < len(marks)
        if blank and has_zero:  # beside a 0, a blank may be a forgotten 1
            raise SlrqError(f"{place}: {blank[0]} is '', where 0 or 1 is expected")
        if present:
            labels.append("+".join(name for name in present if name not in no_label))
        else:
            labels.append(NO_SYMPTOM if has_zero else "")
    return labels


def _resolve_empty_sets(labels: list[str], names_healthy: bool) -> list[str]:
    """A table with a name for healthy would have used it, so there no symptom means no label."""
    return ["" if names_healthy and label == NO_SYMPTOM else label for label in labels]


def _refuse_grades(columns: list[Column], places: Sequence[str]) -> None:
    """A graded column may be a symptom, so that leaving it out would call its photos healthy."""
    graded = [c for c in columns if c.non_marks and (c.holds_marks or c.holds_grades)]
    if not graded:
        return
    first = graded[0]
    row = next(k for k, cell in enumerate(first.cells) if cell in first.non_marks)
    raise SlrqError(
        f"{places[row]}: {first.name} is {first.cells[row]!r}, where 0 or 1 is expected. "
        f"Columns with values other than 0 and 1: {_names(graded)}. If they hold grades or codes, "
        "remove them to use the 0/1 columns, or name one of them `label`"
    )


def _only(table: Path, columns: list[Column]) -> Column:
    if len(columns) != 1:
        raise _ambiguity(table, columns)
    return columns[0]


def _ambiguity(table: Path, columns: list[Column]) -> SlrqError:
    among = f" among {_names(columns)}" if columns else ""
    return SlrqError(
        f"{table}: cannot tell which column holds the labels{among}; "
        "name exactly one column `label`, or keep only the 0/1 columns"
    )


def _names(columns: list[Column]) -> str:
    return join_names([column.name for column in columns])
