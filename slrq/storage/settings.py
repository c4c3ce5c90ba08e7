"""TOML files that build on one another, such as recipes and site profiles."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from slrq.errors import SlrqError
from slrq.storage.files import is_file
from slrq.storage.text import decode_text

MAX_SETTINGS_BYTES = 2**20

Settings = dict[str, Any]


def read_toml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
        if len(data) > MAX_SETTINGS_BYTES:
            raise SlrqError(f"larger than {MAX_SETTINGS_BYTES >> 20} MB")
        return tomllib.loads(decode_text(data))
    except OSError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise SlrqError(f"{path}: not valid TOML: {error}") from error


def merge_settings(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_settings(base[key], value) if both else value
    return merged


def load_settings(name_or_path: str | Path, built_in: Path, default_base: str) -> Settings:
    """A built-in file by name, or a user's file laid over the built-in `base` that it names."""
    known = {path.stem: path for path in sorted(built_in.glob("*.toml"))}
    path = known.get(str(name_or_path).lower())
    if not path and not is_file(name_or_path):
        raise SlrqError(f"{name_or_path}: neither a file nor one of {', '.join(known)}")
    settings = read_toml(path or Path(name_or_path))
    base = str(settings.pop("base", "" if path else default_base)).lower()
    if base and base not in known:
        raise SlrqError(f"{name_or_path}: base is {base!r}; choose from {', '.join(known)}")
    return merge_settings(load_settings(base, built_in, ""), settings) if base else settings


def validate_settings[T](settings: Settings, kind: type[T], source: str | Path) -> T:
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise SlrqError(f"{source}: {str(error).replace('$.', '')}") from error


def with_absolute_files(recipe: Any, folder: Path) -> Any:
    """A copy of a recipe's settings in which each file that it names is taken from `folder`."""
    if isinstance(recipe, list):
        return [with_absolute_files(part, folder) for part in recipe]
    if not isinstance(recipe, dict):
        return recipe
    copy = {key: with_absolute_files(part, folder) for key, part in recipe.items()}
    for key in _naming_files(copy):
        copy[key] = str((folder / Path(copy[key]).expanduser()).absolute())
    return copy


def named_files(recipe: Any) -> list[Path]:
    """Every file that a recipe's settings name: the backbones' weights, and the circuit."""
    if isinstance(recipe, list):
        return [file for part in recipe for file in named_files(part)]
    if not isinstance(recipe, dict):
        return []
    own = [Path(recipe[key]) for key in _naming_files(recipe)]
    return [*own, *named_files(list(recipe.values()))]


def _naming_files(section: Settings) -> list[str]:
    return [
        key for key in ("weights", "qasm") if section.get(key) and isinstance(section[key], str)
    ]
