"""Threads, time limits, Ctrl-C, fork and other libraries in the same process."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from package_harness import (
    ENDLESS_SHADER,
    compile_endless_shader,
    convolution,
    finish,
    run_script,
    start_python,
)

import sennit
from harness import model_from_text, random_array

ENDLESS_LOOP = """g (float[1] stride) => (float[1] sum) {
    zero = Constant <value = float[1] {0}> ()
    yes = Constant <value = bool {1}> ()
    sum = Loop("", yes, zero) <body = step (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
        one = Constant <value = float[1] {1}> ()
        b = Add(a, stride)
        less = Less(b, one)
        on = Squeeze(less)
    }>
}"""
#: Compiles the model of its first argument. `start` says so once the main thread is inside a run.
PRELUDE = """
import os, signal, sys, threading, time
import sennit
options = {"groups": 1, "outputs": {"sum": ("f32", [1])}} if sys.argv[1].endswith("comp") else {}
model = sennit.compile(sys.argv[1], **options)
model.run({"stride": [1]})
def start(**options):
    threading.Timer(0.05, lambda: print("running", flush=True)).start()
    model.run({"stride": [0]}, **options)
"""


@pytest.fixture
def shader(tmp_path):
    (tmp_path / "endless.comp").write_bytes(ENDLESS_SHADER)
    return tmp_path / "endless.comp"


@pytest.fixture
def loop(tmp_path):
    (tmp_path / "endless.onnx").write_bytes(model_from_text(ENDLESS_LOOP).SerializeToString())
    return tmp_path / "endless.onnx"


def interrupt(script, model):
    """The script's other thread can only speak if the run has released the GIL."""
    process = start_python(
        "-c",
        PRELUDE + script,
        model,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    return finish(process)


def test_threads_share_a_model():
    model = sennit.compile(convolution())
    inputs = [{"x": random_array(1, 3, 8, 8 + seed % 2, seed=seed)} for seed in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for given, outputs in zip(inputs, pool.map(model.run, inputs), strict=True):
            np.testing.assert_array_equal(outputs["y"], model.run(given)["y"])


def test_a_timeout_ends_a_run_and_leaves_the_model_usable():
    model = compile_endless_shader()
    model.prepare({"stride": [1]})
    with pytest.raises(TimeoutError, match="time limit"):
        model.run({"stride": [0]}, timeout=0.02)
    assert model.run({"stride": [0.25]}, timeout=300)["sum"] == [1]


@pytest.mark.interrupts
@pytest.mark.parametrize("endless", ["shader", "loop"])
def test_ctrl_c_ends_an_endless_run(request, endless):
    script = """
try:
    start()
except KeyboardInterrupt:
    print(model.run({"stride": [0.75]})["sum"])
"""
    assert interrupt(script, request.getfixturevalue(endless)) == "[1.5]\n"


@pytest.mark.interrupts
def test_a_handler_that_raises_nothing_runs_and_the_run_goes_on(shader):
    script = """
import numpy
stride = numpy.zeros(1, "f4")
signal.signal(signal.SIGINT, lambda *_: stride.fill(2))
threading.Timer(0.05, lambda: print("running", flush=True)).start()
print(model.run({"stride": stride})["sum"])
"""
    assert interrupt(script, shader) == "[2.]\n"


def test_a_child_runs_what_other_threads_were_busy_with_at_the_fork(tmp_path):
    (tmp_path / "model.onnx").write_bytes(convolution().SerializeToString())
    script = """
        import itertools, os, sys, threading, warnings
        import numpy, sennit
        warnings.simplefilter("ignore", DeprecationWarning)
        model = sennit.compile(sys.argv[1], threads=2)
        def run(rows):
            return model.run({"x": numpy.ones((1, 3, rows, 16), "f4")}, timeout=200)["y"][0, :, 0]
        expected = run(16)
        threading.Thread(target=list, args=[map(run, itertools.count(17))]).start()
        for rows in range(2, 6):
            if (child := os.fork()) == 0:
                os._exit(not numpy.allclose(run(rows), expected, atol=1e-5))
            print(os.waitpid(child, 0)[1], end="")
        os._exit(sys.stdout.flush() or 0)
    """
    assert run_script(script, tmp_path / "model.onnx") == "0000"


def test_a_child_is_told_that_vulkan_stays_with_the_parent(shader):
    script = """
        import os, sys, warnings, sennit
        warnings.simplefilter("ignore", DeprecationWarning)
        model = sennit.compile(sys.argv[1], "vulkan", groups=1, outputs={"sum": ("f32", [1])})
        if os.fork() == 0:
            try:
                model.run({"stride": [1]})
            except sennit.ResourceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "after a fork" in run_script(script, shader)


def test_the_interpreter_exits_while_daemon_threads_run(shader):
    script = """
def work():
    while True:
        model.run({"stride": [0.001]})
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.02)
print("done")
"""
    assert run_script(PRELUDE + script, shader) == "done\n"
