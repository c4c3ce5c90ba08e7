"""The jobs that `slrq submit` queues, after checking that what they need is there."""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.messages import join_names
from slrq.modelfile import load
from slrq.photos.walk import file_stamp, find_photos, listing_digest
from slrq.results.names import check_results_path, journal_path, refuse_record
from slrq.results.read import read_results
from slrq.storage.files import is_file
from slrq.storage.settings import named_files, read_toml, with_absolute_files
from slrq_cluster.profile import Profile
from slrq_cluster.script import Job, Shell
from slrq_cluster.slurm import Submission

_PHOTOS_A_SHARD = 20_000
_MOST_DEFAULT_SHARDS = 64


def job_folder(out: Path) -> Path:
    out = out if out.name not in ("", "..") else out.resolve()
    return out.with_name(out.name + ".job")


def training(
    name: str,
    profile: Profile,
    options: list[str],
    out: Path,
    labelled: Sequence[tuple[Sequence[Path], Sequence[Path]]],
    recipes: Sequence[str] = (),
    folders: Sequence[Path] = (),
    from_model: Path | None = None,
) -> Submission:
    """A job of the training image. If it asks for a GPU, it fails without one.

    `labelled` holds folders with their tables; the first folders are the command's arguments.
    """
    paths: list[str | Path] = [*folders, *find_photos(folders).photos]
    known: list[str] = []
    if from_model:
        paths.append(from_model)
        known = load(from_model).classes
    for data, tables in labelled:
        paths += [*data, *tables, *(row.photo for row in labelled_photos(data, tables, known))]
    for recipe in filter(is_file, map(Path, recipes)):
        weights = named_files(with_absolute_files(read_toml(recipe), recipe.parent))
        if missing := [str(file) for file in weights if not is_file(file)]:
            raise SlrqError(f"{recipe}: no such file: {join_names(missing)}")
        paths += [recipe, *weights]
    device = "cuda" if profile.train.gres else "cpu"
    arguments = [
        name,
        f"--out={out}",
        *options,
        f"--device={device}",
        "--",
        *map(str, labelled[0][0]),
    ]
    job = Job(name, profile, profile.train, arguments, [*paths, out])
    product = out / "report.html" if name == "study" else out
    return Submission([job], job_folder(out), product, [name, "--check", *arguments[1:]])


def diagnosis(
    profile: Profile,
    model: Path,
    paths: Sequence[str],
    out: Path,
    options: list[str],
    shards: int | None,
    overwrite: bool,
) -> Submission:
    """The shards that are still to do, as one job array, and then the merge."""
    check_results_path(out, overwrite)
    fingerprint = load(model).fingerprint
    if not overwrite:
        refuse_record(out)
        _refuse_another_models(out, fingerprint)
    photos = find_photos(paths).photos
    if not photos:
        raise SlrqError(f"{join_names(paths)}: no photos found")
    # A power of two, so that a growing folder seldom changes it and finished shards stay good.
    wanted = min(len(photos) / _PHOTOS_A_SHARD, _MOST_DEFAULT_SHARDS)
    shards = shards or 2 ** math.ceil(math.log2(max(wanted, 1)))

    run = [fingerprint, os.getcwd(), *paths, *options, str(shards)]
    folder = job_folder(out) / listing_digest(run)[:12]
    parts = [folder / f"{k}.csv" for k in range(shards)]
    plan_file = folder / "plan"
    plan = listing_digest(f"{photo} {file_stamp(photo)}" for photo in photos)
    current = plan_file.exists() and plan_file.read_text() == plan
    done = [
        current and _is_newer(part, plan_file) and journal_path(part).exists() for part in parts
    ]
    # If all are done, each runs again: it checks its journal, and retries its failures.
    due = [str(k) for k in range(shards) if all(done) or not done[k]]

    task = "${SLURM_ARRAY_TASK_ID}"
    arguments = [
        "diagnose",
        Shell(f'--shard="{task}/{shards}"'),
        Shell.after(f"--out={folder}{os.sep}", f'"{task}.csv"'),
        *options,
        *("--", str(model), *paths),
    ]
    array = f"0-{shards - 1}" if len(due) == shards else ",".join(due)
    fan = Job(
        "diagnose", profile, profile.diagnose, arguments, [model, out, *paths, *photos], array
    )
    merging = ["merge", f"--out={out}", *["--overwrite"] * overwrite, "--", *map(str, parts)]
    one_core = msgspec.structs.replace(profile.diagnose, cpus=1)
    # It keeps the shards' binds: it must see the photos to tell a deleted one from a lost folder.
    merge = replace(fan, name="merge", resources=one_core, arguments=merging, array="")

    def record_plan() -> None:
        """A shard counts as done once its results are newer than the plan that it ran under."""
        if overwrite and not current and folder.exists():
            shutil.rmtree(folder)
        if not current:
            folder.mkdir(parents=True, exist_ok=True)
            plan_file.write_text(plan)

    return Submission(
        [fan, merge], job_folder(out), out, ["inspect", "--", str(model)], record_plan
    )


def _refuse_another_models(out: Path, fingerprint: str) -> None:
    """The merge would refuse too, but only after every shard had run."""
    first = next(read_results(out), None) if out.exists() else None
    if first and first.model != fingerprint:
        raise SlrqError(
            f"{out}: holds the results of another model ({first.model}); "
            "choose another --out, or pass --overwrite"
        )


def _is_newer(path: Path, than: Path) -> bool:
    return path.exists() and path.stat().st_mtime_ns > than.stat().st_mtime_ns
