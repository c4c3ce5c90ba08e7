"""Settings for a whole process. Only slrq's own commands make them, and before torch loads."""

import ctypes
import os
import platform

_SPINS_AS_LONG_AS_A_WAKING = "3000"
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def tune_process() -> None:
    # A spinning thread holds its core while it waits for one that another program has displaced.
    # One that sleeps at once is woken for every layer, which in a virtual machine halves the speed.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS_AS_LONG_AS_A_WAKING)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the shortest spin that it allows
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped and zeroed afresh, which costs a fifth of a step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas would give their memory back
