"""The commands that work on a field's results. Each loads what it needs when it is called."""

import sys
from pathlib import Path

import click

from slrq import options
from slrq.messages import for_terminal, log


@click.command()
@click.argument("results", metavar="RESULTS...", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--by",
    default="",
    metavar="PATTERN",
    help="Names tags, and the folders just above each photo, such as '{station}/{date}/{plot}'. "
    "Default: one group.",
)
@click.option(
    "--audit",
    "audits",
    multiple=True,
    type=options.FILE,
    metavar="TABLE",
    help="A labelled table of `suggest --random`, which corrects the counts. May be repeated.",
)
@click.option(
    "--design", type=options.FILE, metavar="TABLE", help="Each plot's treatment, and its block."
)
@click.option("--out", type=options.FILE, metavar="FILE.csv", help="Default: standard output.")
@click.option("--report", "page", type=options.FILE, metavar="FILE.html", help="A page to read.")
@options.overwrite
def survey(
    results: tuple[Path, ...],
    by: str,
    audits: tuple[Path, ...],
    design: Path | None,
    out: Path | None,
    page: Path | None,
    overwrite: bool,
) -> None:
    """Say how much of each disease each plot has."""
    from slrq.storage.spreadsheet import write_rows
    from slrq_infer import survey as surveying
    from slrq_infer.survey import tables, verdicts
    from slrq_infer.survey.outputs import check_outputs

    check_outputs([*results, *audits], design, out, page, overwrite)
    found = surveying.survey(results, by, audits, design)
    for warning in found.warnings:
        log.warning("%s", warning)
    if out:
        tables.write_table(out, tables.incidence_table(found))
        click.echo(for_terminal(verdicts.as_text(found)))
        log.info("The table is %s", out)
    else:
        write_rows(sys.stdout, tables.incidence_table(found))
        log.info("%s", verdicts.as_text(found))
    if out and found.trial:
        tables.write_table(tables.treatments_path(out), tables.treatment_table(found, found.trial))
        log.info("The treatments are compared in %s", tables.treatments_path(out))
    if page:
        from slrq_infer.survey.report import write_report

        write_report(page, found)
        log.info("The report is %s", page)


@click.command()
@click.argument("results", type=options.FILE)
@click.option(
    "--into", required=True, type=options.FILE, metavar="DIR", help="Where the copies go."
)
def sort(results: Path, into: Path) -> None:
    """Copy photos into folders by their result. None is moved or overwritten."""
    from slrq_infer.sorting import sort_photos

    log.info("%s", sort_photos(results, into))
