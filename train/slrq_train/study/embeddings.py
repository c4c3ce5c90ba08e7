"""The study's photos and their embeddings, which are computed once and cached."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import timm

from slrq import __version__
from slrq.errors import SlrqError
from slrq.labels.table import LabelRecord
from slrq.messages import count, join_names, log
from slrq.storage.files import atomic_write
from slrq_train.backbone.embed import embed
from slrq_train.backbone.network import Network
from slrq_train.backbone.weights import weights_file
from slrq_train.data.duplicates import copy_pairs
from slrq_train.data.labelled import load_labelled
from slrq_train.data.photos import PhotoReader, Photos
from slrq_train.recipe import BackboneSettings
from slrq_train.study.data import StudyData

COMPARED_BACKBONES = ("efficientnet_b3.ra2_in1k", "vit_small_patch14_dinov2.lvd142m")


@dataclass(frozen=True)
class EmbeddingCache:
    folder: Path
    device: str

    def embed(self, settings: BackboneSettings, photos: Photos) -> np.ndarray:
        digests = [photo.digest for photo in photos]
        key = hashlib.sha256(msgspec.json.encode([__version__, settings, digests]))
        key.update(weights_file(settings).read_bytes())
        path = self.folder / f"{key.hexdigest()[:16]}.npy"
        if not path.exists():
            log.info("Embedding %s with %s", count(len(photos), "photo"), settings.name)
            network = Network(settings, symptoms=1).to(self.device)
            with atomic_write(path) as partial, partial.open("wb") as file:
                np.save(file, embed(network, photos).embeddings)
        return np.asarray(np.load(path))


def comparison_settings(name: str, size: int) -> BackboneSettings:
    """A transformer with a fixed input is given 224 pixels, which every patch size divides."""
    fixed = timm.is_model(name) and timm.models.get_pretrained_cfg_value(name, "fixed_input_size")
    return BackboneSettings(name, size=224 if fixed else size, embedding="last")


def study_data(
    records: Sequence[LabelRecord],
    test_records: Sequence[LabelRecord],
    backbones: Sequence[BackboneSettings],
    most: int,
    seed: int,
    cache: EmbeddingCache,
) -> StudyData:
    """A pool of up to `most` photos a class for the draws, less any that are also test photos."""
    size = backbones[0].size
    pool = load_labelled(records, size, most, np.random.default_rng(seed))
    paths = pool.photos.paths
    test_photos, test_labels = _read_test_photos(test_records, pool.classes, size)

    leaked = sorted({k for k, _ in copy_pairs(pool.photos.signatures, test_photos.signatures)})
    if leaked:
        log.warning("Left out copies of test photos: %s", join_names([paths[k] for k in leaked]))
    kept = np.setdiff1d(np.arange(len(pool)), leaked)
    counts = np.bincount(pool.labels[kept], minlength=len(pool.classes))
    few = [name for name, photos in zip(pool.classes, counts, strict=True) if photos < 5]
    if few:
        names = join_names(few)
        raise SlrqError(f"the study needs 5 photos a class besides the test photos: {names}")
    return StudyData(
        classes=pool.classes,
        paths=[paths[k] for k in kept],
        embeddings={each.name: cache.embed(each, pool.photos)[kept] for each in backbones},
        y=pool.labels[kept],
        groups=pool.groups[kept],
        test_paths=test_photos.paths,
        test_x=cache.embed(backbones[0], test_photos),
        test_y=test_labels,
    )


def _read_test_photos(
    records: Sequence[LabelRecord], classes: list[str], size: int
) -> tuple[Photos, np.ndarray]:
    if unknown := join_names(sorted({record.label for record in records} - set(classes))):
        log.warning("Left out the test photos of %s, which cannot be trained", unknown)
    known = [record for record in records if record.label in classes]
    reader = PhotoReader(size)
    readable = reader.read([record.photo for record in known])
    if not readable:
        raise SlrqError("no readable test photo belongs to a class of the training data")
    return reader.finish(), np.array([classes.index(known[k].label) for k in readable])
