"""Decoded photos, kept in an unnamed temporary file so that thousands need little memory."""

import tempfile

import numpy as np

from slrq.errors import SlrqError


class PixelStore:
    def __init__(self, size: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the map outlives any block)
        self._shape = (size, size, 3)
        self._count = 0

    def add(self, pixels: np.ndarray) -> None:
        try:
            self._file.write(pixels.tobytes())
            self._file.flush()
        except OSError as error:
            raise SlrqError(
                f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
            ) from error
        self._count += 1

    def finished(self) -> np.ndarray:
        """(photos, size, size, 3)."""
        with self._file:
            if not self._count:
                return np.empty((0, *self._shape), np.uint8)
            return np.memmap(self._file, np.uint8, "c", shape=(self._count, *self._shape))
