"""What Sampler V2 has no common way to say: what it runs on, how long it takes, and its seed."""

import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import StatevectorSampler

# From IBM's guides "Job limits" and "Workload usage". An execution is one shot of one circuit.
EXECUTIONS_A_JOB = 10_000_000
SECONDS_A_JOB = 2.0
_USUAL_REPETITION_DELAY = 250e-6
_USUAL_CIRCUIT_LENGTH = 100e-6

_SIMULATORS = ("fake_", "aer_simulator", "basic_simulator", "generic_backend")


class Source(NamedTuple):
    """Where measurements come from. Two sources with one identity may share a kept job."""

    identity: str
    real: bool


def source_of(sampler: Any, backend: Any) -> Source:
    """A back end is taken for a real device unless it, or the sampler, is a known simulator."""
    classes = type(sampler).__mro__
    if any(each.__module__.startswith("qiskit_aer") for each in classes):
        return Source(uuid.uuid4().hex, real=False)  # Aer's sampler does not show its noise
    name = backend.name if backend else ""
    simulated = not backend or name.startswith(_SIMULATORS)
    facts = (classes[0], name, getattr(sampler, "options", None), getattr(sampler, "seed", None))
    return Source(repr(facts), real=not (simulated or isinstance(sampler, StatevectorSampler)))


def seconds_an_execution(isa: QuantumCircuit, sampler: Any, backend: Any) -> float:
    """The circuit's length and the delay before its next shot, or else IBM's usual figures."""
    delay = _attribute(sampler, "options.execution.rep_delay")
    if not isinstance(delay, float):
        delay = getattr(backend, "default_rep_delay", None) or _USUAL_REPETITION_DELAY
    try:
        length = isa.estimate_duration(backend.target) if backend else _USUAL_CIRCUIT_LENGTH
    except QiskitError:  # a simulator's gates have no durations
        length = _USUAL_CIRCUIT_LENGTH
    return float(delay + length)


@contextmanager
def seeded_for(job: str, sampler: Any) -> Iterator[None]:
    """A simulator starts every job from its one seed, which would give them all the same noise.

    In this block the seed is one drawn from the sampler's own and the job's name.
    """
    places = [
        (sampler, "_seed"),  # Aer's and Qiskit's samplers have no setter
        (_attribute(sampler, "options"), "seed_simulator"),
        (_attribute(sampler, "options.simulator"), "seed_simulator"),
    ]
    for owner, field in places:
        seed = getattr(owner, field, None)
        if isinstance(seed, int | np.integer):
            break
    else:
        yield
        return
    rng = np.random.default_rng([zlib.crc32(str(seed).encode()), *job.encode()])
    # Given a number, StatevectorSampler starts again from it for each circuit of a job.
    drawn = rng if isinstance(sampler, StatevectorSampler) else int(rng.integers(1, 2**31))
    setattr(owner, field, drawn)
    try:
        yield
    finally:
        setattr(owner, field, seed)


def _attribute(owner: Any, path: str) -> Any:
    for name in path.split("."):
        owner = getattr(owner, name, None)
    return owner
