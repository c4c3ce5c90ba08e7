"""The labels that a fit can use, whether it starts afresh or from a model."""

from collections.abc import Sequence

from slrq.labels.dataset import labelled_photos
from slrq.labels.table import LabelRecord
from slrq.photos.walk import PathName
from slrq_train.data.labelled import trainable_classes
from slrq_train.head.prior import class_prior
from slrq_train.quantum.choice import backend_kernel
from slrq_train.recipe import Recipe


def usable_labels(
    data: Sequence[PathName], tables: Sequence[PathName], recipe: Recipe, known: Sequence[str] = ()
) -> list[LabelRecord]:
    """Those of trainable classes, once the recipe's mix, circuit and back end prove usable."""
    records = labelled_photos(data, tables, known)
    classes = trainable_classes([record.label for record in records])
    class_prior(classes, recipe.mix)
    if recipe.circuit.qasm:
        recipe.circuit.for_latents(min(len(classes) - 1, recipe.latent.max_qubits))
    backend_kernel(recipe.backend)
    return [record for record in records if record.label in classes]
