"""Arrays in unnamed temporary files, so that thousands of photos need little memory."""

import tempfile

import numpy as np

from slrq.errors import SlrqError


class ScratchArray:
    """Rows are appended, and then read as one array."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the map outlives any block)
        self._empty = np.empty(0)
        self._rows = 0

    def extend(self, rows: np.ndarray) -> None:
        try:
            self._file.write(rows.tobytes())
            self._file.flush()
        except OSError as error:
            raise SlrqError(
                f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
            ) from error
        self._empty = np.empty((0, *rows.shape[1:]), rows.dtype)
        self._rows += len(rows)

    def finish(self) -> np.ndarray:
        with self._file:
            shape = (self._rows, *self._empty.shape[1:])
            if not self._file.tell():
                return np.empty(shape, self._empty.dtype)
            return np.memmap(self._file, self._empty.dtype, "c", shape=shape)
