"""Between a model's history in memory and its stored form."""

import numpy as np

from slrq.errors import SlrqError
from slrq.history import History, PhotoRows
from slrq.model import Model
from slrq.modelfile import schema
from slrq.modelfile.archive import NewMembers, StoredMembers

_ID = "U32"  # ample for a content id; a damaged line cannot widen every row


def store_history(history: History, members: NewMembers) -> schema.History:
    return schema.History(
        adapted_on=members.add_ids("history/adapted_on", history.adapted_on),
        adapted=_store_rows("history/adapted", history.adapted, members),
        views=_store_rows("history/views", history.views, members),
        pseudo_labelled=_store_rows("history/pseudo_labelled", history.pseudo_labelled, members),
        held_out=_store_rows("history/held_out", history.held_out, members),
    )


def load_history(stored: schema.History, members: StoredMembers, model: Model) -> History:
    classes = len(model.classes)
    width = len(model.classifier.slr.pca_mean)
    return History(
        adapted_on=members.ids(stored.adapted_on),
        adapted=_load_rows(stored.adapted, members, width, classes),
        views=_load_rows(stored.views, members, width, classes),
        pseudo_labelled=_load_rows(stored.pseudo_labelled, members, width, classes),
        held_out=_load_rows(stored.held_out, members, classes, classes),
    )


def _store_rows(folder: str, rows: PhotoRows, members: NewMembers) -> schema.PhotoRows:
    """Each column is scaled, since half precision has too small a range for some networks."""
    lines = (f"{photo} {label}" for photo, label in zip(rows.ids, rows.labels, strict=True))
    scale = np.abs(rows.values).max(axis=0, initial=1e-30).astype(np.float32)
    return schema.PhotoRows(
        photos=members.add(f"{folder}/photos.txt", "\n".join(lines).encode()),
        values=members.add_array(f"{folder}/values", (rows.values / scale).astype(np.float16)),
        scale=members.add_array(f"{folder}/scale", scale),
    )


def _load_rows(
    stored: schema.PhotoRows, members: StoredMembers, width: int, classes: int
) -> PhotoRows:
    words = members.read(stored.photos).decode().split()
    ids = np.array(words[::2], _ID)
    labels = np.array([int(word) for word in words[1::2]], int)
    values = members.array(stored.values)
    scale = members.array(stored.scale)
    fits = (
        len(ids) == len(labels)
        and values.shape == (len(ids), width)
        and scale.shape == (width,)
        and ((labels >= -1) & (labels < classes)).all()
    )
    if not fits:
        raise SlrqError("damaged: its parts do not fit together")
    return PhotoRows(ids, labels, values * scale)
