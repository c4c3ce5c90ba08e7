"""A network as an ONNX graph that takes one photo's bytes."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Hashable
from typing import Any

import onnx
import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, RemoveUnusedNodesPass
from onnxscript.rewriter.pattern import RewriteRuleClassBase, RewriteRuleSet
from torch import nn

from slrq.backbone import INPUT, OUTPUTS, open_session
from slrq.errors import SlrqError
from slrq.messages import first_line
from slrq_train.backbone.network import Network

_TRACES_KEPT = 4
_traces: dict[Hashable, bytes] = {}  # by architecture, the last used last


class _FromBytes(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        self.eval()

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.network(pixels.permute(0, 3, 1, 2).float()))


class Exporter:
    """Traces a network before training, so that one which cannot be exported is refused at once.

    The trace then serves for the trained weights, and for later fits of the same architecture.
    """

    def __init__(self, network: Network) -> None:
        self._trace = _traces.pop(network.architecture, b"") or _trace(network)
        _traces[network.architecture] = self._trace
        if len(_traces) > _TRACES_KEPT:
            del _traces[next(iter(_traces))]

    def graph(self, trained: Network) -> bytes:
        program = torch.onnx.ONNXProgram(ir.from_proto(onnx.load_from_string(self._trace)), None)
        with warnings.catch_warnings(action="ignore"):  # of weights that the graph has no use for
            program.apply_weights(_FromBytes(trained).state_dict())
            program.optimize()
        model = program.model
        RewriteRuleSet([_PoolGlobally.rule(), _SpreadGate.rule()]).apply_to_model(model)
        RemoveUnusedNodesPass()(model)
        _strip_notes(model)
        return bytes(ir.to_proto(model).SerializeToString())


def _trace(network: Network) -> bytes:
    pixels = torch.zeros(1, network.size, network.size, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            program = torch.onnx.export(
                _FromBytes(network),
                (pixels,),
                input_names=[INPUT],
                output_names=OUTPUTS,
                opset_version=18,
                dynamo=True,
                optimize=False,  # which would fold the weights away
            )
        trace = bytes(program.model_proto.SerializeToString())
        open_session(trace)
    except Exception as error:  # the tracer, the translator and onnxruntime have their own
        cause = first_line(error.__cause__ or error)
        raise SlrqError(f"{network.name} cannot be exported to ONNX: {cause}") from error
    return trace


def _strip_notes(model: ir.Model) -> None:
    """The exporter notes each node's source file, which would give away the user's paths."""
    ClearMetadataAndDocStringPass()(model)
    for value in ir.convenience.create_value_mapping(model.graph).values():
        value.metadata_props.clear()


class _PoolGlobally(RewriteRuleClassBase):
    """A mean over a whole map, as the pooling that onnxruntime does without reordering memory."""

    def pattern(self, op: Any, maps: Any, axes: Any) -> Any:
        return op.ReduceMean(maps, axes, keepdims=1)

    def check(self, context: Any, maps: ir.Value, axes: ir.Value) -> bool:
        if axes.const_value is None or len(maps.shape or ()) != 4:
            return False
        return set(axes.const_value.numpy() % 4) == {2, 3}

    def rewrite(self, op: Any, maps: ir.Value, axes: ir.Value) -> Any:
        return op.GlobalAveragePool(maps)


class _SpreadGate(RewriteRuleClassBase):
    """Squeeze-and-excitation multiplies a map by one value a channel. onnxruntime reorders the map
    twice for that, and not at all if the values are first resized to the map's shape."""

    def pattern(self, op: Any, maps: Any, gate: Any) -> Any:
        return op.Mul(maps, gate)

    def check(self, context: Any, maps: ir.Value, gate: ir.Value) -> bool:
        shape = list(maps.shape or ())
        is_gate = len(shape) == 4 and list(gate.shape or ()) == [1, shape[1], 1, 1] != shape
        return is_gate and shape[0] == 1

    def rewrite(self, op: Any, maps: ir.Value, gate: ir.Value) -> Any:
        scales = op.Constant(value_floats=[1.0, 1.0, *map(float, maps.shape[2:])])
        spread = op.Resize(
            gate,
            None,
            scales,
            mode="nearest",
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )
        return op.Mul(maps, spread)
