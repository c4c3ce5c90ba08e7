"""Settings for a whole process. Only slrq's own commands make them, and before torch loads."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def tune_process() -> None:
    # A spinning thread holds its core while it waits for one that another program has displaced.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the shortest spin that it allows
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped and zeroed afresh, which costs a fifth of a step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas would give their memory back
