"""Running one function over many items on the cores that this job was given."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_AHEAD_A_THREAD = 8  # enough that one slow photo does not idle the other threads


def available_cores() -> int:
    """The tightest of the affinity mask, Slurm's allocation and a container's CPU quota."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    if os.environ.get("SLURM_CPUS_PER_TASK", "").isdigit():
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    if os.access("/sys/fs/cgroup/cpu.max", os.R_OK):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        if quota != "max":
            limits.append(math.ceil(int(quota) / int(period)))
    return min((limit for limit in limits if limit), default=1)


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays flat."""
    threads = threads or available_cores()
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=_AHEAD_A_THREAD * threads)
    finally:
        pool.shutdown(cancel_futures=True)
