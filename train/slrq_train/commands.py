"""The commands of the `train` extra. Each loads what it needs when it is called."""

import time
from pathlib import Path
from typing import Any

import click

from slrq import options
from slrq.messages import for_terminal

_check = click.option(
    "--check",
    is_flag=True,
    help="Only check that the recipe, its weights and the labels are there.",
)


@click.command()
@options.training
@options.device
@_check
def train(
    data: tuple[Path, ...],
    out: Path,
    tables: tuple[Path, ...],
    recipe: str,
    shots: int | None,
    seed: int,
    unlabelled: Path | None,
    overwrite: bool,
    device: str,
    check: bool,
) -> None:
    """Train a model on class folders, or on photos and a table of labels."""
    started = time.monotonic()
    from slrq import summary
    from slrq.storage.files import check_writable
    from slrq_train.recipe import load_recipe

    check_writable(out, overwrite)  # these two answer before torch has loaded
    settings = load_recipe(recipe)
    from slrq_train import pipeline, preflight
    from slrq_train.checkpoint import Stopped

    if check:
        preflight.check(data, tables, settings)
        return
    checkpoints = out.with_name(out.name + ".checkpoint")
    try:
        model = pipeline.train(
            data,
            out,
            tables=tables,
            recipe=settings,
            shots=shots,
            seed=seed,
            unlabelled=unlabelled,
            device=device,
            overwrite=overwrite,
            checkpoints=checkpoints,
        )
    except Stopped:
        raise click.ClickException("stopped by a signal; the same command resumes") from None
    except KeyboardInterrupt:
        if checkpoints.exists():
            advice = f"run the same command to resume from the progress in {checkpoints}"
        else:
            advice = "there is no progress to resume from yet, so the same command starts again"
        raise click.ClickException(for_terminal(f"interrupted; {advice}")) from None
    where = f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB) in {time.monotonic() - started:.0f} s"
    click.echo(for_terminal(f"{summary.as_text(model)}\n\n{where}"))


@click.command()
@options.studying
@options.device
@_check
def study(out: Path, overwrite: bool, check: bool, **given: Any) -> None:
    """Run the paper's experiments, and more, on any labelled set."""
    from slrq_train.study.run import Plan, check_folder, run_study

    plan = Plan(**given)
    if check:
        check_folder(out, overwrite)
        plan.check()
    else:
        click.echo(for_terminal(f"Wrote {run_study(plan, out, overwrite)}"))
