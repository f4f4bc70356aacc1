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


def test_a_fork_does_not_wait_for_a_run(shader):
    script = """
import numpy, warnings
warnings.simplefilter("ignore", DeprecationWarning)
threading.Thread(target=model.run, args=[{"stride": [0]}], daemon=True).start()
time.sleep(0.2)
signal.alarm(60)
if (child := os.fork()) == 0:
    sys.exit(int(model.run({"stride": [0.5]})["sum"][0]) - 1)
print(os.waitpid(child, 0)[1], model.run({"stride": [0.5]})["sum"])
"""
    assert run_script(PRELUDE + script, shader) == "0 [1.]\n"


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_interpreter_exits_while_a_daemon_thread_compiles(tmp_path, monkeypatch, device):
    (tmp_path / "model.onnx").write_bytes(convolution().SerializeToString())
    monkeypatch.setenv("SENNIT_CACHE_DIR", "")
    script = """
        import sys, threading, time, sennit
        def work():
            while True:
                sennit.compile(sys.argv[1], sys.argv[2]).prepare({"x": (1, 3, 40, 40)})
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(float(sys.argv[3]))
    """
    for seconds in np.linspace(0.1, 0.25, 4):
        assert run_script(script, tmp_path / "model.onnx", device, seconds) == ""


def test_a_shape_that_fits_the_memory_limit_runs_after_any_other(tmp_path, monkeypatch):
    graph = (
        "g (float[N,1] x) => (float[N,1] y) { a = MatMul(x, w) b = Softmax(a) y = MatMul(b, v) }"
    )
    weights = {"w": random_array(1, 1024), "v": random_array(1024, 1)}
    (tmp_path / "model.onnx").write_bytes(model_from_text(graph, weights).SerializeToString())
    arena = (
        sennit.compile(tmp_path / "model.onnx", disable="attention")
        .explain({"x": (8000, 1)})
        .arena_bytes
    )
    assert arena > 30_000_000
    monkeypatch.setenv("SENNIT_MEMORY_LIMIT", str(arena * 6 // 5))
    script = """
        import sys, numpy, sennit
        models = [sennit.compile(sys.argv[1], disable="attention") for _ in range(2)]
        for model in models:
            for rows in 7900, 8000:
                print(len(model.run({"x": numpy.ones((rows, 1), "f4")})["y"]), end=" ")
    """
    assert run_script(script, tmp_path / "model.onnx") == "7900 8000 " * 2


@pytest.mark.unsanitized
def test_a_ban_on_executable_memory_is_named(shader):
    """A seccomp filter fails `mprotect` with `PROT_EXEC`, as systemd's does."""
    script = """
        import ctypes, errno, mmap, platform, struct, sys, sennit
        model = sennit.compile(sys.argv[1], groups=1, outputs={"sum": ("f32", [1])})
        MPROTECT = {"x86_64": 10, "aarch64": 226}[platform.machine()]
        LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
        NUMBER, THIRD_ARGUMENT, FAIL, ALLOW = 0, 32, 0x50000 | errno.EPERM, 0x7FFF0000
        rules = [
            (LOAD, 0, 0, NUMBER), (IF_EQUAL, 0, 3, MPROTECT),
            (LOAD, 0, 0, THIRD_ARGUMENT), (IF_ANY_BIT, 0, 1, mmap.PROT_EXEC),
            (RETURN, 0, 0, FAIL), (RETURN, 0, 0, ALLOW),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
        prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
        NO_NEW_PRIVS, SECCOMP, FILTER = 38, 22, word(2)
        assert prctl(NO_NEW_PRIVS, *map(word, [1, 0, 0, 0])) == 0
        assert prctl(SECCOMP, FILTER, struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
        try:
            model.run({"stride": [1]})
        except sennit.ResourceError as error:
            print(error)
    """
    assert "may not make memory executable" in run_script(script, shader)
