"""The back end that a recipe names, and a trained model's scores on one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from slrq import metrics
from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.head.classifier import Classifier
from slrq.labels.dataset import labelled_photos
from slrq.metrics import Scores
from slrq.model import Model
from slrq.photos.decode import BadPhoto, decode
from slrq.photos.walk import PathName
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.quantum.backends import AerStatevectorKernel, SamplerKernel, circuits_needed
from slrq_train.quantum.exact import KernelFunction, exact_kernel
from slrq_train.recipe import BackendSettings

Result = TypeVar("Result")


def backend_kernel(settings: BackendSettings, seed: int = 0, device: str = "cpu") -> KernelFunction:
    if settings.name == "exact":
        return exact_kernel(device)
    sampled = partial(SamplerKernel, shots=settings.shots, max_circuits=settings.max_circuits)
    if settings.name == "ibm":
        from qiskit_ibm_runtime import SamplerV2

        return sampled(SamplerV2(backend := _ibm_device(settings.device)), backend)

    from qiskit_aer import AerSimulator
    from qiskit_aer.primitives import SamplerV2 as AerSampler

    on_gpu = device == "cuda" and "GPU" in AerSimulator().available_devices()
    where = "GPU" if on_gpu else "CPU"
    if not settings.shots:
        return AerStatevectorKernel(where)
    options: dict[str, Any] = {"device": where, "precision": "single"}
    backend = _ibm_device(settings.device) if settings.device else None
    if backend or settings.two_qubit_error:
        options["noise_model"] = _noise(backend, settings.two_qubit_error)
    return sampled(AerSampler(seed=seed, options={"backend_options": options}), backend)


def on_backend(work: Callable[[KernelFunction], Result], kernel: KernelFunction) -> Result:
    """For a sampler, the work is first rehearsed in simulation to count its circuits."""
    if isinstance(kernel, SamplerKernel):
        counts = []

        def counting(
            circuit: Circuit, x: np.ndarray, y: Any = None, theta: Any = None
        ) -> np.ndarray:
            counts.append(circuits_needed(circuit, len(x), None if y is None else len(y)))
            return kernel_matrix(circuit, x, y, theta)

        work(counting)
        kernel.announce(sum(counts))
    return work(kernel)


def score_on(
    kernel: KernelFunction, model: Model, data: Sequence[PathName], tables: Sequence[PathName] = ()
) -> Scores:
    """The model's accuracy on labelled photos when `kernel` supplies the kernel rows."""
    rows = labelled_photos(data, tables, known=model.classes)

    def embedding(photo: str) -> np.ndarray:
        try:
            return model.backbone(decode(photo, model.backbone.size)).embedding
        except BadPhoto as bad:
            raise SlrqError(f"{photo}: {bad}") from bad

    embeddings = np.array(list(map_in_order(embedding, [row.photo for row in rows])))
    predicted = model.calibration(scores_on(kernel, model.classifier, embeddings)).argmax(axis=1)
    classes = list(dict.fromkeys([*model.classes, *(row.label for row in rows)]))
    return metrics.scores(np.array([classes.index(row.label) for row in rows]), predicted)


def scores_on(kernel: KernelFunction, classifier: Classifier, embeddings: np.ndarray) -> np.ndarray:
    svm = classifier.quantum_svm.svm
    rows = kernel(classifier.circuit, classifier.angles(embeddings), svm.support, classifier.theta)
    return svm.scores(rows)


def _ibm_device(name: str) -> Any:
    """A name that starts with `fake_` is a local copy of a device, and needs no account."""
    from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider

    if name.startswith("fake_"):
        spelled = name.title().replace("_", "")
        if not (
            fake := getattr(fake_provider, spelled + "V2", getattr(fake_provider, spelled, None))
        ):
            raise SlrqError(f"qiskit-ibm-runtime has no fake device named {name!r}")
        return fake()
    try:
        return QiskitRuntimeService().backend(name)
    except Exception as error:  # account, network and lookup errors share no base class
        raise SlrqError(f"IBM Quantum device {name!r}: {error}") from error


def _noise(backend: Any, two_qubit_error: float) -> Any:
    from qiskit_aer.noise import NoiseModel, depolarizing_error

    if backend:
        return NoiseModel.from_backend(backend)
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(two_qubit_error, 2), ["cx"])
    return noise
