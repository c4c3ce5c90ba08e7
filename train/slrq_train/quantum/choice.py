"""The back end that a recipe names, and a trained model's scores on one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slrq import metrics
from slrq.backbone import Features
from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.labels.table import LabelRecord
from slrq.labels.unseen import unseen_photos
from slrq.metrics import Scores
from slrq.model import Model
from slrq.photos.decode import BadPhoto
from slrq.photos.walk import PathName
from slrq.quantum.kernel import KernelFunction
from slrq_train.head.backend import Backend, MeteredKernel, exact_kernel
from slrq_train.recipe import BackendSettings


def backend_kernel(settings: BackendSettings, seed: int = 0, device: str = "cpu") -> KernelFunction:
    """The kernel of a back end. Only the exact one works without Qiskit.

    Parameters
    ----------
    settings : BackendSettings
        As under `[backend]` in a recipe.
    seed : int, default=0
        For a simulator's shots.
    device : {"cpu", "cuda"}, default="cpu"
        Where a simulator runs, if it can.

    Returns
    -------
    callable
        Called like `slrq.kernel_matrix`.
    """
    if settings.name == "exact":
        return exact_kernel(device)
    if settings.name == "ibm":
        from qiskit_ibm_runtime import SamplerV2

        backend = _ibm_device(settings.device)
        sampler = SamplerV2(backend)
        if _is_fake(settings.device):
            sampler.options.simulator.seed_simulator = seed
        return _sampler_kernel(sampler, backend, settings, seed)
    return _aer_kernel(settings, seed, device)


def score_on(
    kernel: KernelFunction, model: Model, data: Sequence[PathName], tables: Sequence[PathName] = ()
) -> Scores:
    """Score a model on labelled photos, with its kernel rows taken from another back end.

    As in `slrq evaluate`, training photos are left out, and unfamiliar ones count as wrong.

    Parameters
    ----------
    kernel : callable
        Called like `slrq.kernel_matrix`; `backend_kernel` gives one.
    model : Model
    data : sequence of path-like
        Folders of photos, with a folder for each class unless `tables` gives the labels.
    tables : sequence of path-like, optional

    Returns
    -------
    Scores
        The `accuracy` and the `macro_f1`.
    """

    def embed(record: LabelRecord) -> Features:
        try:
            return model.embed(record.photo)
        except BadPhoto as bad:
            raise SlrqError(f"{record.photo}: {bad}") from bad

    records = unseen_photos(data, tables, model.classes, model.trained_on or frozenset()).records
    features = list(map_in_order(embed, records))
    scores = _scores(Backend(kernel), model, np.array([each.embedding for each in features]))
    familiar = model.familiarity(np.array([each.stage_statistics for each in features]))
    classes = list(dict.fromkeys([*model.classes, *(record.label for record in records)]))
    predicted = np.where(familiar, model.calibration(scores).argmax(axis=1), len(classes))
    truth = metrics.class_numbers([record.label for record in records], classes)
    return metrics.scores(truth, predicted)


def _scores(backend: Backend, model: Model, embeddings: np.ndarray) -> np.ndarray:
    def work(own: Backend) -> np.ndarray:
        return model.classifier.scores(embeddings, own.kernel)

    if isinstance(backend.kernel, MeteredKernel):
        backend.kernel.announce(backend.count_circuits(work))
    with backend.keeping_jobs():
        return work(backend)


def _aer_kernel(settings: BackendSettings, seed: int, device: str) -> KernelFunction:
    from qiskit_aer import AerSimulator
    from qiskit_aer.primitives import SamplerV2

    from slrq_train.quantum.backends import AerStatevectorKernel

    on_gpu = device == "cuda" and "GPU" in AerSimulator().available_devices()
    where = "GPU" if on_gpu else "CPU"
    if not settings.shots:
        return AerStatevectorKernel(where)
    options: dict[str, Any] = {"device": where, "precision": "single"}
    backend = _ibm_device(settings.device) if settings.device else None
    if backend or settings.two_qubit_error:
        options["noise_model"] = _noise(backend, settings.two_qubit_error)
    sampler = SamplerV2(seed=seed, options={"backend_options": options})
    return _sampler_kernel(sampler, backend, settings, seed)


def _sampler_kernel(
    sampler: Any, backend: Any, settings: BackendSettings, seed: int
) -> KernelFunction:
    from slrq_train.quantum.backends import SamplerKernel
    from slrq_train.quantum.samplers import Source

    identity = repr((settings.name, settings.device, settings.two_qubit_error, seed))
    return SamplerKernel(
        sampler,
        backend,
        settings.shots,
        max_circuits=settings.max_circuits,
        max_device_minutes=settings.max_device_minutes,
        source=Source(identity, real=settings.name == "ibm" and not _is_fake(settings.device)),
    )


def _is_fake(name: str) -> bool:
    """A fake device is a local copy of a real one, and needs no account."""
    return name.startswith("fake_")


def _ibm_device(name: str) -> Any:
    from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider

    if _is_fake(name):
        spelled = name.title().replace("_", "")
        fake = getattr(fake_provider, spelled + "V2", getattr(fake_provider, spelled, None))
        if not fake:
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
