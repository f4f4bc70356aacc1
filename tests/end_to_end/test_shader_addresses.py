"""Buffer device addresses."""

import numpy as np
import pytest

from bench.dispatch import Binding, output
from harness import Sennit, random_array
from shader_harness import assert_matches_driver, dispatch_of, run_on_sennit, write_shader

EXTENSIONS = """
    #extension GL_EXT_buffer_reference2 : require
    #extension GL_EXT_buffer_reference_uvec2 : require
"""


def test_addresses_among_the_push_constants_are_bindings(sennit: Sennit) -> None:
    source = f"""{EXTENSIONS}
        layout(local_size_x = 19) in;
        struct Item {{ vec3 position; mat2x3 turn; }};
        layout(buffer_reference, std430, row_major) readonly buffer Items {{
          float gain; Item items[];
        }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Word {{ float value; }};
        layout(buffer_reference) buffer Counts {{ int counts[]; }};
        layout(push_constant) uniform Push {{
          Items source; Word even, odd; Counts tally; int skip;
        }};
        void main() {{
          uint i = gl_LocalInvocationIndex;
          Word target = i % 2 == 0 ? even : odd;
          for (uint k = 0; k < i / 2; ++k) target = target + 1;
          target.value = source.items[i].turn[i & 1].z + source.items[i].position[i % 3];
          Word(uvec2(odd + 12)).value = source.gain;
          Counts later = Counts(uint64_t(tally) + 4 * skip);
          atomicAdd(later.counts[i % 3], int(i));
        }}"""
    results = [np.zeros(16, each) for each in (np.float32, np.float32, np.int32)]
    buffers = [
        Binding(random_array(400), "address"),
        *(Binding(each, "address", "write") for each in results),
    ]
    dispatch = dispatch_of(sennit, source, *buffers, push={"skip": np.int32(2)})
    expected = assert_matches_driver(sennit, dispatch, also_optimized=True)
    assert [np.count_nonzero(each) for each in expected] == [10, 10, 3]
    for actual, wanted in zip(
        run_on_sennit(sennit, dispatch, "--device", "vulkan"), expected, strict=True
    ):
        np.testing.assert_array_equal(actual, wanted)


LIST = f"""{EXTENSIONS}
    layout(buffer_reference) buffer Node;
    layout(buffer_reference, buffer_reference_align = 8) buffer Node {{
      Node next; int64_t value;
    }};
"""


def test_addresses_in_memory_reach_any_buffer_and_nothing_else(sennit: Sennit) -> None:
    source = f"""{LIST}
        layout(local_size_x = 4) in;
        layout(binding = 0) readonly buffer Heads {{ Node heads[]; }};
        layout(binding = 1) readonly buffer Nodes {{ int64_t nodes[]; }};
        layout(binding = 2) buffer Sums {{ int64_t sums[]; }};
        void main() {{
          uint i = gl_LocalInvocationIndex;
          for (Node node = heads[i]; uint64_t(node) != 0; node = node.next) sums[i] += node.value;
          heads[i].value = 99;
        }}"""
    metadata = sennit.json("info", write_shader(sennit, source))["metadata"]
    first, second = (int(metadata[f"address of {name}"]) for name in ["heads", "nodes"])
    heads = np.array([second, second + 16, second + 32, 12345, second + 16, 100], np.int64)
    nodes = np.array([first + 32, 1, 0, 10], np.int64)
    dispatch = dispatch_of(sennit, source, Binding(heads), Binding(nodes), output(np.int64, 4))
    assert run_on_sennit(sennit, dispatch)[0].tolist() == [111, 10, 0, 0]


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_shader_that_could_write_nothing_gets_memory(sennit: Sennit, device: str) -> None:
    path = write_shader(
        sennit,
        f"""{LIST}
        layout(push_constant) uniform Push {{ uint64_t start; }};
        void main() {{ Node(start).value = 7; }}""",
    )
    address = int(sennit.json("info", path)["metadata"]["address of memory"])
    options = ["--groups", 1, "--push", f"start={address + 8}", "--output", "memory=i64:4"]
    assert sennit.run(path, {}, *options, "--device", device)[0].tolist() == [0, 0, 7, 0]
