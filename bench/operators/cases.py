"""Operators as networks use them, under the families of docs/operators.md."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.operators.graphs import Array, Draw, Nodes

type Case = Callable[[Draw], Nodes]


def on(source: Callable[[Draw], Array], text: str, **constants: Any) -> Case:
    return lambda d: Nodes(text, source(d), constants)


features = partial(on, Draw.features)
picture = partial(on, Draw.picture)
tokens = partial(on, Draw.tokens)


def heat_map(d: Draw) -> Array:
    return d.picture(1)


def volume(d: Draw) -> Array:
    return d.floats(1, d.size(16, 48, 8), d.size(6, 16), d.size(12, 36), d.size(12, 36))


def sound(d: Draw) -> Array:
    return d.floats(1, d.size(32, 128, 16), d.size(100, 800))


def window(taps: int, stride: int = 1, rank: int = 2) -> str:
    pads = [(taps - stride + 1) // 2] * 2 * rank
    return f"kernel_shape = {[taps] * rank}, strides = {[stride] * rank}, pads = {pads}"


def convolution(source: Callable[[Draw], Array], taps: int, outputs: int | None = None) -> Case:
    """Depthwise, unless the outputs are given."""

    def make(d: Draw) -> Nodes:
        x = source(d)
        rank, groups = x.ndim - 2, 1 if outputs else x.shape[1]
        w = d.weights(outputs or groups, x.shape[1] // groups, *[taps] * rank)
        return Nodes(f"y = Conv<group = {groups}, {window(taps, 1, rank)}>(x, w)", x, {"w": w})

    return make


def transposed(source: Callable[[Draw], Array], taps: int, stride: int) -> Case:
    def make(d: Draw) -> Nodes:
        x = source(d)
        w = d.weights(x.shape[1], x.shape[1] // 2, *[taps] * (x.ndim - 2))
        return Nodes(f"y = ConvTranspose<{window(taps, stride, x.ndim - 2)}>(x, w)", x, {"w": w})

    return make


def product(element: str) -> Case:
    def make(d: Draw) -> Nodes:
        rows, depth, columns = (d.size(48, 320) for _ in range(3))
        x, w = (
            (d.floats(*shape) * 4).astype(element) for shape in [(rows, depth), (depth, columns)]
        )
        return Nodes("y = MatMul(x, w)", x, {"w": w})

    return make


def tiny_products(d: Draw) -> Nodes:
    count = d.size(500, 30000)
    return Nodes("y = MatMul(x, w)", d.floats(count, 4, 4), fed={"w": d.floats(count, 4, 4)})


def einsum(d: Draw) -> Nodes:
    x = d.features()
    queries = d.floats(1, d.size(16, 100), x.shape[1])
    return Nodes('y = Einsum<equation = "bchw,bqc->bqhw">(x, q)', x, fed={"q": queries})


def attention(d: Draw, is_decoding: bool) -> Nodes:
    length = d.size(64, 640)
    fed = {name: d.floats(1, 8, length, 64) for name in "kv"}
    text = f"y = Attention<is_causal = {int(not is_decoding)}>(x, k, v)"
    return Nodes(text, d.floats(1, 8, 1 if is_decoding else length, 64), fed=fed, opset=23)


def recurrent(d: Draw, kind: str, gates: int) -> Nodes:
    x, hidden = d.floats(d.size(30, 200), 1, 64), d.size(64, 256, 16)
    weights = {
        "w": d.weights(gates * hidden, 64)[None],
        "r": d.weights(gates * hidden, hidden)[None],
    }
    return Nodes(f"y = {kind}<hidden_size = {hidden}>(x, w, r)", x, weights)


def normalization(d: Draw, text: str, source: Callable[[Draw], Array], axis: int) -> Nodes:
    x = source(d)
    return Nodes(text, x, {name: d.floats(x.shape[axis]) for name in "sb"})


def top(d: Draw, rows: tuple[int, int], length: tuple[int, int], count: tuple[int, int]) -> Nodes:
    x = d.floats(1, d.size(*rows), d.size(*length))
    return Nodes("y, z = TopK(x, k)", x, {"k": [d.size(*count)]})


def loss(d: Draw) -> Nodes:
    x = d.floats(d.size(32, 256), d.size(1000, 8000))
    text = 'y = SoftmaxCrossEntropyLoss<reduction = "none">(x, labels)'
    return Nodes(text, x, fed={"labels": d.integers(x.shape[1], len(x))})


def gate(d: Draw) -> Nodes:
    x = d.features()
    return Nodes("y = Mul(x, g)", x, fed={"g": d.floats(1, x.shape[1], 1, 1)})


def resize(source: Callable[[Draw], Array], mode: str, scale: float, antialias: int = 0) -> Case:
    text = f'y = Resize<mode = "{mode}", antialias = {antialias}>(x, , s)'
    return on(source, text, s=[1.0, 1.0, scale, scale])


def grid_sample(d: Draw) -> Nodes:
    x = d.features()
    return Nodes("y = GridSample(x, g)", x, fed={"g": d.floats(1, *x.shape[2:], 2) / 2})


def roi_align(d: Draw) -> Nodes:
    x, count = d.features(), d.size(20, 300)
    corners = np.abs(d.floats(count, 2, 2)).cumsum(1).reshape(count, 4) * (x.shape[2] / 5)
    text = "y = RoiAlign<output_height = 7, output_width = 7, sampling_ratio = 2>(x, r, b)"
    return Nodes(text, x, fed={"r": corners, "b": d.integers(1, count)})


def deformable(d: Draw) -> Nodes:
    x = d.floats(1, d.size(16, 64, 8), d.size(20, 56), d.size(20, 56))
    w, offsets = d.weights(x.shape[1], x.shape[1], 3, 3), d.floats(1, 18, *x.shape[2:])
    return Nodes(f"y = DeformConv<{window(3)}>(x, w, o)", x, {"w": w}, {"o": offsets})


def fourier(d: Draw, length: int) -> Nodes:
    return Nodes("y = DFT(x)", d.floats(d.size(8, 200), length, 2))


def short_time_fourier(d: Draw, length: int = 400, samples: int | None = None) -> Nodes:
    x = d.floats(1, samples or d.size(16000, 200000), 1)
    constants = {"step": length // 4, "w": np.hanning(length).astype("f4"), "n": length}
    return Nodes("y = STFT(x, step, w, n)", x, constants)


def embedding(d: Draw) -> Nodes:
    x = d.floats(d.size(500, 4000), d.size(64, 256, 16))
    return Nodes("y = Gather(x, i)", x, fed={"i": d.integers(len(x), 4, len(x))})


def gather_elements(d: Draw) -> Nodes:
    x = d.tokens()
    return Nodes(
        "y = GatherElements<axis = 2>(x, i)", x, fed={"i": d.integers(x.shape[2], *x.shape)}
    )


def scatter_rows(d: Draw) -> Nodes:
    x = d.floats(d.size(200, 3000), 64)
    rows = d.integers(len(x), 4 * len(x), 1).repeat(64, 1)
    fed = {"i": rows, "u": d.floats(*rows.shape)}
    return Nodes('y = ScatterElements<reduction = "add">(x, i, u)', x, fed=fed)


def scatter_nd(d: Draw) -> Nodes:
    x = d.floats(d.size(400, 8000), 64)
    rows = d.numbers.permutation(len(x))[: len(x) // 2, None]
    return Nodes("y = ScatterND(x, i, u)", x, fed={"i": rows, "u": d.floats(len(rows), 64)})


def suppression(d: Draw) -> Nodes:
    x = d.floats(1, d.size(2, 20), d.size(300, 4000))
    corners = np.abs(d.floats(1, x.shape[2], 2, 2)).cumsum(2).reshape(1, -1, 4)
    text = "kept = NonMaxSuppression(b, x, n, overlap, least) y = Transpose(kept)"
    return Nodes(text, x, {"n": [100], "overlap": [0.5], "least": [1.5]}, {"b": corners})


def quantized_product(d: Draw) -> Nodes:
    """With weights of 7 bits, since without VNNI the peers' sums would saturate."""
    x = d.tokens()
    w = (d.integers(128, x.shape[2], x.shape[2]) - 64).astype("i1")
    text = "q, s, zero = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, zero)"
    return Nodes(text, x, {"w": w})


def packed_codes(d: Draw) -> Nodes:
    text = "packed = Pack<bits = 4>(x) y = Cast<to = 1>(packed)"
    return Nodes(text, d.integers(16, *d.tokens().shape).astype("u1"), opset=29)


def n_grams(d: Draw) -> Nodes:
    pool = list(range(200))
    text = f"""y = TfIdfVectorizer<mode = "TF", min_gram_length = 1, max_gram_length = 2,
        max_skip_count = 0, ngram_counts = [0, 100], ngram_indexes = {list(range(150))},
        pool_int64s = {pool}>(x)"""
    return Nodes(text, d.integers(200, d.size(4, 64), d.size(50, 400)))


def loop(d: Draw) -> Nodes:
    x = d.floats(8, d.size(64, 256, 16))
    state = f"float{list(x.shape)}"
    text = f"""y = Loop<body = round (int64 i, bool go, {state} s) => (bool on, {state} t) {{
        on = Identity(go) p = MatMul(s, w) t = Tanh(p) }}>(n, , x)"""
    weights = d.weights(x.shape[1], x.shape[1]) * np.float32(0.9)
    return Nodes(text, x, {"w": weights}, {"n": np.array(d.size(20, 100))})


def four_bits(d: Draw) -> Nodes:
    x = d.floats(1, d.size(1, 64), d.size(512, 1024, 64))
    width = x.shape[2]
    w = d.integers(256, width, width // 32, 16).astype("u1")
    attributes = f"K = {width}, N = {width}, bits = 4, block_size = 32"
    text = f"y = com.microsoft.MatMulNBits<{attributes}>(x, w, s)"
    return Nodes(text, x, {"w": w, "s": d.floats(width * width // 32) / 64})


QUANTIZATION = {"s": 0.05, "zero": np.uint8(128)}

FAMILIES: dict[str, dict[str, Case]] = {
    "Windows": {
        "max-pool": features(f"y = MaxPool<{window(3, 2)}>(x)"),
        "max-pool-one-channel": on(heat_map, f"y = MaxPool<{window(9)}>(x)"),
        "average-pool-picture": picture(f"y = AveragePool<{window(2, 2)}>(x)"),
        "average-pool-wide": features(f"y = AveragePool<{window(21)}>(x)"),
        "max-pool-3d": on(volume, f"y = MaxPool<{window(2, 2, 3)}>(x)"),
        "blur": convolution(Draw.picture, 5),
        "depthwise": convolution(Draw.features, 3),
        "depthwise-wide": convolution(Draw.features, 31),
        "conv-3d": convolution(volume, 3, 32),
        "conv-transpose": transposed(Draw.features, 4, 2),
        "conv-transpose-strided": transposed(sound, 16, 8),
    },
    "Matrices": {
        "matmul-f32": product("f4"),
        "matmul-f64": product("f8"),
        "matmul-i32": product("i4"),
        "matmul-tiny": tiny_products,
    },
    "Einstein sums": {"einsum": einsum},
    "Attention": {
        "attention-causal": partial(attention, is_decoding=False),
        "attention-one-query": partial(attention, is_decoding=True),
    },
    "Recurrent layers": {
        "lstm": partial(recurrent, kind="LSTM", gates=4),
        "gru": partial(recurrent, kind="GRU", gates=3),
    },
    "Normalization": {
        "layer-norm": lambda d: normalization(d, "y = LayerNormalization(x, s, b)", Draw.tokens, 2),
        "instance-norm": lambda d: normalization(
            d, "y = InstanceNormalization(x, s, b)", Draw.features, 1
        ),
        "softmax": tokens("y = Softmax(x)"),
        "log-softmax-channels": features("y = LogSoftmax<axis = 1>(x)"),
        "lrn": features("y = LRN<size = 5>(x)"),
    },
    "Reductions": {
        "global-pool": features("y = GlobalAveragePool(x)"),
        "reduce-max-channels": features("y = ReduceMax(x, axes)", axes=[1]),
        "reduce-l2": tokens("y = ReduceL2(x, axes)", axes=[2]),
    },
    "Order and running totals": {
        "argmax-channels": features("y = ArgMax<axis = 1>(x)"),
        "top-k-long": lambda d: top(d, (1, 1), (8000, 300000), (100, 1000)),
        "top-k-rows": lambda d: top(d, (128, 1024), (128, 1024), (10, 20)),
        "cumsum": tokens("y = CumSum(x, axis)", axis=2),
    },
    "Losses": {"cross-entropy": loss},
    "Elements": {
        "gate": gate,
        "where": tokens("c = Greater(x, t) e = Exp(x) y = Where(c, x, e)", t=0.5),
        "pow": features("a = Abs(x) y = Pow(a, p)", p=1.7),
    },
    "Activations": {"relu": features("y = Relu(x)"), "gelu": tokens("y = Gelu(x)")},
    "Casts and identities": {"cast": features("y = Cast<to = 6>(x)")},
    "Resizing": {
        "resize-nearest": resize(Draw.features, "nearest", 2),
        "resize-linear": resize(Draw.features, "linear", 2),
        "resize-cubic-picture": resize(Draw.picture, "cubic", 1.5),
        "resize-antialias": resize(Draw.picture, "linear", 0.35, antialias=1),
    },
    "Sampling": {"grid-sample": grid_sample, "roi-align": roi_align, "deform-conv": deformable},
    "Signals": {
        "dft": partial(fourier, length=1024),
        "dft-prime": partial(fourier, length=509),
        "stft": short_time_fourier,
    },
    "Axes": {
        "transpose": features("y = Transpose<perm = [0, 2, 3, 1]>(x)"),
        "depth-to-space": features('y = DepthToSpace<blocksize = 2, mode = "CRD">(x)'),
    },
    "Parts": {
        "concat": features("y = Concat<axis = 1>(x, x)"),
        "pad-reflect": features('y = Pad<mode = "reflect">(x, p)', p=[0, 0, 3, 3] * 2),
        "slice-strided": features(
            "y = Slice(x, b, e, a, s)", b=[0, 1], e=[999] * 2, a=[2, 3], s=[2, 2]
        ),
        "gather-rows": embedding,
    },
    "Indexing": {
        "gather-elements": gather_elements,
        "scatter-add": scatter_rows,
        "scatter-nd": scatter_nd,
    },
    "Selection": {
        "non-zero": on(heat_map, "c = Greater(x, t) y = NonZero(c)", t=2.0),
        "suppression": suppression,
    },
    "Constants": {"fill": features("s = Shape(x) c = ConstantOfShape(s) y = Max(x, c)")},
    "Quantization": {
        "quantize": features(
            "q = QuantizeLinear(x, s, zero) y = DequantizeLinear(q, s, zero)", **QUANTIZATION
        ),
        "matmul-integer": quantized_product,
    },
    "Packed codes": {"pack": packed_codes},
    "Random numbers": {"noise": features("n = RandomNormalLike(x) y = Add(x, n)")},
    "Text": {"n-grams": n_grams},
    "Control flow": {"loop": loop},
    "Sequences": {
        "restack": features("s = SplitToSequence<axis = 2>(x) y = ConcatFromSequence<axis = 3>(s)")
    },
    "Dropped by ONNX": {
        "scale": lambda d: Nodes("y = Scale<scale = 2.0>(x)", d.picture(), opset=9)
    },
    "com.microsoft": {
        "quick-gelu": tokens("y = com.microsoft.QuickGelu(x)"),
        "matmul-4-bit": four_bits,
    },
}
