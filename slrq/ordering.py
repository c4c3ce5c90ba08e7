"""The orders in which names are sorted. Results and circuits depend on them."""

import os
import re


def path_order(path: str) -> str:
    """Folder by folder, and the same on every system."""
    return path.replace(os.sep, "\0").replace("/", "\0")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Plot 2 comes before plot 10, and x2 before x10."""
    parts = re.split("([0-9]{1,18})", name)
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name
