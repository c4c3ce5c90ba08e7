"""The commands for clusters. Each loads what it needs when it is called."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slrq import options
from slrq.messages import for_terminal

if TYPE_CHECKING:
    from slrq_cluster.profile import Profile
    from slrq_cluster.slurm import Submission


@click.group()
def submit() -> None:
    """Queue a command on a Slurm cluster."""


def _with_site_options(plan: Callable[..., Submission]) -> Callable[..., None]:
    """Give a command the site's options, and print or queue what it plans."""

    @click.option(
        "--profile",
        default="generic",
        envvar="SLRQ_PROFILE",
        show_default=True,
        show_envvar=True,
        metavar="NAME|FILE.toml",
        help="The site's settings: generic, atlas, or your own.",
    )
    @click.option("--account", "-A", help="The Slurm account to charge.")
    @click.option("--image", metavar="FILE.sif", help="The image, in place of the profile's.")
    @click.option("--dry-run", is_flag=True, help="Check, print the script, and submit nothing.")
    @click.option("--wait", is_flag=True, help="Return when the work has ended; fail if it did.")
    @functools.wraps(plan)
    def command(
        profile: str,
        account: str | None,
        image: str | None,
        dry_run: bool,
        wait: bool,
        **given: Any,
    ) -> None:
        from slrq_cluster import checks, slurm
        from slrq_cluster.profile import is_default_image, load_profile
        from slrq_cluster.waiting import wait_for

        submission = plan(load_profile(profile, account, image), **given)
        is_default = image is None and is_default_image(submission.jobs[0].resources.image)
        checks.check(submission, may_lack_image=dry_run and is_default)
        if dry_run:
            checks.check_with_slurm(submission)
            click.echo(os.fsencode("\n".join(job.script() for job in submission.jobs)), nl=False)
            return
        queued = slurm.submit(submission)
        click.echo("\n".join(queued.numbers))
        if wait:
            try:
                wait_for(queued)
            except KeyboardInterrupt:
                advice = f"the jobs go on; to end them: scancel {' '.join(queued.numbers)}"
                raise click.ClickException(f"interrupted; {advice}") from None

    return command


@submit.command()
@options.training
@_with_site_options
def train(site: Profile, data: tuple[Path, ...], out: Path, **given: Any) -> Submission:
    """Train on a GPU node. Near its time limit the job saves and requeues."""
    from slrq.storage.files import check_writable
    from slrq_cluster.jobs import training

    check_writable(out, given["overwrite"])
    labelled = [(data, given["tables"])]
    unlabelled = [given["unlabelled"]] if given["unlabelled"] else []
    recipes = [given["recipe"]] if given["recipe"] else []
    forwarded = _forwarded_options(given)
    return training(
        "train", site, forwarded, out, labelled, recipes, unlabelled, given["from_model"]
    )


@submit.command()
@options.studying
@_with_site_options
def study(site: Profile, data: Path, out: Path, **given: Any) -> Submission:
    """Run the study as one job, with its draws on the job's cores."""
    from slrq_cluster.jobs import training

    labelled = [([data], given["tables"]), ([given["test"]], given["test_tables"])]
    recipes = [given["recipe"], *given["recipes"]]
    return training("study", site, _forwarded_options(given), out, labelled, recipes)


@submit.command()
@click.argument("model", type=options.FILE)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--out", required=True, type=options.FILE, metavar="FILE", help=".csv or .jsonl")
@click.option(
    "--shards",
    type=click.IntRange(1, options.MAX_SHARDS),
    help="The size of the job array. Default: one for each 10,000 to 20,000 photos.",
)
@options.thresholds
@options.optional_columns
@options.overwrite
@_with_site_options
def diagnose(
    site: Profile,
    model: Path,
    paths: tuple[str, ...],
    out: Path,
    shards: int | None,
    overwrite: bool,
    **given: Any,
) -> Submission:
    """Diagnose as a job array, then merge. Submitting again does only what is missing."""
    from slrq_cluster.jobs import diagnosis

    return diagnosis(site, model, paths, out, _forwarded_options(given), shards, overwrite)


@click.command()
@click.argument("model", required=False, type=options.FILE)
@click.option("--image", type=options.FILE, metavar="FILE.sif", help="Look inside this image.")
def doctor(model: Path | None, image: Path | None) -> None:
    """Say what this machine, or an image, can use, and whether MODEL answers rightly on it."""
    if image:
        from slrq_cluster.images import execute

        models = [str(model.resolve())] if model else []
        found = [execute(image, ["slrq", "doctor", *models], paths=models)]
    else:
        from slrq.modelfile import load
        from slrq_cluster.doctor import findings

        found = list(findings(load(model) if model else None))
    click.echo(for_terminal("\n".join(line for line, _ in found)))
    if not all(works for _, works in found):
        raise click.ClickException("something that is installed does not work")


def _forwarded_options(given: dict[str, Any]) -> list[str]:
    """The options of this call that belong to the queued command."""
    words = []
    for parameter in click.get_current_context().command.params:
        value = given.get(parameter.name or "")
        flag = parameter.opts[0]
        if isinstance(value, bool):
            words += [flag] * value
        elif value is not None:
            words += [f"{flag}={each}" for each in (value if isinstance(value, tuple) else [value])]
    return words
