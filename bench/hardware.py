"""Time the transpiling of the default circuit for a fake IBM device, and state its device time."""

import time

import click

from slrq import Circuit
from slrq.messages import duration
from slrq_train.head.backend import MeteredKernel
from slrq_train.quantum.choice import backend_kernel
from slrq_train.recipe import BackendSettings


@click.command(help=__doc__)
@click.option("--device", default="fake_torino")
@click.option("--qubits", default=11)
@click.option("--rows", default=120)
@click.option("--shots", default=1024)
def main(device: str, qubits: int, rows: int, shots: int) -> None:
    kernel = backend_kernel(BackendSettings("ibm", shots=shots, device=device))
    assert isinstance(kernel, MeteredKernel)
    kernel.usage(Circuit(2), rows, None)  # the device's description loads on first use
    started = time.perf_counter()
    usage = kernel.usage(Circuit(qubits), rows, None)
    click.echo(f"Transpiling {qubits} qubits for {device}: {time.perf_counter() - started:.2f} s")
    click.echo(f"A Gram matrix of {rows} rows: {usage.jobs} jobs, {duration(usage.seconds)}")


if __name__ == "__main__":
    main()
