"""Choosing the device, and setting torch up to be fast and repeatable on it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from slrq.cores import available_cores
from slrq.errors import SlrqError
from slrq.messages import first_line

_CUBLAS_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"


def choose_device(name: str) -> str:
    """`auto` takes CUDA when it works. `cuda` never falls back."""
    problem = "" if name == "cpu" else cuda_problem()
    if name == "cuda" and problem:
        raise SlrqError(f"--device cuda: no usable GPU: {problem}")
    return "cpu" if name == "cpu" or problem else "cuda"


def cuda_problem() -> str:
    if not torch.version.cuda:
        return "this build of torch has no CUDA"
    try:
        (torch.ones(1, device="cuda") + 1).item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return ""


@contextmanager
def configured(device: str) -> Iterator[None]:
    """Afterwards, torch is as the calling program had it."""
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(available_cores())
        if device == "cuda":
            _make_cuda_repeatable(undo)
        yield


@contextmanager
def repeatable_gradients(device: str) -> Iterator[None]:
    """Where torch only warns of chance, CUDA's fused attention sums its gradient in any order."""
    with sdpa_kernel(SDPBackend.MATH) if device == "cuda" else nullcontext():
        yield


def _make_cuda_repeatable(undo: ExitStack) -> None:
    """A layer that has no repeatable form only warns, so that any backbone can be trained."""
    if _CUBLAS_WORKSPACE not in os.environ:
        os.environ[_CUBLAS_WORKSPACE] = ":4096:8"
        undo.callback(os.environ.pop, _CUBLAS_WORKSPACE)
    undo.callback(
        torch.use_deterministic_algorithms,
        torch.are_deterministic_algorithms_enabled(),
        warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    torch.use_deterministic_algorithms(True, warn_only=True)
    cudnn = torch.backends.cudnn
    for setting in ("benchmark", "allow_tf32"):  # features must match the exported model's
        undo.callback(setattr, cudnn, setting, getattr(cudnn, setting))
        setattr(cudnn, setting, False)


def mixed_precision(device: str, wanted: bool = True) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=wanted and has_bf16(device))


def has_bf16(device: str) -> bool:
    """Only where the processor has it: emulated, it is slower than single precision."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can bar it
    return allowed and bool(torch.cpu._is_avx512_bf16_supported())
