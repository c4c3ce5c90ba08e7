"""The settings of a fit. A recipe file names a `base` recipe and lists what differs from it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from slrq.backbone import MAX_INPUT_SIZE
from slrq.errors import SlrqError
from slrq.quantum import circuit
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.storage.settings import (
    Settings,
    load_settings,
    merge_settings,
    read_toml,
    validate_settings,
    with_absolute_files,
)
from slrq_train.circuit_file import read_circuit

BUILT_IN = Path(__file__).with_name("recipes")

_LARGE_FIELD = 200

_ANY_CIRCUIT = ("centre", "kernel", "gamma")
_BUILT_IN_ONLY = (
    "feature_map",
    "entanglement",
    "reps",
    "ansatz",
    "ansatz_reps",
    "placement",
    "bandwidth",
)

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


class LatentSettings(Section, frozen=True):
    """SLR: PCA, then LDA."""

    standardise: bool = True
    components: Count = 256
    shrinkage: Share = 0.3
    max_qubits: Annotated[int, Meta(ge=1, le=circuit.MAX_CHAIN_QUBITS)] = circuit.MAX_CHAIN_QUBITS


class AngleSettings(Section, frozen=True):
    """AALR: the interval that latents are rescaled to."""

    interval: tuple[Angle, Angle] | Literal["tuned"] = "tuned"
    medians: Annotated[tuple[Fraction, ...], Meta(min_length=1, max_length=20)] = (0.5, 0.75, 0.9)
    shared_scale: bool = True


class GateList(Section, frozen=True):
    """What was read from a circuit's file, so that a model's recipe needs no file."""

    qubits: int
    features: int
    parameters: int
    gates: str  # with "; " between them, since a model's manifest gives each list item a line


class CircuitSettings(Section, frozen=True):
    """The fields of `slrq.Circuit`, but for the number of qubits; or a circuit from a file."""

    feature_map: circuit.FeatureMap = "zz"
    entanglement: circuit.Entanglement = "linear"
    reps: int = 1
    ansatz: circuit.Ansatz = "real_amplitudes"
    ansatz_reps: int = 1
    placement: circuit.Placement = "before"
    bandwidth: bool = True
    centre: Angle = 3.141592653589793
    kernel: circuit.KernelKind = "fidelity"
    gamma: Positive = 1.0
    qasm: str = ""
    trainable: tuple[str, ...] = ()
    loaded: GateList | None = None

    def __post_init__(self) -> None:
        if self.trainable and not self.qasm:
            raise ValueError("trainable names the inputs of a file, which qasm must name")
        self.for_latents(self.loaded.features if self.loaded else 2)

    def on(self, qubits: int) -> circuit.Circuit:
        """The built-in circuit of this width."""
        if self.qasm:
            raise SlrqError(f"{self.qasm}: this needs a built-in circuit, and not one from a file")
        fields = {name: getattr(self, name) for name in (*_BUILT_IN_ONLY, *_ANY_CIRCUIT)}
        return circuit.Circuit(qubits, **fields)

    def for_latents(self, latents: int) -> AnyCircuit:
        """The circuit, where SLR can give this many latents. One from a file may take fewer."""
        if not self.qasm:
            return self.on(latents)
        if not self.loaded:
            raise SlrqError("set qasm in a recipe file, or through `Recipe.changed`")
        if latents < self.loaded.features:
            raise SlrqError(
                f"{self.qasm}: the circuit has {self.loaded.features} data parameters, and the "
                f"latents can fill only {latents}. LDA gives one fewer than the classes, and no "
                "more than latent.components or latent.max_qubits. Use a narrower circuit, or "
                "list the parameters that take no data under circuit.trainable"
            )
        fields = msgspec.structs.asdict(self.loaded)
        fields["gates"] = tuple(filter(None, self.loaded.gates.split("; ")))
        return GateCircuit(**fields, **{name: getattr(self, name) for name in _ANY_CIRCUIT})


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


class Recipe(Section, frozen=True):
    """Every setting of a fit, in the sections of a recipe file.

    `load_recipe` gives the ones that users train with. The defaults here are only what the
    built-in files are laid over. The manual's page on recipes describes each setting.
    """

    name: str = "defaults"
    backbone: BackboneSettings = BackboneSettings()
    adapt: AdaptSettings = AdaptSettings()
    teaching: TeachingSettings = TeachingSettings()
    held_out: HeldOutSettings = HeldOutSettings()
    latent: LatentSettings = LatentSettings()
    angles: AngleSettings = AngleSettings()
    circuit: CircuitSettings = CircuitSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    svm: SvmSettings = SvmSettings()
    mix: MixSettings = MixSettings()
    backend: BackendSettings = BackendSettings()

    def __post_init__(self) -> None:
        if self.adapt.frozen and self.backbone.embedding in ("symptoms", "all"):
            # The embedding often comes from the base recipe, so the error says what to write.
            raise ValueError(
                "with adapt.steps = 0 the backbone is frozen, so it has no embedding "
                f'"{self.backbone.embedding}". Set embedding = "stages" under [backbone], '
                "or else steps above 0 under [adapt]"
            )
        if self.angles.interval != "tuned" and self.angles.interval[0] >= self.angles.interval[1]:
            raise ValueError("angles.interval must rise from its first number to its second")

    @property
    def backbones(self) -> list[BackboneSettings]:
        return [self.backbone, *(teacher.backbone for teacher in self.teaching.teachers)]

    @property
    def latent_for_circuit(self) -> LatentSettings:
        """A circuit from a file takes as many of the leading latents as it has data parameters."""
        loaded = self.circuit.loaded
        if not loaded or loaded.features > self.latent.max_qubits:
            return self.latent
        return msgspec.structs.replace(self.latent, max_qubits=loaded.features)

    def for_data(self, unlabelled: bool) -> "Recipe":
        """With no unlabelled photos the teachers have no part, and their weights are not needed."""
        return self if unlabelled else self.changed(teaching={"teachers": []})

    def for_field(self, photos: int) -> "Recipe":
        """A field of this many usable photos brings the variety that folds and windows give."""
        teaching = self.teaching
        if not teaching.teachers or photos < _LARGE_FIELD:
            return self
        return self.changed(
            held_out={"folds": min(self.held_out.folds, teaching.most_folds)},
            adapt={"windows": min(self.adapt.windows, teaching.most_labelled_windows)},
        )

    def changed(self, **sections: dict[str, Any]) -> "Recipe":
        """A copy with some settings replaced: `recipe.changed(svm={"c": [1]})`."""
        settings = merge_settings(msgspec.to_builtins(self), sections)
        return msgspec.convert(_with_circuit(settings, sections.get("circuit", {})), Recipe)

    def shareable(self) -> dict[str, Any]:
        """The recipe as a model stores it: each file by its name, with no user's path."""
        stored: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for owner in (stored, *stored["teaching"]["teachers"]):
            owner["backbone"]["weights"] = Path(owner["backbone"]["weights"]).name
        stored["circuit"]["qasm"] = Path(self.circuit.qasm).name
        return stored


def load_recipe(name_or_path: str | Path) -> Recipe:
    """Read a recipe.

    Parameters
    ----------
    name_or_path : str or Path
        A built-in recipe's name, or a TOML file.

    Returns
    -------
    Recipe
        `changed` gives a copy with other settings.

    Raises
    ------
    SlrqError
        If a setting is unknown or out of range, or its circuit's file cannot be used.
    """
    settings = load_settings(name_or_path, BUILT_IN, default_base="standard")
    settings.setdefault("name", Path(name_or_path).stem.lower())
    settings = with_absolute_files(settings, Path(name_or_path).parent)
    section = settings.get("circuit")
    if isinstance(section, dict) and section.get("qasm"):
        try:
            settings = _with_circuit(settings, read_toml(Path(name_or_path))["circuit"])
        except SlrqError as error:
            raise SlrqError(f"{name_or_path}: {error}") from error
    return validate_settings(settings, Recipe, name_or_path)


def _with_circuit(settings: Settings, changes: Settings) -> Settings:
    """With the circuit's file read, if `changes` to its section call for that."""
    section = settings["circuit"]
    if not section["qasm"]:
        return merge_settings(settings, {"circuit": {"loaded": None}})
    if idle := [name for name in _BUILT_IN_ONLY if name in changes]:
        raise SlrqError(f"circuit.{idle[0]} shapes the built-in circuit, which qasm replaces")
    if not changes.keys() & {"qasm", "trainable"}:
        return settings
    names = section.get("trainable", ())
    if not isinstance(names, list | tuple) or not isinstance(section["qasm"], str | Path):
        raise SlrqError("circuit.qasm must be a file's name, and circuit.trainable a list of names")
    read = read_circuit(Path(section["qasm"]), names)
    loaded = GateList(read.qubits, read.features, read.parameters, "; ".join(read.gates))
    found = {"qasm": str(section["qasm"]), "loaded": msgspec.to_builtins(loaded)}
    return merge_settings(settings, {"circuit": found})
