"""What a user would pick instead of slrq: logistic regression on a frozen DINOv2-B."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from slrq.photos.decode import decode
from slrq_train.backbone.augment import on_device
from slrq_train.device import mixed_precision

_SIZE = 252


def probe_accuracy(
    photos: Sequence[str], labels: Sequence[str], tests: Sequence[str], truth: Sequence[str]
) -> float:
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    probe.fit([_features(photo) for photo in photos], labels)
    return float(probe.score([_features(photo) for photo in tests], truth))


@cache
@torch.no_grad()
def _features(photo: str) -> np.ndarray:
    """The class token and the mean patch."""
    net = _network()
    mean, spread = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    pixels = on_device(np.array([decode(photo, _SIZE)]), "cpu") / 255
    with mixed_precision("cpu"):
        tokens = net.forward_features((pixels - mean) / spread)[0].float()
    return torch.cat([tokens[0], tokens[1:].mean(dim=0)]).numpy()


@cache
def _network() -> torch.nn.Module:
    name = "vit_base_patch14_dinov2.lvd142m"
    return timm.create_model(name, pretrained=True, img_size=_SIZE, num_classes=0).eval()
