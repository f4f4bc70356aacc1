"""The operators that ONNX Runtime's optimizer, quantizer and model builder write."""

import random

import numpy as np
import pytest
from package_harness import assert_matches

import sennit
from harness import assert_agrees, run_onnx_runtime
from onnx_cases import Fed, case

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def whole(high, *shape, dtype=np.int32):
    return RANDOM.integers(0, high, shape).astype(dtype)


def fed(*values, dtype=np.int32):
    return Fed(np.array(values, dtype))


def fused(op, *operands, **attributes):
    return case(op, *operands, domain="com.microsoft", **attributes)


def mask(*shape):
    flags = whole(2, *shape)
    flags[..., 0] = 1
    return Fed(flags)


X, W, B = normal(2, 5, 16), normal(16, 48) / 4, normal(48)
PAST = Fed(normal(2, 2, 4, 3, 4))
MASKS = [None, fed(5, 2), fed(5, 4, 0, 1), mask(2, 5), mask(2, 5, 5)]
ANGLES = normal(40, 8)
TABLES = (np.cos(ANGLES), np.sin(ANGLES))
IDS, SEGMENTS = whole(20, 2, 5), Fed(whole(2, 2, 5))
EMBEDDINGS = (normal(20, 8), normal(9, 8), normal(2, 8), normal(8), normal(8))
BYTES = tuple(whole(256, *each.shape, dtype=np.uint8) for each in EMBEDDINGS)
LENGTHS = fed([1, 1, 1, 1, 1], [1, 1, 0, 0, 0])
SCALE, ZERO = np.float32(0.02), np.uint8(120)

CASES = [
    *(fused("Attention", X, W, B, given, num_heads=4) for given in MASKS),
    fused("Attention", X, W, B, fed(5, 3, 0, 5, 10, 0, 5, 10), num_heads=4),
    fused("Attention", X, W, B, fed(0, 3), num_heads=4, mask_filter_value=-3.0, scale=0.3),
    fused("Attention", X, W, B, None, None, Fed(normal(1, 4, 5, 5)), num_heads=4),
    fused("Attention", X, W, B, num_heads=2, qkv_hidden_sizes=[12, 12, 24], unidirectional=1),
    fused("Attention", X, W, B, mask(2, 8), PAST, num_heads=4, unidirectional=1, outputs=2),
    fused(
        "QAttention",
        whole(256, 2, 5, 16, dtype=np.uint8),
        whole(256, 16, 48, dtype=np.uint8),
        B,
        SCALE,
        normal(48) / 500,
        fed(5, 2),
        ZERO,
        ZERO,
        num_heads=4,
    ),
    *(
        fused(
            "MultiHeadAttention",
            X,
            Fed(normal(2, 5, 16)),
            Fed(normal(2, 5, 8)),
            normal(40),
            given,
            num_heads=4,
        )
        for given in MASKS
        if given is not MASKS[2]
    ),
    fused(
        "MultiHeadAttention", X, Fed(normal(2, 4, 7, 4)), Fed(normal(2, 4, 7, 4)), B, num_heads=4
    ),
    fused(
        "MultiHeadAttention",
        X,
        Fed(X[::-1]),
        Fed(-X),
        B,
        None,
        Fed(normal(2, 1, 5, 8)),
        *map(Fed, PAST.array),
        num_heads=4,
        unidirectional=1,
        outputs=3,
    ),
    *(
        fused("RotaryEmbedding", normal(*shape), places, *TABLES, interleaved=interleaved, **more)
        for interleaved in (0, 1)
        for shape, places, more in [
            ((2, 5, 32), fed(7, dtype=np.int64), {}),
            ((2, 3, 5, 16), Fed(whole(40, 2, 5, dtype=np.int64)), {"scale": 2.0}),
            ((2, 5, 48), fed(0, dtype=np.int64), {"num_heads": 2, "rotary_embedding_dim": 16}),
        ]
    ),
    fused("EmbedLayerNormalization", IDS, SEGMENTS, *EMBEDDINGS, LENGTHS, outputs=3),
    fused(
        "EmbedLayerNormalization",
        IDS,
        None,
        *EMBEDDINGS[:2],
        None,
        *EMBEDDINGS[3:],
        None,
        Fed(whole(9, 1, 5)),
        outputs=2,
    ),
    fused(
        "QEmbedLayerNormalization",
        IDS,
        SEGMENTS,
        *BYTES,
        LENGTHS,
        *[SCALE] * 5,
        *[ZERO] * 5,
        outputs=2,
    ),
    fused(
        "SkipLayerNormalization",
        X,
        Fed(normal(5, 16)),
        normal(16),
        normal(16),
        normal(16),
        outputs=4,
    ),
    fused("SkipSimplifiedLayerNormalization", X, Fed(X[::-1]), normal(16), normal(16), outputs=4),
    case("SimplifiedLayerNormalization", X, normal(5, 16), axis=1, epsilon=0.1, outputs=2),
    fused(
        "QLinearWhere",
        X > 0,
        Fed(whole(256, 5, 16, dtype=np.uint8)),
        SCALE,
        ZERO,
        whole(256, 16, dtype=np.uint8),
        SCALE * 2,
        np.uint8(3),
        SCALE * 4,
        np.uint8(50),
    ),
    *(
        fused(
            "FusedGemm",
            X[0],
            W,
            B,
            activation=name,
            **{f"activation_{key}": value for key, value in given.items()},
        )
        for name, given in {
            "Selu": {"alpha": 1.5, "gamma": 1.2},
            "ScaledTanh": {"alpha": 2.0, "beta": 0.5},
            "ParametricSoftplus": {"alpha": 2.0, "beta": 0.5},
            "HardSigmoid": {"alpha": 0.1, "beta": 0.4},
            "Tanh": {},
        }.items()
    ),
]


@pytest.mark.parametrize("subject", CASES, ids=str)
def test_agrees_with_onnx_runtime(subject):
    assert_matches(subject)


@pytest.mark.parametrize("by_gate", [False, True])
def test_a_quantized_lstm(by_gate):
    shape = (2, 32) if by_gate else (2,)
    parameters = (np.abs(normal(*shape)) / 400, np.zeros(shape, np.int8))
    weights = (whole(100, 2, size, 32, dtype=np.int8) - 50 for size in (16, 8))
    operands = (X, *weights, normal(2, 64), None, None, None, None, *parameters, *parameters)
    # ONNX Runtime rounds the activations to bytes.
    assert_matches(
        fused(
            "DynamicQuantizeLSTM", *operands, hidden_size=8, direction="bidirectional", outputs=3
        ),
        2e-2,
    )


def grouped(lengths, new, cached, is_packed=False, further=(), past=None, **attributes):
    """Four heads that share two, for sequences of these lengths with the new tokens."""
    batch = len(lengths)
    parts = [normal(batch, new, 16 * heads) for heads in (4, 2, 2)]
    given = (
        [np.concatenate(parts, 2), None, None] if is_packed else [parts[0], *map(Fed, parts[1:])]
    )
    past = past or [Fed(normal(batch, 2, cached, 16)) for _ in range(2)]
    sizes = [Fed(np.int32(lengths) - 1), Fed(np.array(max(lengths), np.int32))]
    tables = TABLES if attributes.get("do_rotary") else (None, None)
    operands = (*given, *past, *sizes, *tables, *further)
    attributes["outputs"] = 4 if attributes.get("qk_output") else 3
    return fused("GroupQueryAttention", *operands, num_heads=4, kv_num_heads=2, **attributes)


#: Lengths, new tokens, and the size of the past cache.
STEPS = [
    ([6], 6, 0),
    ([1], 1, 0),
    ([7], 1, 6),
    ([9], 3, 6),
    ([5, 5], 5, 0),
    ([7, 4], 1, 6),
    ([6], 6, 12),
    ([7], 1, 12),
    ([8], 3, 12),
    ([3, 9], 1, 12),
]


@pytest.mark.parametrize("seed", range(30))
def test_group_query_attention(seed):
    choose = random.Random(seed).choice
    lengths, new, cached = STEPS[seed % len(STEPS)]
    bias = choose([None, Fed(normal(1, 4, new, max(lengths)))])
    places = choose([None, None, Fed(whole(30, len(lengths), new, dtype=np.int64))])
    options = {
        "do_rotary": [0, 1],
        "rotary_interleaved": [0, 1],
        "local_window_size": [-1, -1, 3],
        "softcap": [0.0, 2.0],
        "scale": [0.0, 0.1],
        "smooth_softmax": [0, 0, 1],
        "qk_output": [0, 0, 1, 2],
    }
    attributes = {name: choose(values) for name, values in options.items()}
    further = (places if attributes["do_rotary"] else None, bias, choose([None, None, normal(4)]))
    assert_matches(grouped(lengths, new, cached, choose([False, True]), further, **attributes))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("step", range(len(STEPS)))
def test_a_quantized_cache(step, bits):
    lengths, new, cached = STEPS[step]
    kind, shape = ("PER_CHANNEL", (1, 2, 1, 16)) if step % 2 else ("PER_TENSOR", (1,))
    scales = [(abs(normal(*shape)) + 2) / 2**bits for _ in range(2)]
    dtype = np.int8 if bits == 8 else np.uint8
    past = [Fed(whole(256, len(lengths), 2, cached, 2 * bits, dtype=dtype)) for _ in range(2)]
    quantized = {"k_quant_type": kind, "v_quant_type": kind, "kv_cache_bit_width": bits}
    further = (None, None, None, *scales)
    assert_matches(grouped(lengths, new, cached, further=further, past=past, **quantized), 1e-4)


@pytest.mark.parametrize("seed", range(24))
def test_padded_chunks_and_sliding_caches(seed):
    """Outputs for padding, and rows of the cache after the last token, are unspecified."""
    draw = random.Random(seed)
    slides, is_chunked = [(1, 0), (0, 1), (1, 1)][seed % 3]
    new, window = draw.choice([1, 3, 9]), draw.choice([1, 4])
    batch = 2 if is_chunked or new == 1 else 1
    counts = [draw.randint(1, new) if is_chunked else new for _ in range(batch)]
    lengths = [count + draw.choice([0, 2, 7, 14]) for count in counts]
    lengths[0] = max(lengths[0], new)
    cached = window + draw.choice([0, 2]) if slides else max(lengths) + new
    bias = draw.choice([None, Fed(normal(1, 4, new, max(lengths)))])
    further = (None, bias, *[None] * 5, fed(*counts) if is_chunked else None)
    attributes = {"do_rotary": 1, "local_window_size": window, "sliding_window_cache": slides}
    model, inputs = grouped(lengths, new, cached, further=further, **attributes).build()
    actual = list(sennit.compile(model).run(inputs).values())
    expected = run_onnx_runtime(model, inputs)
    for sequence, (count, length) in enumerate(zip(counts, lengths, strict=True)):
        rows = length
        while rows > cached:
            rows -= cached - window + 1
        assert_agrees(actual[0][sequence, :count], expected[0][sequence, :count])
        for got, wanted in zip(actual[1:], expected[1:], strict=True):
            assert_agrees(got[sequence, :, :rows], wanted[sequence, :, :rows])


@pytest.mark.parametrize(("new", "beams"), [(1, 0), (1, 2), (3, 0)])
def test_multi_head_attention_in_a_shared_buffer(new, beams):
    parts = (normal(4, new, 16), Fed(normal(4, new, 16)), Fed(normal(4, new, 16)))
    past = [Fed(normal(4, 2, 9, 8)) for _ in range(2)]
    sources = Fed(whole(beams, 2, beams, 9)) if beams else None
    operands = (*parts, None, None, None, *past, fed(5), sources)
    assert_matches(fused("MultiHeadAttention", *operands, num_heads=2, outputs=3))


def test_multi_head_attention_gives_its_scores():
    parts = (X, Fed(normal(2, 7, 16)), Fed(normal(2, 7, 16)), None, mask(2, 7))
    model, inputs = fused("MultiHeadAttention", *parts, num_heads=4, outputs=4).build()
    # ONNX Runtime cannot infer its type.
    model.graph.output[3].type.tensor_type.elem_type = model.graph.input[
        0
    ].type.tensor_type.elem_type
    assert_agrees(sennit.compile(model).run(inputs)["y3"], run_onnx_runtime(model, inputs)[3])


def test_a_padded_prompt_gives_the_same_at_its_tokens():
    model, inputs = grouped([6, 3], 6, 0, do_rotary=1).build()
    actual, expected = sennit.compile(model).run(inputs)["y0"], run_onnx_runtime(model, inputs)[0]
    assert_agrees(actual[0], expected[0])
    assert_agrees(actual[1, :3], expected[1, :3])


@pytest.mark.parametrize("last", [-1, 3, 7])
def test_a_length_that_does_not_fit_the_cache_is_an_error(last):
    model, inputs = grouped([7], 1, 6).build()
    with pytest.raises(sennit.InvalidError, match="last position"):
        sennit.compile(model).run(inputs | {"x5": np.int32([last])})
