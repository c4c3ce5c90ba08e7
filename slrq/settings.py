"""TOML files that build on one another, such as recipes and site profiles."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slrq.errors import SlrqError
from slrq.text import decoded

MAX_SETTINGS_BYTES = 2**20

Settings = dict[str, Any]
T = TypeVar("T")


def read_toml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
        if len(data) > MAX_SETTINGS_BYTES:
            raise SlrqError(f"larger than {MAX_SETTINGS_BYTES >> 20} MB")
        return tomllib.loads(decoded(data))
    except OSError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise SlrqError(f"{path}: not valid TOML: {error}") from error


def overlaid(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if both else value
    return merged


def layered(name_or_path: str | Path, built_in: Path, default_base: str) -> Settings:
    """A built-in file by name, or a user's file laid over the built-in `base` that it names."""
    known = {path.stem: path for path in sorted(built_in.glob("*.toml"))}
    path = known.get(str(name_or_path).lower())
    if not path and not Path(name_or_path).is_file():
        raise SlrqError(f"{name_or_path}: neither a file nor one of {', '.join(known)}")
    settings = read_toml(path or Path(name_or_path))
    base = str(settings.pop("base", "" if path else default_base)).lower()
    if base and base not in known:
        raise SlrqError(f"{name_or_path}: base is {base!r}; choose from {', '.join(known)}")
    return overlaid(layered(base, built_in, ""), settings) if base else settings


def checked(settings: Settings, kind: type[T], source: str | Path) -> T:
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise SlrqError(f"{source}: {str(error).replace('$.', '')}") from error


def weight_files(recipe: Settings, folder: Path) -> list[Path]:
    """Make a recipe's weight files absolute, taking them from `folder`, and list them."""
    found = []

    def visit(value: Any) -> None:
        if isinstance(value, dict) and isinstance(value.get("weights"), str) and value["weights"]:
            found.append((folder / Path(value["weights"]).expanduser()).absolute())
            value["weights"] = str(found[-1])
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                visit(inner)

    visit(recipe)
    return found
