"""The ONNX backbone: one photo's pixels in, its features out."""

import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

MAX_INPUT_SIZE = 1024

# The graph's names for its input, and for the fields of `Features`.
INPUT = "pixels"
OUTPUTS = ("embedding", "signature", "maps")


class Features(NamedTuple):
    """What the network gives for one photo."""

    embedding: np.ndarray  # what SLR takes
    stage_statistics: np.ndarray  # each channel's mean and spread; familiarity is judged by them
    maps: np.ndarray  # (maps, height, width): the evidence at each place


@dataclass(frozen=True)
class Backbone:
    """A frozen network. It takes upright sRGB bytes, squashed to a square of `size` pixels.

    Each run takes one core, so that a result does not depend on how many there are.
    """

    name: str  # timm's, for the network that it started from
    size: int
    map_names: list[str]  # what each map shows: a symptom, or one of several healthy classes
    graph: bytes = field(repr=False)

    def __call__(self, pixels: np.ndarray) -> Features:
        """For bytes of shape (size, size, 3)."""
        outputs = self._session.run(OUTPUTS, {INPUT: pixels[None]})
        return Features(*(output[0] for output in outputs))

    def __getstate__(self) -> dict[str, Any]:
        """Without the session, which cannot be pickled."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)


def open_session(graph: bytes) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # A graph may name other files for its weights. Nothing can be found below a device.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def import_onnxruntime() -> ModuleType:
    """With its telemetry off, which it decides once, on import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime
