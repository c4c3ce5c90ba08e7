"""The photos that an audit was drawn from, recorded so that a spreadsheet can carry them.

A list of their ids would not fit in a cell, and would lose photos with every deleted row. So the
record is a Bloom filter, cut into one piece a row. A piece that is lost says yes to everything:
no member is ever missed, and a stranger only becomes a little likelier to pass for one. One in
200 million does with every piece, and one in 3,000 with half. A digest confirms the whole.
"""

import hashlib
import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from slrq.photos.identity import CONTENT_ID, content_id

_BYTES_A_PHOTO = 5
_PROBES = 28  # the best number for 40 bits a photo
_LEAST_BYTES = 128  # in a smaller filter, a photo's probes would often coincide
_PHOTOS_A_BATCH = 10_000
_MOST_PHOTOS = 10_000_000

_SUMMARY = re.compile(rf"(\d{{1,8}}) photos and (\d{{1,8}}) trained on ({CONTENT_ID.pattern})")
_PIECE = re.compile(r"x([0-9a-f]{8})((?:[0-9a-f]{2})+)")


class Summary(NamedTuple):
    """What every row of an audit says of its population."""

    photos: int
    trained_on: int  # further photos, which were there but could not be drawn
    digest: str

    @classmethod
    def of(cls, members: Set[str], trained_on: Set[str]) -> Self:
        return cls(len(members), len(trained_on), _digest(members))

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        match = _SUMMARY.fullmatch(cell.casefold())
        if not match or int(match[1]) + int(match[2]) > _MOST_PHOTOS:
            return None
        return cls(int(match[1]), int(match[2]), match[3])

    def __str__(self) -> str:
        return f"{self.photos} photos and {self.trained_on} trained on {self.digest}"


class Census(NamedTuple):
    """Some photos' content ids, by how they stand to an audit's population."""

    members: frozenset[str]
    trained_on: frozenset[str]  # there at the draw, but the model had seen their labels
    later: frozenset[str]  # not there at the draw
    complete: bool  # `members` is exactly the population


@dataclass(frozen=True, eq=False)
class Population:
    """Tells the photos that an audit was drawn from, by their content ids."""

    summary: Summary
    _filter: np.ndarray  # (pieces, bytes)

    @classmethod
    def of(cls, members: Set[str], trained_on: Set[str], pieces: int) -> Self:
        summary = Summary.of(members, trained_on)
        bits = np.zeros(8 * pieces * _piece_bytes(summary, pieces), bool)
        for kind, photo_ids in (("member", members), ("trained on", trained_on)):
            for batch in _batches(photo_ids):
                bits[_probes(kind, batch, len(bits))] = True
        return cls(summary, np.packbits(bits).reshape(pieces, -1))

    @classmethod
    def from_pieces(cls, summary: Summary, pieces: Mapping[int, str], total: int) -> Self:
        """From those that are left, by their index. One that was altered counts as lost."""
        rows = np.full((total, _piece_bytes(summary, total)), 0xFF, np.uint8)
        for index, text in pieces.items():
            match = _PIECE.fullmatch(text.casefold())
            data = bytes.fromhex(match[2]) if match else b""
            if match and len(data) == rows.shape[1] and match[1] == _checksum(index, data):
                rows[index] = np.frombuffer(data, np.uint8)
        return cls(summary, rows)

    def pieces(self) -> list[str]:
        """As text that no spreadsheet takes for a number."""
        rows = (row.tobytes() for row in self._filter)
        return [f"x{_checksum(index, data)}{data.hex()}" for index, data in enumerate(rows)]

    @property
    def false_positive_rate(self) -> float:
        """The chance that a photo which came later passes for a member."""
        return float(np.unpackbits(self._filter).mean() ** _PROBES)

    def census(self, photo_ids: Iterable[str]) -> Census:
        """Sort photos, such as those of a results file, into members and others."""
        given = frozenset(photo_ids) - {""}
        members = self._passing("member", given)
        trained_on = self._passing("trained on", given - members)
        complete = _digest(members) == self.summary.digest
        return Census(members, trained_on, given - members - trained_on, complete)

    def _passing(self, kind: str, photo_ids: Set[str]) -> frozenset[str]:
        bits = np.unpackbits(self._filter)
        passing = []
        for batch in _batches(photo_ids):
            passes = bits[_probes(kind, batch, len(bits))].all(axis=1)
            passing += [batch[k] for k in np.flatnonzero(passes)]
        return frozenset(passing)


def _piece_bytes(summary: Summary, pieces: int) -> int:
    whole = _BYTES_A_PHOTO * (summary.photos + summary.trained_on)
    return math.ceil(max(whole, _LEAST_BYTES) / pieces)


def _probes(kind: str, photo_ids: Sequence[str], bits: int) -> np.ndarray:
    """Each photo's places in the filter: (photos, probes)."""
    hashes = (hashlib.shake_128(f"{kind} {each}".encode()) for each in photo_ids)
    data = b"".join(each.digest(4 * _PROBES) for each in hashes)
    return np.frombuffer(data, "<u4").reshape(-1, _PROBES) % bits


def _batches(photo_ids: Set[str]) -> list[list[str]]:
    listed = list(photo_ids)
    return [listed[k : k + _PHOTOS_A_BATCH] for k in range(0, len(listed), _PHOTOS_A_BATCH)]


def _digest(photo_ids: Set[str]) -> str:
    return content_id("".join(sorted(photo_ids)).encode())


def _checksum(index: int, data: bytes) -> str:
    return f"{zlib.crc32(data, index):08x}"
