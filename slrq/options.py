"""Command-line options that several commands share. Cheap to import."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from slrq.errors import SlrqError
from slrq.messages import for_terminal
from slrq.results.options import COVERAGE, REVIEW_BELOW

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(path_type=Path, readable=False)
MAX_SHARDS = 1000


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def parse_shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
        raise click.BadParameter(f"expected I/N with I from 0 to N - 1, and N at most {MAX_SHARDS}")
    return int(match[1]), int(match[2])


def parse_tags(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not texts:
        return {}
    from slrq.results import tags

    try:
        return tags.parse_tags(texts)
    except SlrqError as error:
        raise click.BadParameter(for_terminal(str(error))) from error


overwrite = click.option("--overwrite", is_flag=True, help="Replace an existing output.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
labels = click.option(
    "--labels",
    "tables",
    multiple=True,
    type=FILE,
    metavar="TABLE",
    help="A CSV or .xlsx table of labels. Repeat it, and later tables override earlier ones.",
)
thresholds = together(
    click.option(
        "--coverage",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=COVERAGE,
        show_default=True,
        help="How often `candidates` should hold the true class.",
    ),
    click.option(
        "--review-below",
        type=click.FloatRange(0, 1),
        default=REVIEW_BELOW,
        show_default=True,
        help="Mark a photo `uncertain` under this confidence.",
    ),
)
optional_columns = together(
    click.option("--exif", is_flag=True, help="Add capture time and GPS position."),
    click.option("--embeddings", is_flag=True, help="Add each photo's embedding."),
    click.option("--evidence", is_flag=True, help="Add a coarse map of where the evidence lies."),
)
shots = click.option(
    "--shots", type=click.IntRange(2), metavar="K", help="Draw K photos a class; use no others."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="The same seed gives the same draw.",
)
training = together(
    click.argument("data", nargs=-1, required=True, type=FILE),
    click.option("--out", required=True, type=FILE, metavar="MODEL", help="The model to write."),
    labels,
    click.option(
        "--from",
        "from_model",
        type=FILE,
        metavar="MODEL",
        help="Keep this model's network, and fit only the rest, in seconds.",
    ),
    click.option(
        "--recipe",
        metavar="NAME|FILE.toml",
        help="paper, quick, standard, edge, thorough, or a recipe of your own. "
        "Default: standard, or that of --from.",
    ),
    shots,
    seed,
    click.option(
        "--unlabelled", type=FILE, metavar="DIR", help="Photos from the field, with no labels."
    ),
    click.option("--name", help="What to call the model, such as 'Apples, July'."),
    click.option("--note", help="Anything else that its users should know."),
    overwrite,
)
studying = together(
    click.argument("data", type=FILE),
    click.option("--test", required=True, type=FILE, metavar="DATA", help="Photos to score on."),
    click.option("--out", required=True, type=FILE, metavar="DIR", help="Where the report goes."),
    labels,
    click.option(
        "--test-labels",
        "test_tables",
        multiple=True,
        type=FILE,
        metavar="TABLE",
        help="As --labels, for the test photos.",
    ),
    click.option(
        "--recipe",
        default="paper",
        show_default=True,
        metavar="NAME|FILE.toml",
        help="The frozen backbone and the head's settings.",
    ),
    click.option(
        "--compare-backbone",
        "backbones",
        multiple=True,
        metavar="NAME",
        help="A timm backbone to compare by silhouette. Default: EfficientNet-B3 and a ViT.",
    ),
    click.option(
        "--compare-recipe",
        "recipes",
        multiple=True,
        metavar="NAME|FILE.toml",
        help="Also train and score this recipe in each draw.",
    ),
    click.option(
        "--draws",
        type=click.IntRange(2, 100),
        default=10,
        show_default=True,
        help="How many times the training photos are drawn. Every head gets the same draws.",
    ),
    click.option(
        "--shots",
        type=click.IntRange(2, 100),
        default=10,
        show_default=True,
        help="Training photos a class in each draw.",
    ),
    seed,
    overwrite,
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    show_default=True,
    help="auto takes a GPU if one works; cuda fails without one.",
)
