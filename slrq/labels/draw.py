"""An audit table's `draw` column, which marks its rows as drawn at random."""

import re
from typing import NamedTuple

DRAW = "draw"

_DRAW = re.compile(r"(\d{1,6})\s+of\s+(\d{1,6})", re.IGNORECASE)


class Draw(NamedTuple):
    """A photo's place in the order of the draw, from 1, and the number of photos drawn."""

    place: int
    total: int

    def __str__(self) -> str:
        """In words, so that no spreadsheet reformats it, and padded, so that it sorts."""
        return f"{self.place:0{len(str(self.total))}} of {self.total}"


def read_draw(cell: str) -> Draw | None:
    """None for a row that was not drawn, such as one added by hand."""
    match = _DRAW.fullmatch(cell)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        return None
    return Draw(int(match[1]), int(match[2]))
