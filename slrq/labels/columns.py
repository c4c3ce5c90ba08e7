"""Reading labels from one label column, or from one 0/1 column a symptom."""

from contextlib import suppress
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.header import LABEL_WORDS, is_one_of
from slrq.labels.names import HEALTHY
from slrq.messages import join_names, log

_NO_LABEL = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})
_MARKS = {"true": 1, "yes": 1, "y": 1, "x": 1, "✓": 1, "✔": 1, "false": 0, "no": 0, "n": 0, "-": 0}


def labels_of(
    path: Path, header: list[str], others: list[int], rows: list[tuple[str, list[str]]]
) -> list[str]:
    def share_of_marks(k: int) -> float:
        filled = [cells[k] for _, cells in rows if cells[k] not in ("", "-")]
        return sum(_mark(cell) is not None for cell in filled) / max(len(filled), 1)

    def looks_like_grades(k: int) -> bool:
        values = {cells[k] for _, cells in rows}
        return len(values) <= 10 and max(map(len, values)) <= 2 and bool(values & {"", "0"})

    filled = [k for k in others if any(cells[k] for _, cells in rows)]
    marked = [k for k in filled if share_of_marks(k) > 0.5]
    text = [k for k in filled if k not in marked]
    called_label = [k for k in others if is_one_of(header[k], ("label",))]
    named = [k for k in (text if len(marked) > 1 else others) if is_one_of(header[k], LABEL_WORDS)]
    if marked and not (called_label or named):
        marked += filter(looks_like_grades, text)  # so that the first grade is refused by name
        unused = [header[k] for k in text if k not in marked]
        could_be_labels = any(
            2 * len({c[k] for _, c in rows}) <= len(rows) for k in text if k not in marked
        )
        if not unused or (len(marked) > 1 and not could_be_labels):
            log.info(
                "%s: symptoms from the columns %s", path, join_names([header[k] for k in marked])
            )
            if unused:
                log.warning(
                    "%s: not 0/1 columns, and so not symptoms: %s", path, join_names(unused)
                )
            return [_marked_label(place, header, marked, cells) for place, cells in rows]
    choices = called_label or (named + marked if len(marked) > 1 else named) or filled
    if len(choices) != 1:
        raise SlrqError(
            f"{path}: cannot tell which column holds the labels"
            f"{' among ' + join_names([header[k] for k in choices]) if choices else ''}; "
            "name exactly one column `label`, or keep only the 0/1 columns"
        )
    column = choices[0]
    for place, cells in rows:
        if len(cells) > len(header):
            raise SlrqError(f"{place}: more cells than the header has; join symptoms with +")
    return ["" if cells[column].casefold() in _NO_LABEL else cells[column] for _, cells in rows]


def _marked_label(place: str, header: list[str], marked: list[int], cells: list[str]) -> str:
    """Blanks mean 0 only in a row that has no 0; beside a 0, a blank may be a forgotten 1."""
    marks = {k: _mark(cells[k]) for k in marked}
    if len(cells) > len(header):
        raise SlrqError(f"{place}: more cells than the header has")
    for k, mark in marks.items():
        if mark is None and (cells[k] or 0 in marks.values()):
            raise SlrqError(f"{place}: {header[k]} is {cells[k]!r}, where 0 or 1 is expected")
    if present := [header[k] for k, mark in marks.items() if mark]:
        return "+".join(present)
    says_healthy = 0 in marks.values() and all(header[k].casefold() != HEALTHY for k in marked)
    return HEALTHY if says_healthy else ""


def _mark(cell: str) -> int | None:
    with suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    return _MARKS.get(cell.casefold())
