"""Exports the model named on the command line. Leaves temporary files in the current folder."""

import sys

from bench.agreement import TOLERANCE, part_errors
from bench.catalog import MODELS, Model, save_arrays
from bench.export import samples
from bench.export.networks import export_network
from bench.export.quantize import quantize
from bench.peers import open_onnxruntime


def write_expectations(model: Model) -> None:
    """Saves inputs and ONNX Runtime's outputs, if other inputs would be told from those."""
    run = open_onnxruntime(model.file, threads=1, precision="f32")
    inputs = samples.inputs(model, samples.MEASURED_SEED)
    expected = run(inputs)
    others = run(samples.inputs(model, samples.CALIBRATION_SEED))
    for other, output in zip(others, expected, strict=True):
        least = part_errors(other, output, detector=model.detector).min()
        if not TOLERANCE < least < float("inf"):
            sys.exit(f"Another input changes part of the output by {least:.1e}: it proves nothing.")
    save_arrays(model.folder, "input", inputs)
    save_arrays(model.folder, "expected", expected)


def main() -> None:
    model = MODELS[sys.argv[1]]
    model.folder.mkdir()
    if model.element == "int8":
        quantize(model)
    else:
        export_network(model)
    write_expectations(model)


if __name__ == "__main__":
    main()
