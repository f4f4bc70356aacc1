"""The model of the files in `format1`, which uses every record of the format. Those files were
written once, by the first release that could, and must never be written again:

    sennit compile specimen.onnx --shape x=1..4x8 --largest-size 8 --for-threads 1,2 \\
        -i FILE_OF_THE_LAST_RUN... --target TARGET -o TARGET.sennit
"""

from pathlib import Path

import numpy as np

from harness import assert_agrees, model_from_text, run_onnx_runtime

FOLDER = Path(__file__).with_name("format1")
TARGETS = ["avx2", "avx512", "zen4", "neon", "neon-dotprod"]


def ramp(*shape, period):
    """Whole numbers around zero. A random generator could change with NumPy's release."""
    return (np.arange(np.prod(shape)) * 7 % period - period // 2).reshape(shape)


SPECIMEN = model_from_text(
    """g (float[N,8] x, uint8[4,32] bytes, int64[2] rows, bool flag, float stride) =>
         (float[N,16] scores, int32[4,16] sums, float[2,16] picked, float[N,8] branch,
          float[H,16] paired, float[8] total, float[N] peaks, int64[2,K] found, int64[M] steps,
          float[S] marks, int64[2] shape, int64[1] constant, float[8] noise) {
        product = MatMul(x, w)
        scores = Softmax(product)
        sums = MatMulInteger(bytes, codes)
        picked = Gather(w, rows)
        branch = If (flag) <
            then_branch = a () => (float[N,8] r) { r = Neg(x) },
            else_branch = b () => (float[N,8] s) { s = Abs(x) }>
        paired = Reshape(x, pairs)
        start = Gather<axis = 1>(w, zero)
        total, peaks = Scan (start, x) <num_scan_inputs = 1,
            body = c (float[8] state, float[8] row) => (float[8] next, float peak) {
                mixed = Softmax(state)  next = Add(mixed, row)  peak = ReduceMax<keepdims = 0>(next)
            }>
        is_large = Greater(rows, one)
        column = Unsqueeze(is_large, axes)
        found = NonZero(column)
        last = ReduceMax<keepdims = 0>(rows)
        steps = Range(zero, last, one)
        marks = Range(low, high, stride)
        shape = Shape(x)
        constant = Identity(axes)
        noise = RandomUniform<shape = [8], seed = 1.0>()
    }""",
    {
        "w": (ramp(8, 16, period=23) / 8).astype(np.float32),
        "codes": ramp(32, 16, period=61).astype(np.int8),
        "zero": np.int64(0),
        "one": np.int64(1),
        "axes": np.array([0]),
        "pairs": np.array([-1, 16]),
        "low": np.float32(0),
        "high": np.float32(2),
    },
)


def specimen_inputs(count, rows, flag):
    return {
        "x": (ramp(count, 8, period=19) / 4).astype(np.float32),
        "bytes": (ramp(4, 32, period=251) + 125).astype(np.uint8),
        "rows": np.array(rows),
        "flag": np.array(flag),
        "stride": np.array(0.5, np.float32),
    }


RUNS = [specimen_inputs(2, [0, 1], True), specimen_inputs(4, [7, 2], False)]


def assert_right(outputs, inputs):
    *results, noise = outputs
    for actual, expected in zip(results, run_onnx_runtime(SPECIMEN, inputs)[:-1], strict=True):
        assert_agrees(actual, expected)
    assert len(set(noise)) == 8
    assert 0 <= noise.min() <= noise.max() < 1
