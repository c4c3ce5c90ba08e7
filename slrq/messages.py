"""What slrq tells the user while it works. All of it goes to the `slrq` logger or its stream."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence

log = logging.getLogger("slrq")

_SECONDS_A_LINE = 30
_MOST_NAMED = 20


def progress[Item](
    items: Iterable[Item], total: int, doing: str, unit: str = "photo"
) -> Iterator[Item]:
    """A bar on a terminal, and an occasional plain line in a job's log. Both give the time left."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()  # pythonw.exe has no streams
    if on_terminal and log.isEnabledFor(logging.INFO) and total > 1:
        from tqdm import tqdm

        yield from tqdm(items, desc=doing, total=total, unit=unit, leave=False)
        return
    started = time.monotonic()
    last = started
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last >= _SECONDS_A_LINE:
            left = duration((now - started) / done * (total - done))
            log.info("%s: %s of %s, %s left", doing, f"{done:,}", count(total, unit), left)
            last = now


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def join_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def first_line(error: BaseException) -> str:
    """Libraries' errors may run to pages, or say nothing."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def last_line(output: str) -> str:
    """Where a program that failed says why."""
    return output.strip().rpartition("\n")[2]


def legible(text: str) -> str:
    """Text that any encoder accepts: a file name's undecodable bytes are shown as \\xNN."""
    try:
        data = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a name on Windows may hold half of a UTF-16 pair
        data = text.encode("utf-8", "backslashreplace")
    return data.decode("utf-8", "backslashreplace")


def for_terminal(text: str) -> str:
    """Legible text in which no control character of a user's can act on the terminal."""
    return "".join(
        ascii(char)[1:-1] if (char < " " and char != "\n") or "\x7f" <= char <= "\x9f" else char
        for char in legible(text)
    )


def text_table(rows: Sequence[Sequence[object]]) -> str:
    """A plain table: the first column to the left, the others to the right."""
    cells = [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in cells
    )
