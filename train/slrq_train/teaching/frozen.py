"""A frozen teacher's description of photos. It has seen no label, so it serves every fold."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from slrq.errors import SlrqError
from slrq.messages import progress
from slrq_train.backbone.embed import over_batches, pixel_batches
from slrq_train.backbone.weights import load_pretrained
from slrq_train.data.photos import Photos
from slrq_train.device import has_bf16
from slrq_train.recipe import BackboneSettings
from slrq_train.run import Run, Stage
from slrq_train.side_by_side import side_by_side
from slrq_train.teaching.codebook import Codebook
from slrq_train.teaching.cotraining import standardise

_DEPTHS = (0.5, 0.75, 1.0)  # the blocks that are read, as shares of the network's depth
_PHOTOS_FOR_A_CODEBOOK = 64
_PHOTOS_A_CHECKPOINT = 256


class _Output(NamedTuple):
    statistics: torch.Tensor  # (photos, values)
    patches: torch.Tensor  # (photos, patches, channels)


class FrozenTeacher:
    def __init__(self, settings: BackboneSettings, device: str) -> None:
        net = load_pretrained(settings, drop_path=0).eval()
        if not hasattr(net, "forward_intermediates"):
            raise SlrqError(f"{settings.name}: timm gives no feature maps for this backbone")
        self._name = settings.name
        self._size = settings.size
        self._device = device
        self._precision = torch.bfloat16 if has_bf16(device) else torch.float32
        self._net = net.to(device, self._precision)
        self._mean, self._spread = (
            255 * torch.tensor(net.pretrained_cfg[name], device=device).view(3, 1, 1)
            for name in ("mean", "std")
        )
        try:
            self._run(torch.zeros(1, 3, self._size, self._size, device=device))
        except (RuntimeError, AssertionError) as error:
            raise SlrqError(f"{settings.name} cannot take {self._size} pixels: {error}") from error

    def describe(self, photos: Sequence[Photos], run: Run, stage: Stage) -> np.ndarray:
        """A row for each photo of each set in turn. The last set gives the codebook."""
        photos = [own.at(self._size) for own in photos]
        codebook = self._fit_codebook(photos[-1])

        def describe_batch(pixels: torch.Tensor) -> list[torch.Tensor]:
            output = self._run(pixels)
            return [torch.cat([output.statistics, codebook.peaks(output.patches)], dim=1)]

        def describe_some(own: Photos, start: int) -> np.ndarray:
            some = np.arange(start, min(start + _PHOTOS_A_CHECKPOINT, len(own)))
            return over_batches(describe_batch, self._batches(own, some), self._device)[0]

        pieces = [
            (stage.part(f"set {k} from {start}"), partial(describe_some, own, start))
            for k, own in enumerate(photos)
            for start in range(0, len(own), _PHOTOS_A_CHECKPOINT)
        ]
        shown = progress(pieces, len(pieces), f"Asking {self._name}", "part")
        values = np.concatenate([run.once(part, compute) for part, compute in shown])
        statistics, peaks = np.hsplit(values, [-len(codebook.words)])
        return np.hstack([standardise(statistics), standardise(peaks)]) / np.float32(np.sqrt(2))

    def _fit_codebook(self, photos: Photos) -> Codebook:
        some = np.unique(np.linspace(0, len(photos) - 1, _PHOTOS_FOR_A_CODEBOOK).astype(int))
        outputs = side_by_side(self._run, self._batches(photos, some), self._device)
        return Codebook.fit(torch.cat([output.patches for output in outputs]).flatten(0, 1))

    def _batches(self, photos: Photos, indices: np.ndarray) -> Iterator[torch.Tensor]:
        return pixel_batches(photos, self._size, self._device, indices, quiet=True)

    @torch.no_grad()
    def _run(self, pixels: torch.Tensor) -> _Output:
        """Each block's class token, and its patches' mean, spread and peak; and the patches of
        the last blocks that share a grid."""
        tokens, maps = self._blocks(((pixels - self._mean) / self._spread).to(self._precision))
        by_block = [each.flatten(2).transpose(1, 2) for each in maps]
        statistics = [token.float() for token in tokens]
        for patches in (each.float() for each in by_block):
            mean = patches.mean(dim=1)
            variance = (patches * patches).mean(dim=1) - mean * mean
            statistics += [mean, variance.clamp(min=0).sqrt(), patches.amax(dim=1)]
        last = [each for each in by_block[-2:] if each.shape[1] == by_block[-1].shape[1]]
        return _Output(torch.cat(statistics, dim=1), torch.cat(last, dim=2))

    def _blocks(self, x: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        depth = len(self._net.feature_info)
        indices = sorted({max(round(share * depth) - 1, 0) for share in _DEPTHS})
        read = partial(
            self._net.forward_intermediates, x, indices, norm=True, intermediates_only=True
        )
        if not getattr(self._net, "has_class_token", False):
            return [], read()
        maps, prefixes = zip(*read(return_prefix_tokens=True), strict=True)
        return [prefix[:, 0] for prefix in prefixes], list(maps)
