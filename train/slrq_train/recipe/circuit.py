"""A recipe's `[circuit]`: the built-in circuit's shape, or a circuit from a file."""

import math
from pathlib import Path

import msgspec

from slrq.errors import SlrqError
from slrq.quantum import circuit
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.storage.settings import Settings, merge_settings
from slrq_train.recipe.qasm import read_circuit
from slrq_train.recipe.sections import Angle, Positive, Section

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
    centre: Angle = math.pi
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


def with_circuit(settings: Settings, changes: Settings) -> Settings:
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
