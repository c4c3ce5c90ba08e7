"""A site's settings: what its jobs ask of Slurm, and how they start slrq."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from slrq.errors import SlrqError
from slrq.storage.settings import load_settings, merge_settings, validate_settings

BUILT_IN = Path(__file__).with_name("profiles")

# These go on #SBATCH lines, where quoting does not follow the shell's rules.
Word = Annotated[str, Meta(pattern=r"\A[\w.,:=@/+%&|-]*\Z")]


class Resources(Struct, frozen=True, forbid_unknown_fields=True):
    image: str
    cpus: Annotated[int, Meta(ge=1)]
    memory: Word
    time: Word
    partition: Word = ""
    gres: Word = ""
    sbatch_options: tuple[Word, ...] = ()
    program: str = "slrq"


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    train: Resources
    diagnose: Resources
    account: Word = ""
    needs_account: bool = False
    setup: tuple[str, ...] = ()
    binds: tuple[str, ...] = ()
    apptainer_options: tuple[str, ...] = ()


def load_profile(
    name_or_path: str, account: str | None = None, image: str | None = None
) -> Profile:
    settings = load_settings(name_or_path, BUILT_IN, default_base="generic")
    if account is not None:
        settings["account"] = account
    if image is not None:
        settings = merge_settings(
            settings, {job: {"image": image} for job in ("train", "diagnose")}
        )
    profile = validate_settings(settings, Profile, name_or_path)
    if profile.needs_account and not (profile.account or os.environ.get("SBATCH_ACCOUNT")):
        raise SlrqError(f"{name_or_path}: this site needs an account; pass --account")
    return profile


def is_default_image(image: str) -> bool:
    generic = load_profile("generic")
    return image in (generic.train.image, generic.diagnose.image)
