"""The settings of a fit. A recipe file names a `base` recipe and lists what differs from it."""

from pathlib import Path
from typing import Any

import msgspec

from slrq.errors import SlrqError
from slrq.storage.settings import (
    load_settings,
    merge_settings,
    read_toml,
    validate_settings,
    with_absolute_files,
)
from slrq_train.recipe.circuit import CircuitSettings, with_circuit
from slrq_train.recipe.sections import (
    AdaptSettings,
    AlignmentSettings,
    AngleSettings,
    BackboneSettings,
    BackendSettings,
    HeldOutSettings,
    LatentSettings,
    MixSettings,
    Section,
    SvmSettings,
    TeachingSettings,
)

BUILT_IN = Path(__file__).parent.with_name("recipes")
_DEFAULT = "standard"
_LARGE_FIELD = 200


class Recipe(Section, frozen=True):
    """Every setting of a fit, in the sections of a recipe file.

    `load_recipe` gives the ones that users train with. The defaults here are only what the
    built-in files are laid over. The manual's page on recipes describes each setting.
    """

    name: str = "defaults"
    backbone: BackboneSettings = BackboneSettings()
    adapt: AdaptSettings = AdaptSettings()
    teaching: TeachingSettings = TeachingSettings()
    held_out: HeldOutSettings = HeldOutSettings()
    latent: LatentSettings = LatentSettings()
    angles: AngleSettings = AngleSettings()
    circuit: CircuitSettings = CircuitSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    svm: SvmSettings = SvmSettings()
    mix: MixSettings = MixSettings()
    backend: BackendSettings = BackendSettings()

    def __post_init__(self) -> None:
        if self.adapt.frozen and self.backbone.embedding in ("symptoms", "all"):
            # The embedding often comes from the base recipe, so the error says what to write.
            raise ValueError(
                "with adapt.steps = 0 the backbone is frozen, so it has no embedding "
                f'"{self.backbone.embedding}". Set embedding = "stages" under [backbone], '
                "or else steps above 0 under [adapt]"
            )
        if self.angles.interval != "tuned" and self.angles.interval[0] >= self.angles.interval[1]:
            raise ValueError("angles.interval must rise from its first number to its second")

    @property
    def backbones(self) -> list[BackboneSettings]:
        return [self.backbone, *(teacher.backbone for teacher in self.teaching.teachers)]

    @property
    def latent_for_circuit(self) -> LatentSettings:
        """A circuit from a file takes as many of the leading latents as it has data parameters."""
        loaded = self.circuit.loaded
        if not loaded or loaded.features > self.latent.max_qubits:
            return self.latent
        return msgspec.structs.replace(self.latent, max_qubits=loaded.features)

    def for_field(self, photos: int) -> Recipe:
        """A field of this many usable photos brings the variety that folds and windows give."""
        teaching = self.teaching
        if not teaching.teachers or photos < _LARGE_FIELD:
            return self
        return self.changed(
            held_out={"folds": min(self.held_out.folds, teaching.most_folds)},
            adapt={"windows": min(self.adapt.windows, teaching.most_labelled_windows)},
        )

    def changed(self, **sections: dict[str, Any]) -> Recipe:
        """A copy with some settings replaced: `recipe.changed(svm={"c": [1]})`."""
        settings = merge_settings(msgspec.to_builtins(self), sections)
        return msgspec.convert(with_circuit(settings, sections.get("circuit", {})), Recipe)

    def shareable(self) -> dict[str, Any]:
        """The recipe as a model stores it: each file by its name, with no user's path."""
        stored: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for owner in (stored, *stored["teaching"]["teachers"]):
            owner["backbone"]["weights"] = Path(owner["backbone"]["weights"]).name
        stored["circuit"]["qasm"] = Path(self.circuit.qasm).name
        return stored


def load_recipe(name_or_path: str | Path) -> Recipe:
    """Read a recipe.

    Parameters
    ----------
    name_or_path : str or Path
        A built-in recipe's name, or a TOML file.

    Returns
    -------
    Recipe
        `changed` gives a copy with other settings.

    Raises
    ------
    SlrqError
        If a setting is unknown or out of range, or its circuit's file cannot be used.
    """
    settings = load_settings(name_or_path, BUILT_IN, default_base=_DEFAULT)
    settings.setdefault("name", Path(name_or_path).stem.lower())
    settings = with_absolute_files(settings, Path(name_or_path).parent)
    section = settings.get("circuit")
    if isinstance(section, dict) and section.get("qasm"):
        try:
            settings = with_circuit(settings, read_toml(Path(name_or_path))["circuit"])
        except SlrqError as error:
            raise SlrqError(f"{name_or_path}: {error}") from error
    return validate_settings(settings, Recipe, name_or_path)


def recipe_to_train(given: Recipe | str | Path | None, unlabelled: bool) -> Recipe:
    """With no unlabelled photos the teachers have no part, and their weights are not needed."""
    if not isinstance(given, Recipe):
        given = load_recipe(_DEFAULT if given is None else given)
    return given if unlabelled else given.changed(teaching={"teachers": []})
