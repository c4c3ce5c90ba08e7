"""Drawing an audit. Nothing is diagnosed, so the draw cannot depend on what the model says."""

from collections.abc import Sequence, Set
from itertools import islice
from pathlib import Path

from slrq.labels.audit import audit_table
from slrq.labels.population import Population, Summary
from slrq.messages import count, log, progress
from slrq.model import Model
from slrq.photos.identity import content_id
from slrq.photos.picture import BadPhoto
from slrq.photos.reading import read_photo
from slrq.photos.walk import PathName
from slrq.storage.spreadsheet import path_from
from slrq_infer.suggestion.pool import Worksheet, gather_pool, nothing_to_label, report_left_out


def draw_audit(
    model: Model, paths: Sequence[PathName], number: int, table: Path, seed: int = 0
) -> Worksheet:
    """A simple random sample of the readable photos whose labels the model has not seen.

    The rows are for a table at `table`. A larger `number` begins with the same photos.
    """
    pool = gather_pool(model, paths)
    order = draw_order(pool.photos.keys(), seed)

    def is_readable(photo_id: str) -> bool:
        reading = read_photo(pool.photos[photo_id], model.backbone.size)
        return not isinstance(reading.pixels, BadPhoto)

    drawn = list(progress(islice(filter(is_readable, order), number), number, "Drawing"))
    if not drawn:
        raise nothing_to_label(paths, "none of the photos could be read")
    tried = order.index(drawn[-1]) + 1 if len(drawn) == number else len(order)
    report_left_out(tried - len(drawn), "that came up in the draw and could not be read")
    log.info("Drew at random from %s", count(len(order), "photo"))

    photos = [pool.photos[photo_id] for photo_id in drawn]
    population = Population.of(pool.photos.keys(), pool.trained_on, pieces=len(drawn))
    cells = [path_from(table, photo) for photo in photos]
    return Worksheet(photos, audit_table(cells, drawn, population, model.fingerprint), blind=True)


def draw_order(photo_ids: Set[str], seed: int) -> list[str]:
    """A shuffle that depends on the seed and the set of photos, and on no name or library.

    Each set has its own. With one for all, the photos that an earlier audit passed over would come
    late again, and new photos would be favoured.
    """
    population = Summary.of(photo_ids, frozenset()).digest
    return sorted(photo_ids, key=lambda each: content_id(f"{seed} {population} {each}".encode()))
