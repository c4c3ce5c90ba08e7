"""Decoding many photos into a store, with what identifies each."""

import hashlib
from functools import partial

import numpy as np

from slrq.cores import map_in_order
from slrq.messages import count, join_names, log, progress
from slrq.photos.decode import BadPhoto, decode
from slrq_train.data.copies import sketch
from slrq_train.data.store import PixelStore


class Reader:
    def __init__(self, size: int) -> None:
        self._store, self._decode = PixelStore(size), partial(_decoded, size=size)
        self._sketches: list[np.ndarray] = []
        self.digests: list[bytes] = []

    def read(self, paths: list[str]) -> list[int]:
        """Store the readable photos, name the others, and return the positions of the former."""
        good, bad = [], []
        for k, found in enumerate(
            progress(map_in_order(self._decode, paths), len(paths), "Reading")
        ):
            if isinstance(found, str):
                bad.append(f"{paths[k]} ({found})")
            else:
                good.append(k)
                self._store.add(found[0])
                self._sketches.append(found[1])
                self.digests.append(found[2])
        if bad:
            log.warning("Could not read %s: %s", count(len(bad), "photo"), join_names(bad))
        return good

    def finished(self) -> tuple[np.ndarray, np.ndarray]:
        return self._store.finished(), np.array(self._sketches)


def _decoded(path: str, size: int) -> tuple[np.ndarray, np.ndarray, bytes] | str:
    try:
        pixels = decode(path, size)
    except BadPhoto as bad:
        return str(bad)
    return pixels, sketch(pixels), hashlib.sha256(pixels.tobytes()).digest()
