"""Photos that are known to be readable, and their pixels at whatever size a network needs."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.messages import count, join_names, log, progress
from slrq.photos.decode import BadPhoto, decode, open_photo, resize
from slrq.photos.identity import file_id
from slrq_train.data.scratch import ScratchArray
from slrq_train.data.signature import Signature, perceptual_signature


@dataclass(frozen=True)
class Photo:
    path: str
    id: str
    signature: Signature  # by which its copies are found
    digest: bytes  # of its pixels


class Photos:
    """Each size is decoded from the files once, when it is first asked for."""

    def __init__(self, photos: Sequence[Photo], pixels: np.ndarray) -> None:
        self._photos = photos
        self._pixels = {pixels.shape[1]: pixels}

    def __len__(self) -> int:
        return len(self._photos)

    def __iter__(self) -> Iterator[Photo]:
        return iter(self._photos)

    @property
    def paths(self) -> list[str]:
        return [photo.path for photo in self._photos]

    @property
    def signatures(self) -> list[Signature]:
        return [photo.signature for photo in self._photos]

    def pixels(self, size: int) -> np.ndarray:
        """(photos, size, size, 3) bytes."""
        if size not in self._pixels:
            self._pixels[size] = self._decode(size)
        return self._pixels[size]

    def at(self, size: int) -> Photos:
        """At a size that is needed only for a while: its pixels go when the result does."""
        return self if size in self._pixels else Photos(self._photos, self._decode(size))

    def only(self, indices: Sequence[int] | np.ndarray) -> Photos:
        """Some of the photos, given by rising indices."""
        if len(indices) == len(self):
            return self
        size, pixels = next(iter(self._pixels.items()))
        kept = _on_disk((pixels[k] for k in indices), size)
        return Photos([self._photos[k] for k in indices], kept)

    def _decode(self, size: int) -> np.ndarray:
        decoded = map_in_order(partial(_decode_again, size=size), self.paths)
        return _on_disk(progress(decoded, len(self), "Reading"), size)


class PhotoReader:
    """Decodes photos at one size, batch after batch."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._store = _pixel_store(size)
        self._signatures: dict[tuple[bytes, float], Signature] = {}  # exact copies share one
        self.photos: list[Photo] = []

    def read(self, paths: Sequence[str]) -> list[int]:
        """Keep the readable photos and name the others. Returns the indices of the former."""
        readable = []
        failures = []
        results = map_in_order(self._try_reading, paths)
        for index, result in enumerate(progress(results, len(paths), "Reading")):
            if isinstance(result, str):
                failures.append(f"{paths[index]} ({result})")
                continue
            photo, pixels = result
            readable.append(index)
            self.photos.append(photo)
            self._store.extend(pixels[None])
        if failures:
            unread = count(len(failures), "photo")
            log.warning("Could not read %s: %s", unread, join_names(failures))
        return readable

    def finish(self) -> Photos:
        return Photos(self.photos, self._store.finish())

    def _try_reading(self, path: str) -> tuple[Photo, np.ndarray] | str:
        """The photo and its pixels, or why it cannot be read."""
        try:
            with open_photo(path, self._size) as image:
                pixels = np.asarray(resize(image, (self._size, self._size)))
                aspect = image.width / image.height
        except BadPhoto as bad:
            return str(bad)
        digest = hashlib.sha256(pixels.tobytes()).digest()
        if (digest, aspect) not in self._signatures:
            self._signatures[digest, aspect] = perceptual_signature(pixels, aspect)
        return Photo(path, file_id(path), self._signatures[digest, aspect], digest), pixels


def _decode_again(path: str, size: int) -> np.ndarray:
    try:
        return decode(path, size)
    except BadPhoto as bad:
        raise SlrqError(f"{path}: can no longer be read: {bad}") from bad


def _on_disk(pictures: Iterable[np.ndarray], size: int) -> np.ndarray:
    store = _pixel_store(size)
    for pixels in pictures:
        store.extend(pixels[None])
    return store.finish()


def _pixel_store(size: int) -> ScratchArray:
    store = ScratchArray()
    store.extend(np.empty((0, size, size, 3), np.uint8))  # so that it has a shape with no photos
    return store
