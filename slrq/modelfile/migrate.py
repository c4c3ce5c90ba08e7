"""Bringing an older manifest up to the newest format, with one function for each version.

A migration says what its version meant in its own terms. It calls no other part of slrq, since
those change.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def upgrade(manifest: Json, version: int) -> Json:
    """The manifest in the newest format, but still with the `format_version` of its file."""
    for migration in _MIGRATIONS[version - 1 :]:
        manifest = migration(manifest)
    return manifest


def _from_format_1(manifest: Json) -> Json:
    """Format 1 left the backbone to the recipe and the classes, and did not list its photos."""
    training = manifest["training"]
    recipe = training["recipe"]

    # There was a map for each part of a class's name but `healthy`, and so for `Apple_healthy`.
    spelling: dict[str, str] = {}
    for name in manifest["classes"]:
        for part in name.split("+"):
            spelling.setdefault(part.casefold(), part)
    backbone = {
        "name": recipe.get("backbone", {}).get("name", "unknown"),
        "map_names": [spelling[key] for key in sorted(spelling) if key != "healthy"],
        "graph": "backbone.onnx",
    }
    familiarity = dict(manifest["familiarity"])
    gaussian = {
        "means": familiarity.pop("mean"),
        "scale": familiarity.pop("scale"),
        "axes": familiarity.pop("axes"),
    }
    changed = {
        "training": _add(
            training,
            recipe_name=recipe.get("name", "unknown"),
            weights={},
            made_from=None,
            calibrated_by="held_out",
            mix_audit_photos=0,
        ),
        "calibration": _add(manifest["calibration"], corrections=None),
        "familiarity": _add(familiarity, gaussian=gaussian),
    }
    return _add(
        manifest | changed,
        backbone=backbone,
        novelty=None,
        trained_on=None,
        history=None,
        name="",
        note="",
        known_answer=None,
    )


def _add(section: Json, **fields: Any) -> Json:
    """A field that an older format did not have is as unknown there as any other."""
    if present := sorted(fields.keys() & section.keys()):
        raise ValueError(f"Object contains unknown field `{present[0]}`")
    return section | fields


_MIGRATIONS: list[Callable[[Json], Json]] = [_from_format_1]
