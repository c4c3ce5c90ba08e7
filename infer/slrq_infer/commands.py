"""The commands of the base install. Each loads what it needs when it is called."""

import json
import os
from pathlib import Path
from typing import IO

import click

from slrq import options
from slrq.errors import SlrqError
from slrq.messages import count, for_terminal, log
from slrq.results.options import DiagnosisOptions

_model = click.argument("model_file", metavar="MODEL", type=options.FILE)


@click.command()
@_model
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--out", type=options.FILE, metavar="FILE", help="A .csv or .jsonl file; resumable.")
@click.option("--report", "page", type=options.FILE, metavar="FILE.html", help="A review page.")
@click.option("--append", is_flag=True, help="Add only new photos to --out, and keep every row.")
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="NAME=VALUE",
    callback=options.parse_tags,
    help="Add a column of text, such as station=north. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a summary as JSON. Needs --out.")
@click.option(
    "--files-from",
    type=click.File("rb"),
    metavar="LIST",
    help="Read paths from a file, one a line. A PATH or LIST of - is standard input.",
)
@click.option(
    "--shard",
    default="0/1",
    metavar="I/N",
    callback=options.parse_shard,
    help="Do only part I of N, counting from 0.",
)
@options.thresholds
@options.optional_columns
@click.option("--threads", type=click.IntRange(1, 1024), help="Default: every core of this job.")
@options.overwrite
def diagnose(
    model_file: Path,
    paths: tuple[str, ...],
    out: Path | None,
    page: Path | None,
    append: bool,
    tags: dict[str, str],
    as_json: bool,
    files_from: IO[bytes] | None,
    shard: tuple[int, int],
    coverage: float,
    review_below: float,
    exif: bool,
    embeddings: bool,
    evidence: bool,
    threads: int | None,
    overwrite: bool,
) -> None:
    """Diagnose photos and folders of photos, one row each."""
    if not paths and not files_from:
        raise click.UsageError("Give a PATH, or --files-from.")
    if (append or as_json) and not out:
        raise click.UsageError(f"{'--append' if append else '--json'} needs --out.")
    if append and overwrite:
        raise click.UsageError("--append keeps every row, and --overwrite drops them; give one.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # spares starting a pool that would not be used
    from slrq.modelfile import load
    from slrq_infer.run import appending, batch
    from slrq_infer.run.pathlist import read_paths

    model = load(model_file)
    review = None
    if page:
        from slrq_infer.review.earlier import read_earlier
        from slrq_infer.review.page import ReviewPage

        # Each night's page takes the place of the last, whatever photos and model that had.
        review = ReviewPage(page, model, overwrite or (append and bool(read_earlier(page))))
    lists = [files_from] if files_from else []
    if "-" in paths:
        lists.append(click.open_file("-", "rb"))
    job = (
        review.evidence.watched_model() if review else model,
        DiagnosisOptions(coverage, review_below, embeddings, evidence, exif),
        [path for path in paths if path != "-"],
        [path for stream in lists for path in read_paths(stream)],
    )
    on_row = review.add if review else None
    if out and append:
        tally = appending.append(
            *job, out=out, tags=tags, shard=shard, threads=threads, on_row=on_row
        )
    else:
        tally = batch.run(
            *job,
            out=out,
            tags=tags,
            shard=shard,
            overwrite=overwrite,
            threads=threads,
            on_row=on_row,
        )
    log.info("%s%s", tally, f". Results are in {out}" if out else "")
    if review and tally.shown:
        review.write(threads=threads)
    elif review:
        log.info("No photo here has a row of this model, so %s was not written", page)
    if as_json:
        click.echo(json.dumps({"results": str(out), "model": model.fingerprint, **tally.facts()}))
    if tally.failure:
        raise SlrqError(tally.failure)


@click.command()
@click.argument("parts", metavar="RESULTS...", nargs=-1, required=True, type=options.FILE)
@click.option("--out", required=True, type=options.FILE, metavar="FILE", help=".csv or .jsonl")
@options.overwrite
def merge(parts: tuple[Path, ...], out: Path, overwrite: bool) -> None:
    """Join the shards of a run, or gather several stations' results."""
    from slrq_infer.run import merging

    log.info("%s. Results are in %s", merging.merge(parts, out, overwrite), out)


@click.command()
@_model
@click.argument("results", type=options.FILE)
@click.option("--out", required=True, type=options.FILE, metavar="FILE.html", help="The page.")
@click.option("--gps", is_flag=True, help="Show where each photo was taken.")
@options.overwrite
def report(model_file: Path, results: Path, out: Path, gps: bool, overwrite: bool) -> None:
    """Make the review page for earlier results."""
    from slrq.modelfile import load
    from slrq_infer.review.page import ReviewPage
    from slrq_infer.run.present import is_record, present_rows

    model = load(model_file)
    review = ReviewPage(out, model, overwrite)
    review.add_results(results, present_rows(results, model) if is_record(results) else None)
    review.write(gps)


@click.command()
@_model
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@options.labels
@options.thresholds
@options.as_json
def evaluate(
    model_file: Path,
    data: tuple[Path, ...],
    tables: tuple[Path, ...],
    coverage: float,
    review_below: float,
    as_json: bool,
) -> None:
    """Score a model on labelled photos."""
    from slrq.modelfile import load
    from slrq_infer import evaluation
    from slrq_infer.evaluation.text import as_text

    found = evaluation.evaluate(
        load(model_file), data, tables, DiagnosisOptions(coverage, review_below)
    )
    click.echo(json.dumps(found, indent=2) if as_json else for_terminal(as_text(found)))


@click.command()
@click.argument("old", type=options.FILE)
@click.argument("new", type=options.FILE)
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@options.labels
@options.as_json
def compare(
    old: Path, new: Path, data: tuple[Path, ...], tables: tuple[Path, ...], as_json: bool
) -> None:
    """Say whether a new model is better than an old one."""
    from slrq.modelfile import load
    from slrq_infer.evaluation import comparison
    from slrq_infer.evaluation.comparison_text import as_text

    found = comparison.compare(load(old), load(new), data, tables)
    click.echo(json.dumps(found, indent=2) if as_json else for_terminal(as_text(found)))


@click.command()
@_model
@options.as_json
@click.option("--card", type=options.FILE, metavar="FILE.md", help="Also write a model card.")
@options.overwrite
def inspect(model_file: Path, as_json: bool, card: Path | None, overwrite: bool) -> None:
    """Describe a model."""
    from slrq import summary
    from slrq.modelfile import load
    from slrq.storage.files import atomic_write, check_writable
    from slrq_infer.card import model_card

    model = load(model_file)
    if card:
        check_writable(card, overwrite)
        with atomic_write(card) as partial:
            partial.write_text(model_card(model), "utf-8")
    if as_json:
        click.echo(json.dumps(summary.facts(model), indent=2))
    else:
        click.echo(for_terminal(summary.as_text(model)))


@click.command()
@_model
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--out", required=True, type=options.FILE, metavar="TABLE", help="A .csv file.")
@click.option(
    "--count",
    "number",
    type=click.IntRange(1, 3000),
    default=60,
    show_default=True,
    help="How many photos to list.",
)
@click.option("--random", "at_random", is_flag=True, help="Draw an audit: a blind random sample.")
@options.seed
@click.option(
    "--report", "page", type=options.FILE, metavar="FILE.html", help="A page to label on."
)
@options.overwrite
def suggest(
    model_file: Path,
    paths: tuple[str, ...],
    out: Path,
    number: int,
    at_random: bool,
    seed: int,
    page: Path | None,
    overwrite: bool,
) -> None:
    """List the photos most worth labelling next, or draw an audit."""
    from slrq.modelfile import load
    from slrq.pages import check_page_name
    from slrq.storage.files import check_writable
    from slrq.storage.spreadsheet import write_csv
    from slrq_infer import suggestion
    from slrq_infer.review.worksheet import write_worksheet_page

    if out.suffix.lower() != ".csv":
        raise click.BadParameter("the table's name must end in .csv", param_hint="--out")
    check_writable(out, overwrite)
    if page:
        check_page_name(page)
        check_writable(page, overwrite)

    model = load(model_file)
    if at_random:
        worksheet = suggestion.draw_audit(model, paths, number, out, seed)
        advice = "Label them from the top down, without looking at their diagnoses"
    else:
        worksheet = suggestion.suggest(model, paths, number, out)
        advice = f"Fill in `label`, then add `--labels {out}` to your `slrq train` command"
    write_csv(out, worksheet.table)
    log.info("Listed %s in %s. %s", count(len(worksheet.photos), "photo"), out, advice)
    if page:
        write_worksheet_page(
            page, model, worksheet.photos, worksheet.table, out.name, worksheet.blind
        )
        log.info("The page to label them on is %s", page)
