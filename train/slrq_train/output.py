"""Where a training's model goes. It is checked before the work, and written whole after it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from slrq import modelfile
from slrq.errors import SlrqError
from slrq.known_answer import work_out_answer
from slrq.messages import legible
from slrq.model import Model, ModelParts
from slrq.storage.files import atomic_write, check_writable
from slrq_train.checkpoint import Checkpoint, checkpoint_folder

_MOST_CHARACTERS = 10_000


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool = False
    name: str = ""
    note: str = ""
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        check_writable(self.path, self.overwrite)
        if len(self.name) + len(self.note) > _MOST_CHARACTERS:
            raise SlrqError(
                f"a model's name and note may have {_MOST_CHARACTERS:,} characters in all"
            )

    @cached_property
    def sampler_jobs(self) -> Checkpoint:
        """A device's jobs cost money, so they are kept even if no other progress is.

        Each is named for what it measured, so they need no key, and outlast a change of recipe.
        """
        return Checkpoint(self.checkpoints or checkpoint_folder(self.path), "jobs")

    def write(self, parts: ModelParts) -> Model:
        """The file takes its name only once it has been opened again."""
        check_writable(self.path, self.overwrite)  # another run may have finished meanwhile
        answer = work_out_answer(parts.backbone, parts.classifier, parts.calibration)
        parts = replace(
            parts, name=legible(self.name), note=legible(self.note), known_answer=answer
        )
        with atomic_write(self.path) as partial:
            modelfile.write(partial, parts)
            model = modelfile.load(partial)
        self.sampler_jobs.discard()
        return model
