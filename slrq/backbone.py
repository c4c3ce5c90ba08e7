"""The ONNX backbone: one photo's pixels in, its features out."""

import os
from typing import NamedTuple

import numpy as np


class Features(NamedTuple):
    """What the network gives for one photo, or stacked for many."""

    embedding: np.ndarray  # what SLR takes
    signature: np.ndarray  # what familiarity is judged by
    maps: np.ndarray  # (symptoms, height, width): the evidence for each symptom


class Backbone:
    """Each run takes one core, so that a result does not depend on how many there are."""

    def __init__(self, graph: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # A graph may name other files for its weights. Nothing can be found below a device.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )

    def __call__(self, pixels: np.ndarray) -> Features:
        """For bytes of shape (size, size, 3)."""
        outputs = self._session.run(Features._fields, {"pixels": pixels[None]})
        return Features(*(output[0] for output in outputs))
