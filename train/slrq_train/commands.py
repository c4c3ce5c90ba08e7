"""The commands of the `train` extra. Each loads what it needs when it is called."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slrq import options
from slrq.messages import for_terminal
from slrq_train.process import tune_process

if TYPE_CHECKING:
    from slrq.model import Model

_check = click.option(
    "--check",
    is_flag=True,
    help="Only check that the recipe, its weights and the labels are there.",
)


@click.command()
@options.training
@options.device
@_check
def train(out: Path, from_model: Path | None, device: str, check: bool, **given: Any) -> None:
    """Train a model on class folders, or on photos and a table of labels."""
    started = time.monotonic()
    tune_process()
    from slrq import summary
    from slrq.storage.files import check_writable

    check_writable(out, given["overwrite"])  # this answers before torch has loaded
    given |= {"name": given["name"] or "", "note": given["note"] or ""}
    if from_model:
        model = _train_from(from_model, out, check, **given)
    else:
        model = _train_anew(out, device, check, **given)
    if model:
        seconds = time.monotonic() - started
        where = f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB) in {seconds:.0f} s"
        click.echo(for_terminal(f"{summary.as_text(model)}\n\n{where}"))


def _train_from(
    from_model: Path, out: Path, check: bool, overwrite: bool, name: str, note: str, **given: Any
) -> Model | None:
    from slrq.modelfile import load_with_history
    from slrq_train.refit import job

    if check:
        old = load_with_history(from_model)
        recipe = job.choose_recipe(old, from_model, given["recipe"])
        job.check(given["data"], given["tables"], old, recipe)
        return None
    from slrq_train.output import Output
    from slrq_train.refit.pipeline import train_from

    return train_from(from_model, output=Output(out, overwrite, name, note), **given)


def _train_anew(
    out: Path, device: str, check: bool, recipe: str | None, **given: Any
) -> Model | None:
    from slrq_train.recipe import recipe_to_train

    settings = recipe_to_train(recipe, bool(given["unlabelled"]))  # before torch has loaded
    from slrq_train import pipeline, preflight
    from slrq_train.checkpoint import Stopped, checkpoint_folder

    if check:
        preflight.check(given["data"], given["tables"], settings)
        return None
    checkpoints = checkpoint_folder(out)
    try:
        return pipeline.train(
            out=out, recipe=settings, device=device, checkpoints=checkpoints, **given
        )
    except Stopped:
        raise click.ClickException("stopped by a signal; the same command resumes") from None
    except KeyboardInterrupt:
        if checkpoints.exists():
            advice = f"run the same command to resume from the progress in {checkpoints}"
        else:
            advice = "there is no progress to resume from yet, so the same command starts again"
        raise click.ClickException(for_terminal(f"interrupted; {advice}")) from None


@click.command()
@options.studying
@options.device
@_check
def study(out: Path, overwrite: bool, check: bool, **given: Any) -> None:
    """Run the paper's experiments, and more, on any labelled set."""
    tune_process()
    from slrq_train.study.run import Plan, check_folder, run_study

    plan = Plan(**given)
    if check:
        check_folder(out, overwrite)
        plan.check()
    else:
        click.echo(for_terminal(f"Wrote {run_study(plan, out, overwrite)}"))
