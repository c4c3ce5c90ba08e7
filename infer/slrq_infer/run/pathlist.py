"""A list of paths, as `find`, `dir` or a person writes it."""

import os
import re
from typing import IO

from slrq.errors import SlrqError

MAX_LIST_BYTES = 2**28


def read_paths(stream: IO[bytes]) -> list[str]:
    """One path a line, or split by NUL. The bytes are a file name's own, in no encoding."""
    data = stream.read(MAX_LIST_BYTES + 1)
    if len(data) > MAX_LIST_BYTES:
        raise SlrqError(f"{stream.name}: a list of paths may be {MAX_LIST_BYTES >> 20} MB at most")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # PowerShell's `>`
        data = os.fsencode(data.decode("utf-16", "replace"))
    text = os.fsdecode(data).removeprefix("\ufeff")
    if "\0" in text:
        return [path for path in text.split("\0") if path]
    lines = (line for line in re.split("[\r\n]+", text) if line.strip())
    return [line if os.path.lexists(line) else line.strip().strip('"') for line in lines]
