"""Writing the page, with the rules that its script shares with the rest of slrq."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from slrq.labels import answers, cells, vocabulary
from slrq.labels.names import MAX_LABEL_LENGTH
from slrq.labels.sheet import MAX_TABLE_BYTES
from slrq.model import Model
from slrq.pages import write_page
from slrq.storage.spreadsheet import FORMULA
from slrq_infer.review.cards import Card
from slrq_infer.review.pictures import FOLDER

Kind = Literal["review", "chosen", "audit"]

# Some browsers give all local pages one store. Only an audit keeps its labels apart.
CHOSEN_LABELS = "label"


def render(out: Path, kind: Kind, model: Model, cards: Sequence[Card], **more: Any) -> None:
    data = {
        "kind": kind,
        "model": model.fingerprint,
        "classes": model.classes,
        "rows": msgspec.to_builtins(cards),
        "rules": _rules(),
        **more,
    }
    template = Path(__file__).with_name("review.html")
    write_page(out, template, data=data, model=model, folder=FOLDER)


def _rules() -> dict[str, Any]:
    """The word lists stand only in Python, so that the page accepts what training does."""
    return {
        "formula": FORMULA.pattern,
        "longestLabel": MAX_LABEL_LENGTH,
        "largestTable": MAX_TABLE_BYTES,
        "nonClasses": {answer: sorted(words) for answer, words in answers.SPELLINGS.items()},
        "missingValues": sorted(cells.MISSING_VALUES),
        "noLabel": sorted(vocabulary.NO_LABEL_PHRASES),
        "healthy": sorted(vocabulary.HEALTHY_PHRASES),
        "neutral": sorted(vocabulary.NEUTRAL),
        "negations": sorted(vocabulary.NEGATIONS),
    }
