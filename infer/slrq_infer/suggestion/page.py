"""The page on which a person labels a worksheet's photos, one at a time."""

from functools import partial
from pathlib import Path

from slrq.cores import map_in_order
from slrq.labels.answers import CANNOT_TELL, NOT_A_LEAF, non_class_answer
from slrq.labels.by_content import PHOTO_ID
from slrq.messages import legible, progress
from slrq.model import Model
from slrq.pages import thumbnail, write_page
from slrq.photos.picture import BadPhoto
from slrq.storage.spreadsheet import FORMULA
from slrq_infer.suggestion.pool import Worksheet

_SIDE = 1024
_MOST_AT_FULL_SIZE = 200  # more photos share the same number of pixels


def write_labelling_page(out: Path, worksheet: Worksheet, model: Model, table_name: str) -> None:
    """The page shows no file name, since a name or a folder may hint at the answer."""
    photos = worksheet.photos
    side = round(_SIDE * min(1, _MOST_AT_FULL_SIZE / len(photos)) ** 0.5)
    pictures = map_in_order(partial(_picture, side=side), photos)
    header, *rows = worksheet.table
    data = {
        "header": header,
        "rows": [list(map(legible, row)) for row in rows],
        "labelColumn": header.index("label"),
        "idColumn": header.index(PHOTO_ID),
        "pictures": list(progress(pictures, len(photos), "Picturing")),
        "classes": [name for name in model.classes if not non_class_answer(name)],
        "nonClasses": [CANNOT_TELL, NOT_A_LEAF],
        # Browsers give all local pages one store, and an audit must show no chosen label.
        "store": f"slrq {'audit' if worksheet.blind else 'chosen'} {model.fingerprint}",
        "tableName": legible(table_name),
        "formula": FORMULA.pattern,
    }
    write_page(out, Path(__file__).with_name("labelling.html"), data=data, blind=worksheet.blind)


def _picture(photo: str, side: int) -> str:
    try:
        return thumbnail(photo, side)
    except BadPhoto:
        return ""
