"""What a model says of one photo: a row of results.

The fields of `Diagnosis` are the table of columns. The writers, the reader, the journal and the
review page all go by it, so a new column is one new field.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, get_type_hints

import msgspec
import numpy as np

from slrq.results.columns import Column, Grid, Layout, Names, Number, Probabilities, Vector
from slrq.results.options import DiagnosisOptions

Status = Literal["ok", "unreadable", "too_large"]
Review = Literal["", "uncertain", "unfamiliar"]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


def _with_exif(layout: Layout) -> bool:
    return layout.options.exif


@dataclass(frozen=True)
class Diagnosis:
    """What a model says of one photo.

    Attributes
    ----------
    path : str
        The photo's path as it was given; empty for a picture in memory.
    status : {"ok", "unreadable", "too_large"}
        Whether the photo could be diagnosed.
    label : str
        The most likely class; empty for an unfamiliar photo, and unless `status` is "ok".
    confidence : float or None
        The label's calibrated probability; None for an unfamiliar photo.
    candidates : tuple of str
        The classes that cannot be ruled out, most likely first.
    review : {"", "uncertain", "unfamiliar"}
        Why a person should look at the photo, if so.
    note : str
        The cause, when `status` is not "ok".
    model : str
        The model's fingerprint.
    probabilities : dict of str to float
        Each class's probability; empty for an unfamiliar photo.
    symptoms : dict of str to float
        Each symptom's probability, if the model has compound classes.
    taken : str
        With `exif`: the time of capture in ISO 8601, if the camera recorded it.
    latitude, longitude : float or None
        With `exif`: the position in degrees, if the camera recorded it.
    evidence : ndarray of shape (height, width) or None
        With `evidence`: a coarse map over the upright photo, from 0 to 1.
    embedding : ndarray of shape (values,) or None
        With `embedding`: the mean and spread of each channel of the backbone's stages.
    photo_id : str
        Names the file's content, whatever its path. Empty for an image or an array in memory.
    trained_on : {"yes", "no", ""}
        Whether the model saw this photo's label. Empty with no `photo_id`, and for format 1.
    diagnosed : str
        In a lasting record: when the row was made, in ISO 8601 and UTC.
    tags : dict of str to str
        The row's text in the columns of `--tag`, and in any that a user added.
    columns : tuple of str
        The fields that were asked for, or that the row's file has.
    """

    path: Annotated[str, Column()]
    status: Annotated[Status, Column()]
    label: Annotated[str, Column()] = ""
    confidence: Annotated[Probability | None, Number()] = None
    candidates: Annotated[tuple[str, ...], Names()] = ()
    review: Annotated[Review, Column()] = ""
    note: Annotated[str, Column()] = ""
    model: Annotated[str, Column()] = ""
    probabilities: Annotated[
        dict[str, Probability],
        Probabilities(prefix="p_", keys=lambda layout: layout.classes),
    ] = field(default_factory=dict)
    symptoms: Annotated[
        dict[str, Probability],
        Probabilities(
            prefix="has_",
            keys=lambda layout: layout.symptoms,
            shown=lambda layout: layout.symptoms,
        ),
    ] = field(default_factory=dict)
    taken: Annotated[str, Column(shown=_with_exif, from_photo=True)] = ""
    latitude: Annotated[float | None, Number(decimals=6, shown=_with_exif, from_photo=True)] = None
    longitude: Annotated[float | None, Number(decimals=6, shown=_with_exif, from_photo=True)] = None
    evidence: Annotated[
        np.ndarray | None,
        Grid(shown=lambda layout: layout.options.evidence, from_photo=True),
    ] = field(default=None, compare=False, repr=False)
    embedding: Annotated[
        np.ndarray | None,
        Vector(
            prefix="embedding_",
            size=lambda layout: layout.embedding_size,
            shown=lambda layout: layout.options.embedding,
            from_photo=True,
        ),
    ] = field(default=None, compare=False, repr=False)
    photo_id: Annotated[str, Column()] = ""
    trained_on: Annotated[Literal["yes", "no", ""], Column()] = ""
    diagnosed: Annotated[str, Column(shown=lambda layout: layout.timed)] = ""
    tags: dict[str, str] = field(default_factory=dict, compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """A row from its JSON. Missing fields stay empty, and unknown ones of text are tags."""
        if not isinstance(values, Mapping):
            raise TypeError("expected an object")
        own = {name: values[name] for name in COLUMNS if name in values}
        tags = {
            name: value
            for name, value in values.items()
            if name not in COLUMNS and isinstance(value, str) and value
        }
        fields = own | {"tags": tags, "columns": tuple(own)}
        return msgspec.convert(fields, cls, dec_hook=lambda _, array: np.array(array, float))

    def to_dict(self) -> dict[str, Any]:
        """The row as JSON Lines has it: plain values, rounded, with the columns that were asked.

        Returns
        -------
        dict
            Fit for `json.dumps`. Each tag is a key of its own.
        """
        values = {name: column.rounded(getattr(self, name)) for name, column in COLUMNS.items()}
        shown = self.columns or columns_of(Layout("", [], [], 0, DiagnosisOptions()))
        return {
            name: value
            for name, value in values.items()
            if name in shown or value not in (None, "", {})
        } | self.tags

    @property
    def outcome(self) -> str:
        """One word for what came of the photo: its `review` flag, or else its `status`."""
        return self.review or self.status


COLUMNS: dict[str, Column] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Diagnosis, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}


def columns_of(layout: Layout) -> dict[str, Column]:
    """The columns that results of this layout have, by their fields' names and in order."""
    return {name: column for name, column in COLUMNS.items() if column.shown(layout)}


def widened(layout: Layout, row: Diagnosis) -> Layout:
    """The layout, with any column that the row needs and it lacks."""
    options = DiagnosisOptions(
        embedding=row.embedding is not None,
        evidence=row.evidence is not None,
        exif="taken" in row.columns,
    )
    size = 0 if row.embedding is None else len(row.embedding)
    own = Layout("", list(row.probabilities), list(row.symptoms), size, options, list(row.tags))
    return layout.joined(own)


def time_of(timestamp: float) -> str:
    """As the column `diagnosed` has it."""
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
