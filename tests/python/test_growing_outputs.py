"""A cache of keys and values grows in place, and every array keeps its values."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sennit
import sennit.ort
from harness import model_from_text, random_array

DECODER = model_from_text("""
    g (float[B,2,P,4] past, float[B,2,T,4] x) => (float[B,2,S,4] present, float[B,2,T,S] scores) {
        key = Neg(x)
        present = Concat <axis = 2> (past, key)
        turned = Transpose <perm = [0, 1, 3, 2]> (present)
        scores = MatMul(x, turned)
    }""")


def through_sennit(**options):
    model = sennit.compile(DECODER, **options)
    return lambda inputs: list(model.run(inputs).values())


def through_ort():
    session = sennit.ort.InferenceSession(DECODER.SerializeToString())
    return lambda inputs: session.run(None, inputs)


def step(run, past, seed, tokens=1):
    x = random_array(past.shape[0], 2, tokens, 4, seed=seed)
    expected = np.concatenate([past, -x], axis=2)
    present, scores = run({"past": past, "x": x})
    np.testing.assert_array_equal(present, expected)
    np.testing.assert_allclose(scores, x @ expected.swapaxes(2, 3), 0, 1e-5)
    return present


def generate(run, steps, batch=1):
    caches = [np.zeros((batch, 2, 0, 4), np.float32)]
    for seed in range(steps):
        caches.append(step(run, caches[-1], seed, 5 if seed % 50 == 0 else 1))
    return caches


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("interface", [through_sennit, through_ort])
def test_a_cache_that_is_fed_back_is_seldom_copied(interface, batch):
    caches = generate(interface(), 200, batch)
    assert len({cache.ctypes.data for cache in caches}) < 10
    for cache in caches:
        np.testing.assert_array_equal(cache, caches[-1][:, :, : cache.shape[2]])


def test_an_array_may_be_sent_again_and_from_several_threads():
    run = through_sennit()
    caches = generate(run, 8)
    pasts = [caches[-1]] * 4 + [caches[-3], caches[-1][:, :, :3], caches[-1][:, ::-1]]
    with ThreadPoolExecutor(4) as pool:
        beams = list(pool.map(lambda i: step(run, pasts[i], 100 + i), range(len(pasts))))
    kept = [beam.copy() for beam in beams]
    for seed, beam in enumerate(beams):
        step(run, beam, 200 + seed)
    for beam, copy in zip(beams, kept, strict=True):
        np.testing.assert_array_equal(beam, copy)


def test_only_a_cache_that_shares_its_memory_is_read_only():
    caches = generate(through_sennit(), 4)
    assert [cache.flags.writeable for cache in caches[1:]] == [True, True, False, False]
    caches = generate(through_sennit(disable=["grow-in-place"]), 4)
    assert all(cache.flags.writeable and cache.flags.c_contiguous for cache in caches)


def test_growing_changes_no_bit():
    runs = [through_sennit(), through_sennit(disable=["grow-in-place"])]
    x = random_array(1, 2, 1, 4)
    scores = [run({"past": generate(run, 30)[-1], "x": x})[1] for run in runs]
    np.testing.assert_array_equal(*scores)
