"""A network as an ONNX graph that takes one photo's bytes."""

import contextlib
import copy
import io
import logging
import warnings

import numpy as np
import onnx
import torch
from torch import nn

from slrq.backbone import INPUT, OUTPUTS, open_session
from slrq.errors import SlrqError
from slrq_train.backbone.network import Network


class _FromBytes(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        self.eval()

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.network(pixels.permute(0, 3, 1, 2).float()))


class Exporter:
    """Traces a network before training, so that one which cannot be exported is refused at once.

    The trace then serves for the trained weights.
    """

    def __init__(self, network: Network) -> None:
        example = torch.zeros(1, network.size, network.size, 3, dtype=torch.uint8)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                self._program = torch.onnx.export(
                    _FromBytes(network),
                    (example,),
                    input_names=[INPUT],
                    output_names=OUTPUTS,
                    opset_version=18,
                    dynamo=True,
                    optimize=False,  # which would fold the weights away
                )
            open_session(self._program.model_proto.SerializeToString())
        except Exception as error:  # the tracer, the translator and onnxruntime have their own
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise SlrqError(f"{network.name} cannot be exported to ONNX: {cause}") from error

    def graph(self, trained: Network) -> bytes:
        """Call once."""
        with warnings.catch_warnings(action="ignore"):  # of weights that the graph has no use for
            self._program.apply_weights(_FromBytes(trained).state_dict())
            self._program.optimize()
        model = self._program.model_proto
        _strip_notes(model)
        _pool_globally(model)
        _spread_gates(model)
        return bytes(model.SerializeToString())


def _strip_notes(model: onnx.ModelProto) -> None:
    """The exporter notes each node's source file, which would give away the user's paths."""
    graph = model.graph
    parts = (*graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for part in (model, graph, *parts):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _pool_globally(model: onnx.ModelProto) -> None:
    """A mean over a whole map, as the pooling that onnxruntime does without reordering memory."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in model.graph.value_info}
    for node in model.graph.node:
        if node.op_type != "ReduceMean" or node.input[-1] not in constants:
            continue
        axes = {int(axis) % 4 for axis in onnx.numpy_helper.to_array(constants[node.input[-1]])}
        if axes == {2, 3} and ranks.get(node.input[0]) == ranks.get(node.output[0]) == 4:
            node.op_type = "GlobalAveragePool"
            node.ClearField("attribute")
            del node.input[1:]


def _spread_gates(model: onnx.ModelProto) -> None:
    """Squeeze-and-excitation multiplies a map by one value a channel. onnxruntime reorders the map
    twice for that, and not at all if the values are first resized to the map's shape."""
    graph, nodes = model.graph, []
    shapes = {v.name: [d.dim_value for d in v.type.tensor_type.shape.dim] for v in graph.value_info}
    for node in graph.node:
        whole, gate = (shapes.get(name, []) for name in [*node.input, "", ""][:2])
        if node.op_type == "Mul" and len(whole) == 4 and gate == [*whole[:2], 1, 1] != whole:
            spread, scales = f"{node.output[0]}/gate", np.array([1, 1, *whole[2:]], np.float32)
            graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{spread}/scales"))
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            inputs = [node.input[1], "", f"{spread}/scales"]
            nodes.append(
                onnx.helper.make_node("Resize", inputs, [spread], mode="nearest", **nearest)
            )
            node.input[1] = spread
        nodes.append(copy.copy(node))
    graph.ClearField("node")
    graph.node.extend(nodes)
