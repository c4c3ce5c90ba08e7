"""Choosing the device, and setting torch up to be fast and repeatable on it."""

import ctypes
import os
import platform

import torch

from slrq.cores import available_cores
from slrq.errors import SlrqError

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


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
        return str(error).strip().splitlines()[0]
    return ""


def configure(device: str) -> None:
    torch.set_num_threads(available_cores())
    if device == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cudnn.allow_tf32 = False  # features must match the exported model's
    elif platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped and zeroed afresh, which costs a fifth of a step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas would give their memory back


def mixed_precision(device: str, wanted: bool = True) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=wanted and has_bf16(device))


def has_bf16(device: str) -> bool:
    """Only where the processor has it: emulated, it is slower than single precision."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can bar it
    return allowed and bool(torch.cpu._is_avx512_bf16_supported())
