"""Finding copies of one photo, even if rotated, mirrored, cropped, relit, resized or saved again.

An index of keypoints proposes a few photos for each, and laying one over the other decides.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from slrq_train.data.keypoint_index import propose_copies
from slrq_train.data.registration import same_photo
from slrq_train.data.signature import Signature


def copy_links(signatures: Sequence[Signature]) -> list[tuple[int, int]]:
    """Index pairs of copies: not every pair, but enough to connect each photo's copies."""
    copies = DisjointSet(range(len(signatures)))
    links: list[tuple[int, int]] = []
    searched = list(range(len(signatures)))
    # A photo's closest copies crowd out its others, so groups that grew are searched again.
    # Their number at least halves each time.
    while searched:
        groups = np.array([copies[k] for k in searched])
        grown = []
        for proposals in propose_copies([signatures[k] for k in searched], groups):
            for photo, other, mirrored in proposals:
                a, b = searched[photo], searched[other]
                if not copies.connected(a, b) and same_photo(
                    signatures[a], signatures[b], mirrored
                ):
                    copies.merge(a, b)
                    links.append((a, b))
                    grown.append(a)
        roots = {copies[k] for k in grown}
        searched = [k for k in searched if copies[k] in roots]
    return links


def copy_pairs(these: Sequence[Signature], those: Sequence[Signature]) -> list[tuple[int, int]]:
    """Each of `these` that has a copy among `those`, with one such copy, as a pair of indices."""
    signatures = [*these, *those]
    sides = np.arange(len(signatures)) < len(these)
    pairs = []
    for proposals in propose_copies(signatures, sides)[: len(these)]:
        for photo, other, mirrored in proposals:
            if same_photo(signatures[photo], signatures[other], mirrored):
                pairs.append((photo, other - len(these)))
                break
    return pairs
