"""Finding the files that have the same bytes, while reading as few as possible."""

import os
from collections import defaultdict
from collections.abc import Set

from slrq.photos.identity import file_id


def find_copies(photos: Set[str], among: Set[str]) -> list[list[str]]:
    """The sets of two or more identical files, of the sizes that `photos` have."""
    if not photos:
        return []
    by_size = defaultdict(list)
    for photo in sorted(photos | among):
        by_size[_size(photo)].append(photo)
    by_content = defaultdict(list)
    for size, same_size in by_size.items():
        if size and len(same_size) > 1 and not photos.isdisjoint(same_size):
            for photo in same_size:
                by_content[file_id(photo)].append(photo)
    return [same for content, same in by_content.items() if content and len(same) > 1]


def _size(photo: str) -> int:
    """0 for a file that cannot be read, which like an empty one is no photo's copy."""
    try:
        return os.path.getsize(photo)
    except OSError:
        return 0
