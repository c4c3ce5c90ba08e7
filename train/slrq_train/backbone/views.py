"""Views of photos after a network's frozen stages, computed once for every fit that shares them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from slrq_train.backbone.embed import Embedded, batches_of, over_batches, pixel_batches
from slrq_train.backbone.network import Early, Network
from slrq_train.data.photos import Photos
from slrq_train.data.scratch import ScratchArray
from slrq_train.device import mixed_precision
from slrq_train.side_by_side import side_by_side


@dataclass(frozen=True)
class Views:
    """`each` views of every photo. They are made when first asked for, and kept on disk.

    `alter` takes a batch of pixels and the batch's number, which seeds its chance.
    """

    start: Network
    photos: Photos
    each: int = 1
    alter: Callable[[torch.Tensor, int], torch.Tensor] = lambda pixels, _: pixels
    low_precision: bool = False

    def prepare(self) -> None:
        """Make the views now, so that several threads can then read them."""
        _ = self._stored

    def rows(self, photos: np.ndarray) -> np.ndarray:
        """Every view of these photos: all their first ones, then their second ones, and so on."""
        return (np.arange(self.each)[:, None] * len(self.photos) + photos).ravel()

    def random_rows(self, photos: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.each, size=len(photos)) * len(self.photos) + photos

    def batch(self, rows: np.ndarray) -> Early:
        moments, maps = (
            torch.from_numpy(part[rows]).to(self.start.device) for part in self._stored
        )
        return Early(moments, maps.float().permute(0, 3, 1, 2))

    def batches(self, photos: np.ndarray) -> Iterator[Early]:
        self.prepare()
        return map(self.batch, batches_of(self.rows(photos), self.start.device))

    def embed(self, network: Network, photos: np.ndarray) -> Embedded:
        """Every view of these photos, by `start` or by a network that was fine-tuned from it."""

        def finish(early: Early) -> tuple[torch.Tensor, ...]:
            with mixed_precision(network.device, self.low_precision):
                return network.finish(early)[:2]

        return Embedded(*over_batches(finish, self.batches(photos), network.device))

    @cached_property
    def _stored(self) -> tuple[np.ndarray, np.ndarray]:
        moments = ScratchArray()
        maps = ScratchArray()
        device = self.start.device
        indices = np.tile(np.arange(len(self.photos)), self.each)
        batches = enumerate(pixel_batches(self.photos, self.start.size, device, indices))
        for early in side_by_side(self._make, batches, device):
            moments.extend(early.moments.cpu().numpy())
            maps.extend(early.maps.permute(0, 2, 3, 1).half().cpu().numpy())
        return moments.finish(), maps.finish()

    @torch.no_grad()
    def _make(self, batch: tuple[int, torch.Tensor]) -> Early:
        number, pixels = batch
        view = self.alter(pixels, number)
        with mixed_precision(self.start.device, self.low_precision):
            return self.start.early(view)
