"""Finding the photos under the paths that a user gave."""

import hashlib
import os
import re
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from slrq.errors import SlrqError
from slrq.messages import count, join_names, log
from slrq.ordering import path_order
from slrq.photos.formats import NOT_PHOTOS, PHOTO_SUFFIXES, holds_a_photo
from slrq.storage.files import exists

PathName = str | os.PathLike[str]

# Bins, snapshots and thumbnails hold photos that are not the user's to diagnose or learn from.
# A leading @ or # alone proves nothing: "#3" is a fine name for a plot.
_SYSTEM_NAME = re.compile(
    r"""
    \..*                                                    # hidden
    | [$@\#]recycle([-_ .]?bin)? | recycle[rd] | recycle[-_ .]bin | trashbox
    | network\ trash\ folder | @sharebin
    | [@\#~]snapshots? | ~snapsht | @recently-snapshot | @sharesnap | @gmt-\d{4}\..*
    | @eadir | @_*thumbs? | @transcode | @tmp | @syno.* | .*\.lrdata
    | system\ volume\ information | dfsrprivate | found\.\d{3} | lost\+found | lost\.dir
    | __macosx | temporary\ items | thevolumesettingsfolder
    | __pycache__ | thumbs\.db | desktop\.ini
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_ARCHIVE_SUFFIXES = frozenset(
    {".zip", ".zipx", ".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz", ".zst"}
)


@dataclass
class Listing:
    photos: list[str] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # by suffix
    closed_folders: list[str] = field(default_factory=list)

    def report(self) -> None:
        """Tell the user of everything that was found and is not among the photos."""
        if self.passed_over:
            kinds = join_names([f"{n:,} {suffix}" for suffix, n in self.passed_over.most_common()])
            files = count(self.passed_over.total(), "file")
            log.warning("Passed over %s in formats that slrq does not read: %s", files, kinds)
        if self.passed_over.keys() & _ARCHIVE_SUFFIXES:
            log.warning("Photos inside an archive are not read; unpack it first")
        if self.closed_folders:
            log.warning("Could not look inside %s", join_names(self.closed_folders))


def path_key(path: PathName) -> str:
    """Equal for the spellings of one path: relative or absolute, and on Windows in any case."""
    return os.path.normcase(os.path.abspath(path))


def file_stamp(photo: str) -> str:
    """Changes when the file does: its size in bytes, and its time in nanoseconds."""
    try:
        status = os.stat(photo)
    except OSError, ValueError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def listing_digest(photos: Iterable[str]) -> str:
    """Equal for two runs that found the same photos."""
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(os.fsencode(photo) + b"\0")
    return digest.hexdigest()


def refuse_archive(path: str) -> None:
    """Raise if `path` is a zip file or the like."""
    if _suffix(path) in _ARCHIVE_SUFFIXES and os.path.isfile(path) and not holds_a_photo(path):
        raise SlrqError(f"{path}: this is an archive; unpack it first, and give the folder")


def find_photos(paths: Iterable[PathName], files: Iterable[str] = ()) -> Listing:
    """The photos under `paths` and `files`, each once, in `path_order`.

    One of `paths` that is missing or an archive is an error; one of `files` is listed, to get
    its own row.
    Hidden files and system folders are skipped. Links are followed, each folder once.
    """
    given = [os.fspath(path) for path in paths]
    for path in given:
        if not (os.path.islink(path) or exists(path)):
            raise SlrqError(f"{path}: no such file or folder")
        refuse_archive(path)
    listing = Listing()
    seen = set[str]()
    named = list[str]()
    folders = deque[str]()
    for path in sorted({*given, *files}, key=path_order):
        (folders if os.path.isdir(path) else named).append(path)
    while folders:
        folder = folders.popleft()
        real = os.path.realpath(folder)
        if real not in seen:
            seen.add(real)
            real_folders, links = _scan(folder, listing)
            # Links wait until last, so that a folder is listed under its own name if it can be.
            folders.extendleft(reversed(real_folders))
            folders.extend(links)
    walked = set(map(path_key, listing.photos)) if named else set()
    for path in named:
        whole = path_key(path)
        if whole not in walked:
            walked.add(whole)
            if _suffix(path) in NOT_PHOTOS:
                listing.passed_over[_suffix(path)] += 1
            else:
                listing.photos.append(path)
    listing.photos.sort(key=path_order)
    return listing


def _scan(folder: str, listing: Listing) -> tuple[list[str], list[str]]:
    """Add a folder's files to the listing; return its subfolders and its links to folders."""
    folders = list[str]()
    links = list[str]()
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if _SYSTEM_NAME.fullmatch(entry.name):
                    continue
                suffix = _suffix(entry.name)
                if entry.is_symlink() and os.path.isdir(entry.path):
                    links.append(entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif suffix in PHOTO_SUFFIXES or (
                    suffix not in NOT_PHOTOS and holds_a_photo(entry.path)
                ):
                    listing.photos.append(entry.path)
                else:
                    listing.passed_over[suffix or "with no extension"] += 1
    except OSError as error:
        listing.closed_folders.append(f"{folder} ({error.strerror})")
    return sorted(folders), sorted(links)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
