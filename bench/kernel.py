"""Time the kernel and its alignment beside the peers, in one run, and check that they agree."""

import time
import warnings
from collections.abc import Callable
from functools import partial

import click
import numpy as np
from kernel_circuits import CIRCUITS
from kernel_peers import PEERS, Gram, statevector_kernel

from slrq import Circuit, from_qiskit, kernel_matrix
from slrq.messages import text_table
from slrq_train.data.rows import Rows
from slrq_train.head.alignment import Aligner
from slrq_train.head.backend import Backend
from slrq_train.recipe import load_recipe

QUBITS = 11
SAMPLES = 120
STEPS = 30
_RNG = np.random.default_rng(0)


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median of as many runs as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def gram_seconds(gram: Gram, x: np.ndarray, parameters: int) -> float:
    """At a new θ each time, as in alignment. sQUlearn keeps the states of any θ that it has met."""
    return seconds(lambda: gram(x, _RNG.normal(size=parameters)))


def alignment_seconds(gram: Gram, circuit: Circuit, steps: int) -> float:
    """The paper's SPSA and loss around `gram`, on new samples each time.

    Fewer steps are scaled up by their loss calls.
    """
    settings = load_recipe("paper").changed(alignment={"steps": steps}).alignment
    aligner = Aligner(circuit, settings, Backend(lambda _, x, theta: gram(x, theta)))

    def align() -> None:
        x = _RNG.random((SAMPLES, QUBITS))
        aligner.descend([Rows.one_a_photo(x, np.arange(SAMPLES) % 12)])

    return seconds(align) * (3 * STEPS + 1) / (3 * steps + 1)


def own_circuit(reps: int, x: np.ndarray, peer_steps: int) -> str:
    circuit = Circuit(QUBITS, reps=reps)
    theta = _RNG.normal(size=circuit.parameters)

    def ours(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return kernel_matrix(circuit, x, theta=theta)

    our_gram = gram_seconds(ours, x, len(theta))
    our_alignment = alignment_seconds(ours, circuit, STEPS)
    header = ["Gram, ms", "x slrq", "Same θ again, x slrq", "Alignment, s", "x slrq", "Largest gap"]
    rows = [[f"reps = {reps}", *header], ["slrq", 1000 * our_gram, 1, 1, our_alignment, 1, ""]]
    for make in PEERS:
        peer = make(QUBITS, reps)
        gap = np.abs(peer(x, theta) - ours(x, theta)).max()
        again = seconds(partial(peer, x, theta))
        gram = gram_seconds(peer, x, len(theta))
        alignment = alignment_seconds(peer, circuit, peer_steps)
        gram_cells = [1000 * gram, round(gram / our_gram), round(again / our_gram)]
        alignment_cells = [alignment, round(alignment / our_alignment)]
        rows.append([make.__name__, *gram_cells, *alignment_cells, f"{gap:.0e}"])
    return text_table(rows)


def users_circuits(x: np.ndarray) -> str:
    """Each side is set up once, as for alignment, and then gives Gram matrices."""
    rows: list[list[object]] = [
        ["Circuit", "Gates", "Set-up, ms", "slrq, ms", "Qiskit ML, ms", "x slrq", "Largest gap"]
    ]
    for make in CIRCUITS:
        circuit, weights = make(QUBITS)
        theta = _RNG.normal(size=len(weights))
        set_up = seconds(partial(from_qiskit, circuit, weights), budget=0.1)
        ours = partial(kernel_matrix, from_qiskit(circuit, weights), x, theta=theta)
        theirs = partial(statevector_kernel(circuit, weights), x, theta)
        gap = np.abs(ours() - theirs()).max()
        our_gram = seconds(ours)
        their_gram = seconds(theirs)
        times = [1000 * each for each in (set_up, our_gram, their_gram)]
        rows.append(
            [make.__name__, len(circuit), *times, round(their_gram / our_gram), f"{gap:.0e}"]
        )
    return text_table(rows)


@click.command(help=__doc__)
@click.option("--peer-steps", default=STEPS, help="SPSA steps to run in each peer.")
@click.option("--users-only", is_flag=True, help="Only users' circuits, which need no other peer.")
def main(peer_steps: int, users_only: bool) -> None:
    warnings.simplefilter("ignore")
    x = _RNG.random((SAMPLES, QUBITS))
    print(users_circuits(x), end="\n\n", flush=True)
    if users_only:
        return
    for reps in (1, 2):
        print(own_circuit(reps, x, peer_steps), end="\n\n", flush=True)

    many = _RNG.random((2000, QUBITS))
    theta = _RNG.normal(size=2 * QUBITS)
    states = np.exp(1j * _RNG.random((2000, 2**QUBITS))).astype(np.complex64)
    bare = seconds(partial(np.matmul, states.conj(), states.T))
    whole = seconds(partial(kernel_matrix, Circuit(QUBITS), many, theta=theta))
    print(f"2,000 samples: {whole:.3f} s, {whole / bare:.2f} x the bare complex64 product")


if __name__ == "__main__":
    main()
