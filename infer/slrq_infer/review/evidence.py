"""The review page's pictures: which photos get one, and the outline of the evidence."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest

import numpy as np
from PIL import Image

from slrq.labels.names import is_healthy
from slrq.model import Model
from slrq.pages import picture_uri, thumbnail
from slrq.photos.decode import BadPhoto
from slrq.results.options import DiagnosisOptions
from slrq_infer.review.cards import Card

MOST_PICTURED = 500

_SIDE = 288


def choose_pictured(cards: Sequence[Card]) -> list[Card]:
    """Mostly the photos that need review, the least sure first, and a few of every diagnosis."""
    uncertain = [card for card in cards if card.flag == "uncertain"]
    uncertain.sort(key=lambda card: card.percent)
    unfamiliar = [card for card in cards if card.flag == "unfamiliar"]
    by_class = defaultdict(list)
    for card in cards:
        if not card.flag:
            by_class[card.outcome].append(card)
    sure = filter(None, chain.from_iterable(zip_longest(*by_class.values())))
    turns = zip_longest(uncertain[0::3], uncertain[1::3], uncertain[2::3], unfamiliar, sure)
    return list(islice(filter(None, chain.from_iterable(turns)), MOST_PICTURED))


def picture(model: Model, card: Card) -> list[str]:
    """The thumbnail, and an outline of the evidence for a disease. Empty if it cannot be read."""
    try:
        small = thumbnail(card.path, _SIDE)
    except BadPhoto:
        return []
    if card.flag == "unfamiliar" or is_healthy(model.classes[card.outcome]):
        return [small]
    evidence = model.diagnose_one(card.path, DiagnosisOptions(evidence=True)).evidence
    return [small] if evidence is None else [small, picture_uri(_outline(evidence), "png")]


def _outline(evidence: np.ndarray) -> Image.Image:
    """A white line with dark edges, halfway from the typical evidence to its peak."""
    smooth = np.asarray(Image.fromarray(evidence).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    level = smooth - (np.median(smooth) + smooth.max()) / 2
    pixels_away = np.abs(level) / (np.hypot(*np.gradient(level)) + 1e-12)
    return Image.fromarray(np.dstack([pixels_away < 0.9, pixels_away < 1.8]).astype(np.uint8) * 255)
