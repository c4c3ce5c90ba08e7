"""What a model says of itself, apart from its numbers."""

from typing import Annotated, Any

from msgspec import Meta, Struct

MAX_CLASSES = 100
MAX_INPUT_SIZE = 1024


class Preprocessing(Struct, frozen=True, forbid_unknown_fields=True):
    """Photos are turned upright, converted to sRGB and squashed to a square of `size` pixels.

    The ONNX graph takes those bytes and does its own normalising.
    """

    size: Annotated[int, Meta(ge=32, le=MAX_INPUT_SIZE)]


class Scores(Struct, frozen=True):
    accuracy: float
    macro_f1: float


class HeldOut(Struct, frozen=True):
    """Scores on photos that neither the backbone nor the head had seen, at an even class mix."""

    photos: int
    quantum: Scores
    rbf_control: Scores


class Alignment(Struct, frozen=True):
    before: float
    after: float
    kept: bool
    note: str


class Training(Struct, frozen=True):
    recipe: dict[str, Any]
    seed: int
    photos: dict[str, int]  # by class
    unlabelled_photos: int
    fingerprint: str
    libraries: dict[str, str]
    c: float
    held_out: HeldOut | None
    alignment: Alignment
    kernel_health: str


class Manifest(Struct, frozen=True):
    classes: Annotated[list[str], Meta(min_length=2, max_length=MAX_CLASSES)]
    preprocessing: Preprocessing
    training: Training
