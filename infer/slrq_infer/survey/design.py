"""The plot table after `--design`: each plot's treatment, and perhaps its block."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from slrq.errors import SlrqError
from slrq.labels.header import column_named
from slrq.labels.names import tidy
from slrq.labels.sheet import Line, cells_of, read_sheets
from slrq.messages import join_names
from slrq.storage.spreadsheet import unescape_formula

MAX_TREATMENTS = 200

_BLOCK_WORDS = ("block", "rep", "replicate", "replication")


class Plot(NamedTuple):
    treatment: str
    block: str  # empty if the trial has none


class Design(NamedTuple):
    key: str  # the name in `--by` that stands for a plot
    plots: dict[str, Plot]  # by the table's name for each
    rows: dict[str, str]  # that name, for each folder that has one
    treatments: list[str]  # in the table's order

    def treatment_number(self, folder: str) -> int:
        """-1 for a folder that is in no treatment."""
        if folder not in self.rows:
            return -1
        return self.treatments.index(self.plots[self.rows[folder]].treatment)


def read_design(
    path: Path, names: Sequence[str], groups: Sequence[tuple[str, ...]], warnings: list[str]
) -> Design:
    header, lines = _find_table(path)
    key, key_column = _find_key(path, header, names, groups)
    listed = _read_plots(path, key, key_column, header, lines)
    folders = list(dict.fromkeys(group[names.index(key)] for group in groups))
    rows = _match(folders, list(listed), key)
    if not rows:
        raise SlrqError(
            f"{path}: no {key} in it has a folder of photos. The folders are {join_names(folders)}"
        )
    unlisted = [folder for folder in folders if folder not in rows]
    if unlisted:
        warnings.append(f"Not in {path.name}, and so in no treatment: {join_names(unlisted)}")
    photographed = set(rows.values())
    unphotographed = [name for name in listed if name not in photographed]
    if unphotographed:
        warnings.append(f"In {path.name}, but with no photos: {join_names(unphotographed)}")

    plots = {name: plot for name, plot in listed.items() if name in photographed}
    treatments = list(dict.fromkeys(plot.treatment for plot in plots.values()))
    if len(treatments) > MAX_TREATMENTS:
        raise SlrqError(f"{path}: {len(treatments)} treatments; a survey compares {MAX_TREATMENTS}")
    return Design(key, plots, rows, treatments)


def _find_table(path: Path) -> tuple[list[str], list[Line]]:
    for lines in read_sheets(path):
        for k, (_, cells) in enumerate(lines):
            if sum(map(bool, cells)) > 1 and column_named(cells, ["treatment"]) is not None:
                return cells, [line for line in lines[k + 1 :] if line[1] != cells]
    raise SlrqError(f"{path}: no header with a `treatment` column and a column of plots")


def _find_key(
    path: Path, header: list[str], names: Sequence[str], groups: Sequence[tuple[str, ...]]
) -> tuple[str, int]:
    """Of the names that the table has, the one with most folders: the plot, and not its block."""
    columns = {
        name: column_named(header, [re.sub(r"[\W_]", "", name.casefold())]) for name in names
    }
    found = {name: column for name, column in columns.items() if column is not None}
    if not found:
        wanted = f"one of {join_names(names)}" if names else "a name, as in --by '{plot}'"
        raise SlrqError(f"{path}: it needs a column that is named in --by: {wanted}")
    key = max(found, key=lambda name: len({group[names.index(name)] for group in groups}))
    return key, found[key]


def _read_plots(
    path: Path, key: str, key_column: int, header: list[str], lines: list[Line]
) -> dict[str, Plot]:
    spellings: dict[tuple[int | None, str], str] = {}

    def column(index: int | None) -> list[str]:
        """Cells that differ only in case, spaces or a full stop are spelt as the first of them."""
        cells = (tidy(unescape_formula(cell)) for cell in cells_of(lines, index))
        return [spellings.setdefault((index, cell.casefold().rstrip(".")), cell) for cell in cells]

    blocks = column(column_named(header, _BLOCK_WORDS))
    has_blocks = any(blocks)
    treatments = column(column_named(header, ["treatment"]))
    plots: dict[str, Plot] = {}
    for (number, _), name, treatment, block in zip(
        lines, column(key_column), treatments, blocks, strict=True
    ):
        if not (treatment or (name and block)):
            continue  # a note, or a plot outside the trial
        needed = {key: name, "treatment": treatment} | ({"block": block} if has_blocks else {})
        for title, cell in needed.items():
            if not cell:
                raise SlrqError(f"{path}, row {number}: its {title} is blank")
        if plots.setdefault(name, Plot(treatment, block)) != (treatment, block):
            raise SlrqError(
                f"{path}, row {number}: {key} {name} has another treatment or block further up; "
                "give each its own name"
            )
    return plots


def _match(folders: list[str], rows: list[str], key: str) -> dict[str, str]:
    """Each folder's row. `Plot_04` is the table's `4`, unless another could be meant."""

    def loose(name: str) -> str:
        bare = tidy(name).casefold().removeprefix(key.casefold())
        parts = re.findall(r"[0-9]+|[^\W_0-9]+", re.sub(r"^(\d+)[.,]0$", r"\1", bare))
        return " ".join(part.lstrip("0") or "0" for part in parts)

    exact = {row.casefold(): row for row in rows}
    rivals = Counter(map(loose, rows))
    near = {loose(row): row for row in rows if rivals[loose(row)] == 1}
    found = {
        folder: exact.get(tidy(folder).casefold(), near.get(loose(folder))) for folder in folders
    }
    return {folder: row for folder, row in found.items() if row is not None}
