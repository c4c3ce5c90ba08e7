"""The commands for clusters. Each loads what it needs when it is called."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slrq import options

if TYPE_CHECKING:
    from slrq_cluster.script import Job

_site = options.together(
    click.option(
        "--profile",
        default="generic",
        envvar="SLRQ_PROFILE",
        show_default=True,
        show_envvar=True,
        metavar="NAME|FILE.toml",
        help="The site's settings: generic, atlas, or your own.",
    ),
    click.option("--account", "-A", help="The Slurm account to charge."),
    click.option("--image", metavar="FILE.sif", help="The image, in place of the profile's."),
    click.option("--dry-run", is_flag=True, help="Print the script, and submit nothing."),
    click.option("--wait", is_flag=True, help="Return when the work has ended."),
)


@click.group()
def submit() -> None:
    """Queue a command on a Slurm cluster."""


@submit.command()
@options.training
@_site
def train(
    data: tuple[Path, ...],
    out: Path,
    profile: str,
    account: str | None,
    image: str | None,
    dry_run: bool,
    wait: bool,
    **given: Any,
) -> None:
    """Train on a GPU node. Near its time limit the job saves and requeues."""
    from slrq.files import check_writable
    from slrq_cluster.jobs import training_job
    from slrq_cluster.profile import load_profile

    check_writable(out, given["overwrite"])
    job = training_job(
        "train",
        load_profile(profile, account, image),
        _passed_on(given),
        out,
        labelled=[(data, given["tables"])],
        recipes=[given["recipe"]],
        folders=[given["unlabelled"]] if given["unlabelled"] else [],
    )
    _print([job]) if dry_run else _queue_training(job, out, wait)


@submit.command()
@options.studying
@_site
def study(
    data: Path,
    out: Path,
    profile: str,
    account: str | None,
    image: str | None,
    dry_run: bool,
    wait: bool,
    **given: Any,
) -> None:
    """Run the study as one job, with its draws on the job's cores."""
    from slrq_cluster.jobs import training_job
    from slrq_cluster.profile import load_profile

    job = training_job(
        "study",
        load_profile(profile, account, image),
        _passed_on(given),
        out,
        labelled=[([data], given["tables"]), ([given["test"]], given["test_tables"])],
        recipes=[given["recipe"], *given["recipes"]],
    )
    _print([job]) if dry_run else _queue_training(job, out, wait)


@submit.command()
@click.argument("model", type=options.FILE)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--out", required=True, type=options.FILE, metavar="FILE", help=".csv or .jsonl")
@click.option(
    "--shards",
    type=click.IntRange(1, options.MAX_SHARDS),
    help="The size of the job array. Default: one for each 10,000 to 20,000 photos.",
)
@options.trust
@options.columns
@options.overwrite
@_site
def diagnose(
    model: Path,
    paths: tuple[str, ...],
    out: Path,
    shards: int | None,
    overwrite: bool,
    profile: str,
    account: str | None,
    image: str | None,
    dry_run: bool,
    wait: bool,
    **given: Any,
) -> None:
    """Diagnose as a job array, then merge. Submitting again does only what is missing."""
    from slrq_cluster import slurm
    from slrq_cluster.jobs import diagnosis_jobs, job_folder
    from slrq_cluster.profile import load_profile

    site = load_profile(profile, account, image)
    fan_out = diagnosis_jobs(site, model, paths, out, _passed_on(given), shards, overwrite)
    if dry_run:
        _print(fan_out.jobs)
        return
    slurm.check_submittable(fan_out.jobs)
    fan_out.record()
    click.echo("\n".join(slurm.submit(fan_out.jobs, job_folder(out), wait)))


@click.command()
@click.option("--image", type=options.FILE, metavar="FILE.sif", help="Look inside this image.")
def doctor(image: Path | None) -> None:
    """Say what this machine, or an image, can use."""
    if image:
        from slrq_cluster.images import execute

        found = [execute(image, ["slrq", "doctor"])]
    else:
        from slrq_cluster.doctor import findings

        found = list(findings())
    click.echo("\n".join(line for line, _ in found))
    if not all(works for _, works in found):
        raise click.ClickException("something that is installed does not work")


def _passed_on(given: dict[str, Any]) -> list[str]:
    """The options of this call that belong to the queued command."""
    words = []
    for parameter in click.get_current_context().command.params:
        value, flag = given.get(parameter.name or ""), parameter.opts[0]
        if isinstance(value, bool):
            words += [flag] * value
        elif value is not None:
            words += [f"{flag}={each}" for each in (value if isinstance(value, tuple) else [value])]
    return words


def _print(jobs: Sequence["Job"]) -> None:
    click.echo(os.fsencode("\n".join(job.script() for job in jobs)), nl=False)


def _queue_training(job: "Job", out: Path, wait: bool) -> None:
    from slrq_cluster import slurm
    from slrq_cluster.jobs import job_folder

    slurm.check_submittable([job])
    job_folder(out).parent.mkdir(parents=True, exist_ok=True)
    slurm.rehearse(job)
    click.echo(slurm.submit([job], job_folder(out), wait)[0])
