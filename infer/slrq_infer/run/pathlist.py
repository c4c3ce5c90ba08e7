"""A list of paths, as `find`, `dir` or a person writes it."""

import codecs
import os
import sys
from contextlib import suppress
from typing import IO

from slrq.errors import SlrqError

MAX_LIST_BYTES = 2**28


def read_paths(stream: IO[bytes]) -> list[str]:
    """One path a line, or split by NUL. The bytes are first taken as a file name's own."""
    data = stream.read(MAX_LIST_BYTES + 1)
    if len(data) > MAX_LIST_BYTES:
        raise SlrqError(f"{stream.name}: a list of paths may be {MAX_LIST_BYTES >> 20} MB at most")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # PowerShell's `>`
        data = os.fsencode(data.decode("utf-16", "replace"))
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:
        return _decoded([path for path in data.split(b"\0") if path])
    lines = (line for line in data.splitlines() if line.strip())
    return _decoded([line if os.path.lexists(line) else line.strip().strip(b'"') for line in lines])


def _decoded(paths: list[bytes]) -> list[str]:
    """`dir` and Excel write in a code page. A reading of it counts if it names a file."""
    unfound = [path for path in paths if not path.isascii() and not os.path.lexists(path)]
    readings = _in_own_code_pages(unfound)
    unfound = [path for path in unfound if path not in readings]
    if unfound:
        from slrq.storage.text import decode_text

        with suppress(ValueError):
            text = decode_text(b"\n".join(unfound))
            both = zip(unfound, text.split("\n"), strict=True)
            readings |= {path: reading for path, reading in both if os.path.lexists(reading)}
    encoding = sys.getfilesystemencoding()
    return [readings.get(path) or path.decode(encoding, "surrogateescape") for path in paths]


def _in_own_code_pages(paths: list[bytes]) -> dict[bytes, str]:
    """Windows knows its console's and its programs'. One accent is too little to guess them by."""
    code_pages = ("oem", "ansi") if sys.platform == "win32" else ()
    readings = ((path, path.decode(page, "replace")) for path in paths for page in code_pages)
    return {path: reading for path, reading in readings if os.path.lexists(reading)}
