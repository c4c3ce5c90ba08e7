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
from slrq.labels.table import Row
from slrq.messages import count, join_names, log
from slrq.storage.files import atomic_write
from slrq_train.data.copies import copy_pairs
from slrq_train.data.reader import Reader
from slrq_train.data.sample import draw
from slrq_train.network.embed import embed
from slrq_train.network.network import Network
from slrq_train.network.weights import weights_file
from slrq_train.recipe import AdaptSettings, BackboneSettings
from slrq_train.study.data import StudyData

COMPARED_BACKBONES = ("efficientnet_b3.ra2_in1k", "vit_small_patch14_dinov2.lvd142m")


@dataclass(frozen=True)
class Embedder:
    cache: Path
    device: str

    def __call__(self, settings: BackboneSettings, pixels: np.ndarray) -> np.ndarray:
        digest = hashlib.sha256(msgspec.json.encode([__version__, settings]))
        digest.update(weights_file(settings).read_bytes())
        digest.update(pixels.data)
        if not (path := self.cache / f"{digest.hexdigest()[:16]}.npy").exists():
            log.info("Embedding %s with %s", count(len(pixels), "photo"), settings.name)
            network = Network(settings, AdaptSettings(), symptoms=1).to(self.device)
            with atomic_write(path) as partial, partial.open("wb") as file:
                np.save(file, embed(network, pixels, np.arange(len(pixels))).embedding)
        return np.asarray(np.load(path))


def compared(name: str, size: int) -> BackboneSettings:
    """A transformer with a fixed input is given 224 pixels, which every patch size divides."""
    fixed = timm.is_model(name) and timm.models.get_pretrained_cfg_value(name, "fixed_input_size")
    return BackboneSettings(name, size=224 if fixed else size, embedding="last")


def study_data(
    rows: Sequence[Row],
    test_rows: Sequence[Row],
    backbones: Sequence[BackboneSettings],
    most: int,
    seed: int,
    embedder: Embedder,
) -> StudyData:
    """A pool of up to `most` photos a class for the draws, less any that are also test photos."""
    pool = draw(rows, backbones[0].size, most, np.random.default_rng(seed), quiet=True)
    if unknown := sorted({row.label for row in test_rows} - set(pool.classes)):
        log.warning("Left out the test photos of %s, which cannot be trained", join_names(unknown))
    known, reader = (
        [row for row in test_rows if row.label in pool.classes],
        Reader(backbones[0].size),
    )
    if not (tests := [known[k] for k in reader.read([row.photo for row in known])]):
        raise SlrqError("no readable test photo belongs to a class of the training data")
    pixels, sketches = reader.finished()
    if leaked := sorted({k for k, _ in copy_pairs(pool.sketches, sketches)}):
        log.warning(
            "Left out copies of test photos: %s", join_names([pool.paths[k] for k in leaked])
        )
    kept = np.setdiff1d(np.arange(len(pool.labels)), leaked)
    counts = np.bincount(pool.labels[kept], minlength=len(pool.classes))
    if few := [name for name, photos in zip(pool.classes, counts, strict=True) if photos < 5]:
        raise SlrqError(
            f"the study needs 5 photos a class besides the test photos: {join_names(few)}"
        )
    return StudyData(
        pool.classes,
        [pool.paths[k] for k in kept],
        {each.name: embedder(each, pool.pixels)[kept] for each in backbones},
        pool.labels[kept],
        pool.groups[kept],
        [row.photo for row in tests],
        embedder(backbones[0], pixels),
        np.array([pool.classes.index(row.label) for row in tests]),
    )
