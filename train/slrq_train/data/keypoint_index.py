"""Which photos have like keypoints, found with random projection trees in n log n time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slrq_train.data.signature import MIRROR_SIGNS, Signature

_INDEXED_KEYPOINTS = 40
_TREES = 6
_LEAF_KEYPOINTS = 512
_PROPOSALS = 3
_CLOSE = 0.02  # the squared distance over which a match's vote falls by a factor of e
_LEAST_VOTES = 0.04  # copies mostly get over 1; most strangers get less, and need no closer look
_SPLIT_SAMPLE = 32


class Proposal(NamedTuple):
    photo: int
    other: int
    mirrored: bool


def propose_copies(signatures: Sequence[Signature], groups: np.ndarray) -> list[list[Proposal]]:
    """For each photo, the few photos of other groups that are most like it, the likest first.

    Each keypoint votes for the photo that has its nearest neighbour.
    """
    indexed = [signature.descriptors[:_INDEXED_KEYPOINTS] for signature in signatures]
    owners = np.repeat(np.arange(len(indexed)), [len(each) for each in indexed])
    proposals: list[list[Proposal]] = [[] for _ in signatures]
    if not len(owners):
        return proposals
    neighbours, distances, mirrored = _nearest(np.concatenate(indexed), groups[owners])
    found = np.isfinite(distances)
    shape = (len(indexed), len(indexed), 2)
    ballots = np.ravel_multi_index(
        (owners[found], owners[neighbours[found]], mirrored[found]), shape
    )
    pairs, pair_of = np.unique(ballots, return_inverse=True)
    votes = np.bincount(pair_of, np.exp(-distances[found] / _CLOSE))
    likely = votes > _LEAST_VOTES
    ranked = pairs[likely][np.argsort(-votes[likely])]
    for photo, other, flip in zip(*np.unravel_index(ranked, shape), strict=True):
        if len(proposals[photo]) < _PROPOSALS:
            proposals[photo].append(Proposal(int(photo), int(other), bool(flip)))
    return proposals


def _nearest(
    descriptors: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's nearest in another group, their squared distance, and whether it is mirrored."""
    # The trees see only what a mirror leaves alone, so that mirror images share a leaf.
    even = descriptors[:, MIRROR_SIGNS > 0].astype(np.float32, order="C")
    odd = descriptors[:, MIRROR_SIGNS < 0].astype(np.float32, order="C")
    squares = np.einsum("ij,ij->i", even, even) + np.einsum("ij,ij->i", odd, odd)
    neighbours = np.zeros(len(groups), int)
    distances = np.full(len(groups), np.inf)
    rng = np.random.default_rng(0)
    for _ in range(_TREES):
        for leaf in _leaves(even, np.arange(len(groups)), rng):
            closeness = np.abs(odd[leaf] @ odd[leaf].T)
            closeness += even[leaf] @ even[leaf].T
            closeness -= squares[leaf] / 2
            closeness[groups[leaf, None] == groups[leaf]] = -np.inf
            best = closeness.argmax(axis=1)
            distance = squares[leaf] - 2 * closeness[np.arange(len(leaf)), best]
            nearer = distance < distances[leaf]
            neighbours[leaf[nearer]] = leaf[best[nearer]]
            distances[leaf[nearer]] = distance[nearer]
    return neighbours, distances, np.einsum("ij,ij->i", odd, odd[neighbours]) < 0


def _leaves(x: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve `rows` again and again, each time along a random direction in which they spread."""
    if len(rows) <= _LEAF_KEYPOINTS:
        yield rows
        return
    sample = x[rng.choice(rows, _SPLIT_SAMPLE)]
    sample -= sample.mean(axis=0)
    direction = sample.T @ (sample @ rng.standard_normal(x.shape[1], np.float32))
    half = len(rows) // 2
    order = np.argpartition(x.take(rows, axis=0) @ direction, half)
    yield from _leaves(x, rows[order[:half]], rng)
    yield from _leaves(x, rows[order[half:]], rng)
