"""Models that ask for too much are refused by name, and commands can be stopped."""

import io
import os
import signal
import struct
import subprocess

import numpy as np
import pytest

from harness import BINARY, model_from_text, random_array
from shader_harness import write_shader

BUFFER = "layout(binding = 0) buffer Values { int values[]; };"
ENDLESS = f"{BUFFER} void main() {{ while (values[0] == 0) values[1] += 1; }}"

TOO_LARGE = {
    "axes in a tensor: 65": (
        f"(float[1] x) => (float[] y) <int64[65] s = {{{','.join('1' * 65)}}}> "
        "{ y = Reshape(x, s) }"
    ),
    "elements in a tensor": (
        "(float[1] x) => (float[] y) <int64[3] s = {0,1048576,1048576}> { y = Expand(x, s) }"
    ),
    "elements in a generated constant: 4000000000": (
        "(float[1] x) => (int64[] y) <int64 one = {1}, int64 end = {4000000001}> "
        "{ y = Range(one, end, one) }"
    ),
    "elements in a generated constant: 4294967296": (
        "(float[1] x) => (float[] y) <int64[2] s = {65536,65536}> "
        "{ c = ConstantOfShape(s) y = ReduceSum(c) }"
    ),
    "elements in a generated constant: 2147483648": (
        "(float[2147483648,2] x) => (float[] y) <float[2] r = {0,2}, int64[1] s = {3}> { y = "
        'Resize<axes = [1], coordinate_transformation_mode = "tf_crop_and_resize">(x, r, , s) }'
    ),
    "elements in a window's span, stride or pad": (
        "(float[1,1,4] x) => (float[] y) "
        "{ y = MaxPool<kernel_shape = [1], strides = [4611686018427387904]>(x) }"
    ),
}


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_a_graph_past_a_limit(sennit, limit):
    status = 4 if limit == "elements in a tensor" else 3
    message = sennit.error("explain", model_from_text(f"g {TOO_LARGE[limit]}"), status=status)
    assert f"too many {limit}" in message
    assert "the limit is" in message


def nested_loops(depth):
    loops = "".join(f"for (int i{n} = 0; i{n} < 1; ++i{n}) " for n in range(depth))
    return f"void main() {{ {loops} values[0] += 1; }}"


def nested_calls(depth, times):
    calls = "".join(f"void f{n + 1}() {{ {f'f{n}(); ' * times}}}\n" for n in range(depth))
    return f"void f0() {{}}\n{calls} void main() {{ f{depth}(); values[0] = 1; }}"


TOO_INTRICATE = {
    "nested loops": nested_loops(65),
    "nested calls": nested_calls(257, 1),
    "nested types": f"void main() {{ int deep{'[1]' * 65}; values[0] = deep{'[0]' * 65}; }}",
    "instructions": nested_calls(40, 2),
}


@pytest.mark.parametrize("limit", TOO_INTRICATE)
def test_a_shader_past_a_limit(sennit, limit):
    shader = write_shader(sennit, BUFFER + TOO_INTRICATE[limit])
    assert f"too many {limit} in a shader" in sennit.error("explain", shader, status=3)


def test_private_arrays_too_large_for_a_workgroup(sennit):
    shader = write_shader(
        sennit,
        f"""layout(local_size_x = 1024) in; {BUFFER}
        void main() {{
          uint8_t bytes[1 << 22];
          bytes[values[gl_LocalInvocationID.x]] = uint8_t(1);
          barrier();
          values[0] = bytes[values[gl_LocalInvocationID.x]];
        }}""",
    )
    message = sennit.error("explain", shader, "--output", "0=i32:1024", "--groups", 1, status=4)
    assert "fewer than 2^31" in message


RELU = "g (float[N] x) => (float[N] y) { y = Relu(x) }"


def test_deeply_nested_json(sennit):
    header = b'{"[[[":' + b"[" * 1000
    path = sennit.new_path(".safetensors")
    path.write_bytes(struct.pack("<Q", len(header)) + header)
    message = sennit.error("run", model_from_text(RELU), "-i", path, status=3)
    assert "nested lists and objects in JSON: 65" in message


def test_the_memory_limit_counts_all_tensors_together(sennit):
    model = model_from_text("g (float[N] x) => (float[N] y, float[N] z) { y = Abs(x) z = Neg(x) }")
    values = random_array(1 << 18)
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "1500K"
    assert "1536000 (SENNIT_MEMORY_LIMIT)" in sennit.error("run", model, "-i", values, status=4)
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "4M"
    sennit.call("run", model, "-i", values)
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "lots"
    assert "not 'lots'" in sennit.error("run", model, "-i", values)


def ones(name, *shape):
    sizes = ",".join(map(str, shape))
    return (
        f"{name}_shape = Constant<value_ints = [{sizes}]>() "
        f"{name} = ConstantOfShape<value = float[1] {{1}}>({name}_shape)"
    )


# Their tensors fit in 48 MiB together, and their working memory does not.
MUCH_WORKING_MEMORY = {
    "product": f"{ones('a', 1, 1 << 21)} {ones('b', 1 << 21, 1)} y = MatMul(a, b)",
    "convolution": f"{ones('a', 1, 1, 1, 1 << 21)} y = Conv(a, a)",
    "softmax": f"{ones('a', 5 << 20)} y = Softmax(a)",
    "compress": (
        f"{ones('a', 1 << 23)} b = Cast<to = 9>(x) s = Shape(a) c = Expand(b, s) "
        "d = Compress(c, c) e = Size(d) y = Cast<to = 1>(e)"
    ),
    "unique": f"{ones('a', 1 << 21)} b = Add(a, x) y = Unique(b)",
}


@pytest.mark.parametrize("name", MUCH_WORKING_MEMORY)
def test_the_memory_limit_counts_working_memory(sennit, name):
    model = model_from_text(f"g (float[1] x) => (float[] y) {{ {MUCH_WORKING_MEMORY[name]} }}")
    command = "run", model, "-i", np.ones(1, np.float32)
    sennit.call(*command)
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "48M"
    assert "(SENNIT_MEMORY_LIMIT)" in sennit.error(*command, status=4)


# Each has one task that would take hours.
LONG_TASKS = {
    "pool": (
        "(float[1,4,1048576] x) => (float[] y) { y = MaxPool<"
        "kernel_shape = [4194304], pads = [2097152,2097151]>(x) }"
    ),
    "shader": (
        "(float[1,1,1,1] x) => (float[] y, int64[] i) { y, i = MaxPool<"
        "kernel_shape = [4194304,4194304], pads = [4194303,4194303,0,0]>(x) }"
    ),
}


@pytest.mark.parametrize("name", LONG_TASKS)
def test_a_timeout_ends_a_long_task(sennit, name):
    model = model_from_text(f"g {LONG_TASKS[name]}")
    message = sennit.error("bench", model, "--timeout", 1, status=4)
    assert "stopped at the time limit of 1 s" in message


def endless_run(sennit):
    zeros = sennit.save(np.zeros(2, np.int32))
    return write_shader(sennit, ENDLESS), "--groups", "1", "-i", zeros


@pytest.mark.parametrize("command", ["run", "bench", "check"])
def test_a_timeout_ends_an_endless_shader(sennit, command):
    message = sennit.error(command, *endless_run(sennit), "--timeout", 0.3, status=4)
    assert "stopped at the time limit of 0.3 s" in message


@pytest.mark.interrupts
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_and_leaves_no_file(sennit, number):
    folder = sennit.new_path()
    # With this precision a notice comes just before the run.
    command = [BINARY, "run", *endless_run(sennit), "-o", folder, "--precision", "f16"]
    with subprocess.Popen(
        command,
        env=sennit.environment,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        assert b"f16" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait() == -number
    assert not folder.exists()


def test_a_signal_lets_a_write_finish(sennit):
    """A pipe holds the program inside its write for as long as the test likes."""
    values, pipe = random_array(1 << 18), sennit.new_path(".npy")
    os.mkfifo(pipe)
    model = sennit.save(model_from_text(RELU))
    command = [BINARY, "run", model, "-i", sennit.save(values), "-o", pipe]
    with subprocess.Popen(command, env=sennit.environment) as process, pipe.open("rb") as reader:
        first = reader.read(1)
        process.terminate()
        written = np.load(io.BytesIO(first + reader.read()))
    assert process.returncode == -signal.SIGTERM
    np.testing.assert_array_equal(written, np.maximum(values, 0))
