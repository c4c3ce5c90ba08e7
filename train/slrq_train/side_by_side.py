"""Sharing a CPU out by whole pieces of work.

A small network's layers are too short to be split well: two cores make one of them 1.3 times as
fast, but run two pieces at once at nearly twice the rate.
"""

from collections.abc import Callable, Iterable, Iterator

import torch

from slrq.cores import map_in_order

_MOST_AT_ONCE = 8  # more would wait for Python's lock


def side_by_side[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], device: str, at_once: int = 0
) -> Iterator[Result]:
    """Like `map`. By default as many items run at once as there are cores.

    `function` runs on other threads, so it must set its own autocast and gradient modes.
    """
    cores = torch.get_num_threads()
    workers = min(at_once or cores, _MOST_AT_ONCE)
    if device != "cpu" or cores == 1 or workers == 1:
        yield from map(function, items)
        return
    torch.set_num_threads(max(cores // workers, 1))
    try:
        yield from map_in_order(function, items, workers)
    finally:
        torch.set_num_threads(cores)
