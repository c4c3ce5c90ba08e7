"""The manifest of the newest format, field by field.

A missing or an unknown field is refused; only the two kinds of circuit stand in for each other.
To change anything once it has been released, raise `FORMAT_VERSION` and add a function to
`migrate.py`.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from slrq.backbone import MAX_INPUT_SIZE
from slrq.model import MAX_CLASSES

FORMAT = "slrq-model"
FORMAT_VERSION = 2

Member = str  # the name of another member of the zip file


class Strict(Struct, forbid_unknown_fields=True):
    pass


class Preprocessing(Strict):
    size: Annotated[int, Meta(ge=32, le=MAX_INPUT_SIZE)]


class Backbone(Strict):
    name: str
    map_names: list[str]
    graph: Member


class Slr(Strict):
    pca_mean: Member
    pca_axes: Member
    lda_axes: Member


class Aalr(Strict):
    low: Member
    high: Member
    interval: tuple[float, float]


class Circuit(Strict):
    qubits: int
    feature_map: str
    entanglement: str
    reps: int
    ansatz: str
    ansatz_reps: int
    placement: str
    bandwidth: bool
    centre: float
    kernel: str
    gamma: float


class GateCircuit(Strict):
    qubits: int
    features: int
    parameters: int
    gates: Member  # one a line
    centre: float
    kernel: str
    gamma: float


class Svm(Strict):
    support: Member
    dual: Member
    intercept: Member
    pairwise: bool


class Classifier(Strict, omit_defaults=True):
    slr: Slr
    aalr: Aalr
    theta: Member
    svm: Svm
    circuit: Circuit | None = None
    gate_circuit: GateCircuit | None = None

    def __post_init__(self) -> None:
        if (self.circuit is None) == (self.gate_circuit is None):
            raise ValueError("Object needs one of the fields `circuit` and `gate_circuit`")


class Corrections(Strict):
    offsets: Member
    confusion: Member


class Calibration(Strict):
    temperature: Annotated[float, Meta(gt=0)]
    corrections: Corrections | None
    mix: Member  # the class prior
    truths: Member  # the probability that each held-out photo's true class got
    weights: Member


class Gaussians(Strict):
    means: Member  # with one dimension, if there is one Gaussian
    scale: Member
    axes: Member


class Familiarity(Strict):
    gaussian: Gaussians
    limit: float


class Novelty(Strict):
    classes: Gaussians
    strangeness: Member
    limits: Member
    spread: Annotated[float, Meta(gt=0)]


class Scores(Strict):
    accuracy: float
    macro_f1: float


class HeldOutScores(Strict):
    photos: int
    quantum: Scores
    rbf_control: Scores


class AlignmentReport(Strict):
    before: float
    after: float
    kept: bool
    note: str


class Training(Strict):
    recipe_name: str
    recipe: dict[str, Any]  # no diagnosis reads it, so recipes may change without a new format
    seed: int
    photos: dict[str, int]
    unlabelled_photos: int
    fingerprint: str
    libraries: dict[str, str]
    c: float
    held_out: HeldOutScores | None
    alignment: AlignmentReport
    kernel_health: str
    made_from: str | None
    calibrated_by: Literal["held_out", "audit", "earlier"]
    mix_audit_photos: int
    weights: dict[str, str]


class PhotoRows(Strict):
    photos: Member  # a line for each row: a content id, a space, and the number of its class
    values: Member  # in half precision
    scale: Member  # by which each column is multiplied


class History(Strict):
    adapted_on: Member  # content ids, one a line
    adapted: PhotoRows
    views: PhotoRows
    pseudo_labelled: PhotoRows
    held_out: PhotoRows


class KnownAnswer(Strict):
    embedding: Member
    stage_statistics: Member
    scores: Member
    probabilities: Member


class Manifest(Strict):
    format: str
    format_version: int
    classes: Annotated[list[str], Meta(min_length=2, max_length=MAX_CLASSES)]
    preprocessing: Preprocessing
    backbone: Backbone
    training: Training
    classifier: Classifier
    calibration: Calibration
    familiarity: Familiarity
    novelty: Novelty | None
    trained_on: Member | None  # the content ids of the labelled photos, one a line
    history: History | None
    sha256: dict[Member, str]
    name: str
    note: str
    known_answer: KnownAnswer | None
