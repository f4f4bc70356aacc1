"""ONNX's random operators: their distributions, and when their numbers repeat."""

import math

import numpy as np
import pytest
from onnx import TensorProto

from harness import model_from_text
from onnx_cases import case

COUNT = 100_000


def assert_follows(numbers, cumulative):
    """By Kolmogorov and Smirnov's test, which fails one true sample in a million."""
    shares = np.vectorize(cumulative)(np.sort(numbers.astype(np.float64), axis=None))
    assert np.abs(shares - np.linspace(0, 1, shares.size)).max() < 2.7 / math.sqrt(shares.size)


def assert_unrelated(a, b):
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 5 / math.sqrt(a.size)


@pytest.mark.parametrize("element", [np.float32, np.float64])
def test_distributions(sennit, element):
    model = model_from_text(
        f"""g ({"float" if element is np.float32 else "double"}[N,4] x) => (a, b) {{
          a = RandomNormalLike<mean = 3.0, scale = 2.0, seed = 1.0>(x)
          b = RandomUniformLike<low = -1.0, high = 3.0, seed = 2.0>(x)
        }}"""
    )
    normal, uniform = sennit.run(model, {"x": np.zeros((COUNT // 4, 4), element)})
    assert (normal.dtype, normal.shape) == (uniform.dtype, uniform.shape)
    assert (normal.dtype, normal.shape) == (element, (COUNT // 4, 4))
    assert_follows(normal, lambda x: (1 + math.erf((x - 3) / 2 / math.sqrt(2))) / 2)
    assert_follows(uniform, lambda x: (x + 1) / 4)
    assert_unrelated(normal[:, 0], normal[:, 1])
    assert_unrelated(normal, uniform)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_only_a_seed_repeats_them(sennit, device):
    model = model_from_text(
        """g () => (float[300] a, float[300] b, float[300] seeded, float[300] zeros) {
          a = RandomNormal<shape = [300]>()
          b = RandomNormal<shape = [300]>()
          seeded = RandomUniform<shape = [300], seed = 7.0>()
          zeros = Sub(a, a)
        }"""
    )
    first, second = (sennit.run(model, {}, "--device", device, "--threads", n) for n in (1, 2))
    assert_unrelated(first[0], first[1])
    assert_unrelated(first[0], second[0])
    np.testing.assert_array_equal(first[2], second[2])
    assert not first[3].any()


def test_stages_get_fresh_numbers_and_agree_on_them(sennit):
    model = model_from_text(
        """g () => (noise, places, kept) {
          noise = RandomNormal<shape = [64]>()
          is_kept = Greater(noise, zero)
          places = NonZero(is_kept)
          kept = Gather(noise, places)
        }""",
        {"zero": np.float32(0)},
    )
    (noise, _, kept), (other_noise, *_) = (sennit.run(model, {}) for _ in range(2))
    np.testing.assert_array_equal(kept[0], noise[noise > 0])
    assert not np.array_equal(noise, other_noise)


def test_check_draws_the_same_numbers_on_both_sides(sennit):
    model = model_from_text(
        "g (float[9] x) => (y) { noise = RandomNormalLike(x) y = Add(x, noise) }"
    )
    sennit.call("check", model)


def test_bernoulli(sennit):
    chances = np.tile(np.float32([0, 0.25, 0.9, 1]), (COUNT, 1))
    (hits,) = sennit.run(*case("Bernoulli", chances, dtype=TensorProto.BOOL, seed=0.0).build())
    assert hits.dtype == bool
    assert hits[:, 3].all()
    assert not hits[:, 0].any()
    np.testing.assert_allclose(hits.mean(0), chances[0], atol=2.5 / math.sqrt(COUNT))


def test_multinomial(sennit):
    chances = np.float32([[0, 0.2, 0.8, 0], [0.4, 0.3, 0, 0.3]])
    with np.errstate(divide="ignore"):
        subject = case("Multinomial", np.log(chances) + 90, sample_size=COUNT, seed=0.0)
    (samples,) = sennit.run(*subject.build())
    assert samples.dtype == np.int32
    shares = np.stack([np.bincount(row, minlength=4) for row in samples]) / COUNT
    np.testing.assert_allclose(shares, chances, atol=2.5 / math.sqrt(COUNT))
    assert not shares[chances == 0].any()


def test_the_seed_option_serves_nodes_without_their_own(sennit):
    model = model_from_text(
        "g () => (a, b) { a = RandomNormal<shape = [300]>() b = RandomNormal<shape = [300]>() }"
    )
    first, again, other = (sennit.run(model, {}, "--seed", seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert_unrelated(first[0], first[1])
    assert_unrelated(first[0], other[0])


@pytest.mark.parametrize("is_unrolled", [True, False])
def test_seeded_numbers_move_on_from_round_to_round(sennit, is_unrolled):
    count = {"n": np.array(8)}
    model = model_from_text(
        f"""g ({"" if is_unrolled else "int64 n"}) => (rounds) {{
          rounds = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[300] v) {{
            d = Identity(c)
            v = RandomUniform<shape = [300], seed = 3.0>()
          }}>
        }}""",
        {"go": np.True_} | (count if is_unrolled else {}),
    )
    (rounds,), (again,) = (sennit.run(model, {} if is_unrolled else count) for _ in range(2))
    np.testing.assert_array_equal(rounds, again)
    assert_unrelated(rounds[:-1], rounds[1:])
