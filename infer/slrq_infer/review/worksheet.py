"""The page for a table of photos that are still to be labelled."""

from collections.abc import Sequence
from pathlib import Path

from slrq.labels.by_content import PHOTO_ID
from slrq.messages import legible
from slrq.model import Model
from slrq.photos.identity import content_id
from slrq_infer.review.cards import Card, shown_path
from slrq_infer.review.pictures import make_pictures
from slrq_infer.review.render import CHOSEN_LABELS, render


def write_worksheet_page(
    out: Path, model: Model, photos: Sequence[str], table: list[list[str]], name: str, blind: bool
) -> None:
    """`table` has a header, and a row for each photo. The page gives it back under `name`.

    A `blind` page shows no file name, since a name or a folder may hint at the answer.
    """
    header, *rows = [list(map(legible, row)) for row in table]
    photo_ids = [row[header.index(PHOTO_ID)] for row in rows]
    cards = [Card("" if blind else shown_path(photo)) for photo in photos]
    pictures = make_pictures(out, list(zip(photos, photo_ids, strict=True)), hide_names=blind)
    for card, pictured in zip(cards, pictures, strict=True):
        card.show(pictured)
    render(
        out,
        "audit" if blind else "chosen",
        model,
        cards,
        store=_store_of_audit(dict(zip(header, rows[0], strict=True))) if blind else CHOSEN_LABELS,
        table={"name": legible(name), "header": header, "rows": rows},
    )


def _store_of_audit(first_row: dict[str, str]) -> str:
    """Each draw has its own. One with a larger count begins alike, and so keeps its answers."""
    draw = f"{first_row['population']} {first_row[PHOTO_ID]}"
    return f"audit {content_id(draw.encode())}"
