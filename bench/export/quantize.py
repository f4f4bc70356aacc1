"""Static QDQ quantization by ONNX Runtime: uint8 activations, per-channel int8 weights."""

from pathlib import Path

import onnx
from onnxruntime import quantization

from bench.agreement import Array
from bench.catalog import Model
from bench.export import samples

CALIBRATION_IMAGES = 8


class CalibrationBatches:
    """What ONNX Runtime expects of a calibration reader."""

    def __init__(self, model: Model) -> None:
        images = samples.images(model, samples.CALIBRATION_SEED, CALIBRATION_IMAGES)
        self._batches = iter(images.reshape(-1, model.batch, *images.shape[1:]))

    def get_next(self) -> dict[str, Array] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"images": batch}


def decode_head(graph: onnx.GraphProto) -> list[str]:
    """The nodes of a detector after its last learned convolutions.

    Quantized, they would give boxes and scores one scale, on which every score is zero.
    """
    producers = {output: node for node in graph.node for output in node.output}
    pending = [output.name for output in graph.output]
    head: set[str] = set()
    while pending:
        node = producers.get(pending.pop())
        # The convolution that turns distributions into distances has no bias, and is decoding.
        if node is None or node.name in head or (node.op_type == "Conv" and len(node.input) == 3):
            continue
        head.add(node.name)
        pending.extend(node.input)
    return sorted(head)


def quantize(model: Model) -> None:
    prepared = Path("prepared.onnx")
    quantization.quant_pre_process(model.in_f32().file, prepared, skip_symbolic_shape=True)
    quantization.quantize_static(
        prepared,
        model.file,
        CalibrationBatches(model),
        quant_format=quantization.QuantFormat.QDQ,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
        nodes_to_exclude=decode_head(onnx.load(prepared).graph) if model.detector else [],
    )
