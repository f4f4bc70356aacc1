"""`sennit bench`: its figures, the inputs that it makes up, and its profile."""

import json

import numpy as np
import pytest

from command_harness import (
    NETWORK,
    QUICKLY,
    TWO_BY_TWO,
    A,
    Page,
    X,
    assert_refused,
)
from harness import (
    assert_agrees,
    model_from_text,
    run_onnx_runtime,
)


def test_figures(sennit):
    report = sennit.json("bench", NETWORK, *QUICKLY, "--threads", "2")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["first_result_ms"] > report["min_ms"]
    assert report["runs"] >= 3
    assert report["threads"] == 2
    assert report["peak_rss_bytes"] > 2**20
    assert report["plans"] == 1
    assert report["kernels_compiled"] > 0
    assert "median" in sennit.call("bench", NETWORK, *QUICKLY).stdout


def test_threads_from_the_environment(sennit):
    sennit.environment["SENNIT_THREADS"] = "3"
    assert sennit.json("bench", NETWORK, *QUICKLY)["threads"] == 3


def test_writes_the_outputs(sennit):
    sennit.call("bench", NETWORK, *QUICKLY, "-i", X, "-o", "y.npy")
    assert_agrees(np.load(sennit.folder / "y.npy"), run_onnx_runtime(NETWORK, {"x": X})[0])


def test_random_inputs(sennit):
    model = model_from_text(
        """g (float[999] a, float[999] b, int64[999] c)
          => (float[999] x, float[999] y, int64[999] z) {
          x = Identity(a)
          y = Identity(b)
          z = Identity(c)
        }"""
    )
    runs = []
    for folder in (sennit.new_path(), sennit.new_path()):
        sennit.call("bench", model, *QUICKLY, "-o", folder)
        runs.append([np.load(folder / f"output_{index}.npy") for index in range(3)])
    np.testing.assert_array_equal(*runs)
    x, y, z = runs[0]
    assert 0 <= x.min() < 0.05 < 0.95 < x.max() <= 1
    assert not np.array_equal(x, y)
    assert set(z) == {0, 1}


def test_open_sizes(sennit):
    bench = ["bench", TWO_BY_TWO, *QUICKLY]
    assert sennit.json(*bench, "--shape", "b=5x7")["inputs"][0]["shape"] == [5, 7]
    assert sennit.json(*bench, "-i", A)["inputs"][1]["shape"] == [2, 3]
    assert_refused(sennit, bench, "'a'", "--shape")
    batched = model_from_text("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }")
    result = sennit.call("bench", batched, *QUICKLY, "--json")
    assert json.loads(result.stdout)["inputs"][0]["shape"] == [1, 3]
    assert "taking 1" in result.stderr


def test_profile_trace_and_page(sennit):
    files = ["--trace", "trace.json", "--html", "page.html"]
    profile = sennit.json("bench", NETWORK, *QUICKLY, "--profile", *files)["profile"]
    steps = sennit.json("explain", NETWORK)["steps"]
    for timed, step in zip(profile["steps"], steps, strict=True):
        assert timed["gflops"] == pytest.approx(step["flops"] / timed["median_ms"] / 1e6)
        assert timed["share_of_peak"] == pytest.approx(timed["gflops"] / profile["peak_gflops"])
    assert sum(timed["share_of_time"] for timed in profile["steps"]) == pytest.approx(1)
    events = json.loads((sennit.folder / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [step["node"] for step in steps]
    assert Page(sennit.folder / "page.html").count("rect", "bar") == len(steps)
    assert "of the peak" in sennit.call("bench", NETWORK, *QUICKLY, "--profile").stdout
