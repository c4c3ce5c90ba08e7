"""The expansion of arguments that Windows' shells leave to each program."""

import glob
import os
from collections.abc import Iterable


def expand_arguments(arguments: Iterable[str]) -> list[str]:
    return [each for argument in arguments for each in _expand(argument)]


def _expand(argument: str) -> list[str]:
    """Only * and ? are wildcards there. click's own expansion takes `plot [1]` for `plot 1`."""
    if os.path.lexists(argument):
        return [argument]
    pattern = os.path.expandvars(os.path.expanduser(argument))
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True)) or [pattern]
