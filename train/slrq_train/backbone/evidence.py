"""Evidence maps for a network that was not fine-tuned."""

import numpy as np
import torch
from sklearn.linear_model import Ridge

from slrq_train.backbone.embed import over_batches
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.sampling import balanced_subset

_MOST_PHOTOS = 600


def fit_maps(network: Network, labelled: LabelledPhotos, plain: Views, indices: np.ndarray) -> None:
    """Give the network a linear fit of each symptom, to be read at each place.

    What photos without the symptom show at a place, such as a corner, is not evidence.
    """
    some = indices[balanced_subset(labelled.labels[indices], _MOST_PHOTOS)]
    (maps,) = over_batches(
        lambda early: [network.evidence_features(early)], plain.batches(some), network.device
    )
    means = maps.mean(axis=(2, 3))
    present = labelled.class_maps[labelled.labels[some]]
    ridge = Ridge(alpha=float(means.var(axis=0).sum()) + 1e-9).fit(means, present.astype(float))
    slopes = ridge.coef_.reshape(present.shape[1], -1)
    absent = ~present / np.maximum(np.sum(~present, axis=0), 1)
    baseline = np.einsum("ps,pchw,sc->shw", absent, maps, slopes, optimize=True)
    with torch.no_grad():
        network.symptom_conv.weight.copy_(torch.tensor(slopes)[:, :, None, None])
        network.baseline.copy_(torch.tensor(baseline))
