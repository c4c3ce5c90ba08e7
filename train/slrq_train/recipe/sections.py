"""The tables of a recipe file, with each setting's range. The manual says what they mean."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from slrq.backbone import MAX_INPUT_SIZE
from slrq.quantum.circuit import MAX_CHAIN_QUBITS

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Whole = Annotated[int, Meta(ge=0, le=1_000_000)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Angle = Annotated[float, Meta(ge=-100, le=100)]
Fraction = Annotated[float, Meta(gt=0, lt=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a recipe file."""


class BackboneSettings(Section, frozen=True):
    """The network that turns a photo into an embedding."""

    name: str = "tf_efficientnet_b0.ns_jft_in1k"
    weights: str = ""
    size: Annotated[int, Meta(ge=32, le=MAX_INPUT_SIZE)] = 256
    embedding: Literal["last", "stages", "symptoms", "all"] = "stages"
    fine: bool = False
    short: bool = False


class AdaptSettings(Section, frozen=True):
    """Fine-tuning of the backbone. With no steps it stays frozen."""

    steps: Whole = 0
    fold_steps: Count = 200
    batch: Annotated[int, Meta(ge=2, le=1024)] = 8
    learning_rate: Positive = 5e-4
    frozen_stages: Whole = 3
    windows: Count = 8000

    @property
    def frozen(self) -> bool:
        return not self.steps


class TeacherSettings(Section, frozen=True):
    """A network that helps to label the unlabelled photos. With no steps it stays frozen."""

    backbone: BackboneSettings
    adapt: AdaptSettings = AdaptSettings()


class TeachingSettings(Section, frozen=True):
    """The teachers, and how the student goes on to learn from their pseudo-labels."""

    teachers: tuple[TeacherSettings, ...] = ()
    photos: Annotated[int, Meta(ge=50, le=20_000)] = 20_000
    steps: Count = 3000
    fold_steps: Count = 1000
    batch: Annotated[int, Meta(ge=2, le=1024)] = 12
    windows: Count = 8000
    most_folds: Annotated[int, Meta(ge=2, le=20)] = 20
    most_labelled_windows: Count = 1_000_000


class HeldOutSettings(Section, frozen=True):
    """How photos are held out: in folds, or in one validation set."""

    folds: Annotated[int, Meta(ge=2, le=20)] = 5
    validation_photos: Whole = 0

    def photos_to_draw(self, shots: int | None) -> int | None:
        """For each class, so that `shots` are left to train on; None for all that it has."""
        return shots and shots + self.validation_photos


class LatentSettings(Section, frozen=True):
    """SLR: PCA, then LDA."""

    standardise: bool = True
    components: Count = 256
    shrinkage: Share = 0.3
    max_qubits: Annotated[int, Meta(ge=1, le=MAX_CHAIN_QUBITS)] = MAX_CHAIN_QUBITS


class AngleSettings(Section, frozen=True):
    """AALR: the interval that latents are rescaled to."""

    interval: tuple[Angle, Angle] | Literal["tuned"] = "tuned"
    medians: Annotated[tuple[Fraction, ...], Meta(min_length=1, max_length=20)] = (0.5, 0.75, 0.9)
    shared_scale: bool = True


class AlignmentSettings(Section, frozen=True):
    """Quantum kernel alignment."""

    objective: Literal["auto", "log_loss", "centred", "svc"] = "auto"
    optimiser: Literal["gradient", "spsa"] = "gradient"
    on: Literal["held_out", "training"] = "held_out"
    steps: Whole = 20
    learning_rate: Positive = 0.02
    batch: Annotated[int, Meta(ge=4, le=20_000)] = 128
    perturbation: Positive = 0.05
    allowed_increase: Annotated[float, Meta(ge=0)] = 0.002

    def __post_init__(self) -> None:
        if self.objective == "log_loss" and self.on == "training":
            raise ValueError('objective = "log_loss" needs on = "held_out"')

    @property
    def by_log_loss(self) -> bool:
        """Unless it is named, SPSA does without it: on a device it costs many more circuits."""
        if self.objective == "auto":
            return self.optimiser == "gradient" and self.on == "held_out"
        return self.objective == "log_loss"


class SvmSettings(Section, frozen=True):
    """The SVM, and the rows that it learns from."""

    c: Annotated[tuple[Positive, ...], Meta(min_length=1, max_length=20)] = (0.1, 1.0, 10.0)
    choose_by: Literal["log_loss", "macro_f1"] = "log_loss"
    pairwise: bool = False
    views: Annotated[int, Meta(ge=1, le=64)] = 1
    max_rows: Annotated[int, Meta(ge=4, le=20_000)] = 2000
    landmarks: Annotated[int, Meta(ge=0, le=8192)] = 512


class MixSettings(Section, frozen=True):
    """The class prior."""

    shares: dict[str, Positive] = {}
    further_symptom: Annotated[float, Meta(gt=0, le=1)] = 0.25
    estimate: bool = False


class BackendSettings(Section, frozen=True):
    """Where the kernel's values come from in training.

    Parameters
    ----------
    name : {"exact", "aer", "ibm"}, default="exact"
        slrq's simulator, Qiskit Aer, or IBM's Sampler V2.
    shots : int, default=0
        Measurements for each value. With 0, Aer gives statevectors.
    two_qubit_error : float, default=0
        The depolarising error of each CX gate, on Aer.
    device : str, optional
        An IBM device, or a local copy such as "fake_manila". Aer takes its noise from it.
    max_circuits : int, default=1_000_000
        Work that needs more is refused.
    max_device_minutes : float, default=10
        Work that would take longer on a real device is refused.
    """

    name: Literal["exact", "aer", "ibm"] = "exact"
    shots: Whole = 0
    two_qubit_error: Share = 0.0
    device: str = ""
    max_circuits: Annotated[int, Meta(ge=1)] = 1_000_000
    max_device_minutes: Positive = 10.0

    def __post_init__(self) -> None:
        noisy = bool(self.two_qubit_error or self.device)
        if self.name == "exact" and (self.shots or noisy):
            raise ValueError('shots, noise and devices need name = "aer" or "ibm"')
        if self.name == "ibm" and not self.device:
            raise ValueError('name = "ibm" needs a device')
        if noisy and not self.shots:
            raise ValueError("noise and devices need shots above 0")
        if self.two_qubit_error and self.device:
            raise ValueError("a device brings its own noise; leave two_qubit_error out")
