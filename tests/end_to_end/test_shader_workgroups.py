"""How the CPU spreads a grid over lanes and threads, and what it makes of barriers."""

import math

import numpy as np
import pytest

from bench.dispatch import Binding, Dispatch, output, run_on_driver, sennit_arguments

HEADER = """#version 450
layout(local_size_x = %d, local_size_y = %d, local_size_z = %d) in;
layout(binding = 0) readonly buffer In { uint x[]; };
layout(binding = 1) buffer Out { uint y[]; };
const uint size = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;
#define lane gl_LocalInvocationIndex
#define group ((gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x \\
               + gl_WorkGroupID.x)
#define me (group * size + lane)
"""

SHADERS = {
    "ids": """
        void main() {
          uvec3 id = gl_GlobalInvocationID * 1000 + gl_WorkGroupID * 31 + gl_LocalInvocationID;
          y[me] += x[me] + id.x + 7 * id.y + 49 * id.z;
        }""",
    "private_array": """
        void main() {
          uint own[5];
          for (uint i = 0; i < 5; ++i) own[(i + x[me]) % 5] = i * (lane + 1);
          y[me] = own[lane % 5];
        }""",
    "shared_memory_alone": """
        shared uint own[size];
        void main() {
          own[lane] = x[me];
          y[me] = own[lane] + 1;
        }""",
    "values_and_arrays_across_a_barrier": """
        shared uint tile[size];
        void main() {
          uint own[3] = uint[](x[me], x[me] / 3, lane);
          bool is_odd = x[me] % 2 == 1;
          own[x[me] % 3] += 5;
          tile[lane] = own[0];
          barrier();
          y[me] = tile[size - 1 - lane] + own[is_odd ? 1 : lane % 3];
        }""",
    "prefix_sum": """
        shared uint sums[size];
        void main() {
          sums[lane] = x[me];
          for (uint stride = 1; stride < size; stride *= 2) {
            barrier();
            uint other = lane >= stride ? sums[lane - stride] : 0;
            barrier();
            sums[lane] += other;
          }
          y[me] = sums[lane];
        }""",
    "barriers_steered_by_data": """
        shared uint ring[size];
        uint rotate(uint value, uint by) {
          ring[lane] = value;
          barrier();
          value = ring[(lane + by) % size];
          barrier();
          return value;
        }
        void main() {
          uint seed = x[group * size], a = x[me], b = lane;
          if (seed % 7 == 0) return;
          for (uint i = 0; i < seed % 4; ++i) {
            if ((seed >> i) % 2 == 0) {
              a = rotate(a, 1);
              if (seed % 5 == i) break;
            } else {
              for (uint j = 0; j <= i; ++j) b = rotate(a + b, 2);
              if (seed % 3 == 0) continue;
            }
            uint swapped = a;
            a = b;
            b = swapped;
            while (b > 300) b /= 3;
          }
          y[me] = 1000 * a + b;
        }""",
    "histogram": """
        shared uint bins[4];
        void main() {
          for (uint i = lane; i < 4; i += size) bins[i] = 0;
          barrier();
          atomicAdd(bins[x[me] % 4], 1);
          barrier();
          for (uint i = lane; i < 4; i += size) atomicAdd(y[i], bins[i]);
        }""",
}

GRIDS = {
    "wide": ((64, 1, 1), (9, 1, 1)),
    "odd": ((13, 3, 1), (3, 2, 2)),
    "narrow": ((2, 3, 5), (1, 4, 1)),
    "single": ((1, 1, 1), (21, 2, 1)),
}


def dispatch_of(sennit, body, local, groups):
    shader = sennit.new_path(".comp")
    shader.write_text(HEADER % local + body)
    count = math.prod(local) * math.prod(groups)
    x = np.random.default_rng(0).integers(0, 1000, count, np.uint32)
    return Dispatch(shader, groups, {0: Binding(x), 1: output(np.uint32, count)})


def run(sennit, dispatch, *options):
    sennit.call("run", *sennit_arguments(dispatch, sennit.folder), "-o", "y.npy", *options)
    return np.load(sennit.folder / "y.npy")


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("shader", SHADERS)
def test_every_shape_of_workgroup_gives_the_drivers_result(sennit, shader, grid):
    dispatch = dispatch_of(sennit, SHADERS[shader], *GRIDS[grid])
    (expected,) = run_on_driver(dispatch, sennit.folder).outputs
    assert expected.any()
    np.testing.assert_array_equal(run(sennit, dispatch), expected)


def test_atomics_hold_across_threads(sennit):
    body = "void main() { y[1 + atomicAdd(y[0], 1)] = me; }"
    dispatch = dispatch_of(sennit, body, (64, 1, 1), (4000, 1, 1))
    y = run(sennit, dispatch, "--threads", 4)
    assert y[0] == y.size
    # The last ticket's slot lies out of bounds.
    assert np.unique(y[1:]).size == y.size - 1


def test_invocations_that_leave_early_hold_up_no_barrier(sennit):
    """Vulkan forbids this, and yet many shaders do it."""
    body = """
        shared uint tile[size];
        void main() {
          if (lane >= 21) return;
          tile[lane] = x[me];
          barrier();
          y[me] = tile[20 - lane];
        }"""
    dispatch = dispatch_of(sennit, body, (64, 1, 1), (3, 1, 1))
    expected = np.zeros((3, 64), np.uint32)
    expected[:, :21] = dispatch.bindings[0].data.reshape(3, 64)[:, 20::-1]
    np.testing.assert_array_equal(run(sennit, dispatch), expected.ravel())


@pytest.mark.parametrize("target", ["avx512", "neon"])
def test_barriers_compile_for_other_targets(sennit, target):
    dispatch = dispatch_of(sennit, SHADERS["barriers_steered_by_data"], *GRIDS["odd"])
    plan = sennit.json("explain", *sennit_arguments(dispatch, sennit.folder), "--target", target)
    assert plan["steps"][-1]["kind"] == "shader"
