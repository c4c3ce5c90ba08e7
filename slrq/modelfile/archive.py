"""The zip file itself: its limits, its checksums, and arrays as its members."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from slrq.errors import SlrqError

MANIFEST = "manifest.json"
MAX_MODEL_BYTES = 2**30
MAX_MANIFEST_BYTES = 2**20


class NewMembers:
    """The members of a file that is to be written. Adding one gives back its name."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def add(self, name: str, data: bytes) -> str:
        self.contents[name] = data
        return name

    def add_array(self, name: str, values: np.ndarray) -> str:
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(values), allow_pickle=False)
        return self.add(f"{name}.npy", buffer.getvalue())

    def add_ids(self, name: str, ids: frozenset[str]) -> str:
        return self.add(f"{name}.txt", "\n".join(sorted(ids)).encode())

    def checksums(self) -> dict[str, str]:
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.contents.items()}

    def write(self, path: Path, manifest: bytes) -> None:
        """No time is recorded, so the same model always gives the same bytes."""
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in {MANIFEST: manifest, **self.contents}.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, data)


class StoredMembers:
    """The members of an open file, each checked as it is read."""

    def __init__(self, archive: zipfile.ZipFile, checksums: Mapping[str, str]) -> None:
        self._archive = archive
        self._checksums = checksums

    def read(self, name: str) -> bytes:
        data = _unpack(self._archive, name)
        if hashlib.sha256(data).hexdigest() != self._checksums.get(name):
            raise SlrqError(f"damaged: {name} does not match its checksum")
        return data

    def ids(self, name: str) -> frozenset[str]:
        return frozenset(self.read(name).decode().split())

    def array(self, name: str) -> np.ndarray:
        values = np.lib.format.read_array(io.BytesIO(self.read(name)), allow_pickle=False)
        if values.dtype.kind != "f" or not np.isfinite(values).all():
            raise SlrqError(f"damaged: {name} does not hold finite numbers")
        return values


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    """Refuses what is no model, or too large a one, before anything is unpacked."""
    starts_as_zip = file.read(4) == b"PK\x03\x04"
    if not zipfile.is_zipfile(file):
        raise SlrqError("damaged: the file is cut short" if starts_as_zip else "not an slrq model")
    archive = zipfile.ZipFile(file)
    if MANIFEST not in archive.namelist():
        raise SlrqError("not an slrq model: it has no manifest")
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_MODEL_BYTES or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise SlrqError(
            f"larger than a model may be ({MAX_MODEL_BYTES >> 30} GB unpacked, "
            f"with a manifest of {MAX_MANIFEST_BYTES >> 20} MB)"
        )
    return archive


def read_manifest(archive: zipfile.ZipFile) -> bytes:
    return _unpack(archive, MANIFEST)


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the member's stated size, which was checked against the limit."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise SlrqError(f"damaged: {name} is packed in a way that slrq never uses")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)
