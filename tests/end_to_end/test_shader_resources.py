"""Buffers, images, tensors, constants and shared memory, against lavapipe where it has them."""

import numpy as np
import pytest

from bench.dispatch import Binding, output, run_on_driver
from bench.shader_cases import CASES, Case
from harness import Array, Sennit, random_array
from shader_harness import assert_matches_driver, dispatch_of, run_on_sennit


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_example(sennit: Sennit, case: Case) -> None:
    dispatch = case.dispatch()
    [expected] = run_on_driver(dispatch, sennit.folder).outputs
    [actual] = run_on_sennit(sennit, dispatch)
    assert case.agrees(actual, expected)


@pytest.mark.parametrize("layout", ["std140", "std430", "scalar"])
def test_layouts(sennit: Sennit, layout: str) -> None:
    source = f"""
        struct Item {{ uint8_t tag; vec3 position; int16_t counts[3]; mat3x2 frame; uint64_t id; }};
        layout(local_size_x = 5) in;
        layout(binding = 0, {layout}) uniform Settings {{
          float16_t gain; layout(row_major) mat2x3 turn; float table[5];
        }};
        layout(binding = 1, {layout}) buffer Items {{ uint length; Item items[]; }};
        void main() {{
          uint i = gl_LocalInvocationIndex;
          Item item = items[i];
          item.tag += uint8_t(i);
          item.position = turn[i & 1] + vec3(table[i], turn[1][i % 3], gain);
          item.counts[i % 3] = items[i].counts[1];
          item.frame[i % 3] = item.frame[2].yx;
          item.id *= 0x100000001ul;
          items[i + 5] = item;
          length = items.length();
        }}"""
    # Each byte makes for floats of a moderate size, wherever it lies.
    settings, items = np.random.default_rng(0).integers(0x3A, 0x44, (2, 2000), np.uint8)
    bindings = Binding(settings, "uniform"), Binding(items, access="update")
    assert_matches_driver(sennit, dispatch_of(sennit, source, *bindings))


def test_ids_and_constants(sennit: Sennit) -> None:
    source = """
        layout(local_size_x_id = 0, local_size_y = 3, local_size_z_id = 1) in;
        layout(constant_id = 2) const int count = 2;
        layout(constant_id = 3) const float scale = 1.0;
        layout(constant_id = 4) const bool flag = false;
        layout(constant_id = 5) const uint kept = 9;
        const int twice = count > 3 && flag ? count * 2 - (-7) / count : 1;
        const ivec2 both = ivec2(twice, count << 2).yx;
        layout(push_constant) uniform Push { int8_t small; uvec2 pair; float steps[5]; };
        layout(binding = 0) writeonly buffer Output { uvec4 outputs[][4]; };
        void main() {
          uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
          uint i = (id.z * size.y + id.y) * size.x + id.x;
          int sized[twice];
          outputs[i][0] = uvec4(gl_WorkGroupID, gl_LocalInvocationIndex);
          outputs[i][1] = uvec4(gl_LocalInvocationID, sized.length());
          outputs[i][2] = uvec4(both, scale * 4.0, kept);
          outputs[i][3] = uvec4(small, pair, steps[i % 5]);
        }"""
    values = [np.uint32(5), np.uint32(2), np.int32(4), np.float32(2.5), np.uint32(1)]
    dispatch = dispatch_of(
        sennit,
        source,
        output(np.uint32, 360, 4, 4),
        groups=(2, 3, 2),
        specialization=dict(enumerate(values)),
        push={
            "small": np.int8(-3),
            "pair": np.array([4_000_000_000, 7], np.uint32),
            "steps": np.arange(3, 8, dtype=np.float32),
        },
    )
    assert_matches_driver(sennit, dispatch)


def test_shared_memory(sennit: Sennit) -> None:
    source = """
        #extension GL_EXT_null_initializer : require
        layout(local_size_x = 12, local_size_y = 12) in;
        layout(binding = 0) buffer Matrix { ivec2 matrix[]; };
        layout(binding = 1) readonly buffer Rounds { int rounds; };
        shared ivec2 tile[12][13];
        shared int cleared[200] = {};
        void main() {
          uvec2 at = gl_LocalInvocationID.xy;
          uint i = gl_WorkGroupID.x * 144 + gl_LocalInvocationIndex;
          ivec2 value = matrix[i] + cleared[199 - gl_LocalInvocationIndex];
          for (int round = 0; round < rounds; ++round) {
            tile[at.y][at.x] = value;
            barrier();
            value += tile[at.x][(at.y + round) % 12].yx;
            barrier();
          }
          cleared[199 - gl_LocalInvocationIndex] = 5;
          matrix[i] = value;
        }"""
    matrix = Binding(np.arange(3 * 288, dtype=np.int32), access="update")
    bindings = matrix, Binding(np.array([4], np.int32))
    assert_matches_driver(sennit, dispatch_of(sennit, source, *bindings, groups=(3, 1, 1)))


def test_atomics(sennit: Sennit) -> None:
    source = """
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Input { int inputs[]; };
        layout(binding = 1) buffer Totals {
          uint64_t wide; int least, most; uint above, all, any, odd, winners, bins[16];
          uint lock, slots[512];
        };
        layout(binding = 2, r32ui) uniform uimage2D picture;
        shared uint histogram[16];
        void main() {
          uint lane = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
          int x = inputs[i];
          if (lane < 16) atomicStore(histogram[lane], 0u, gl_ScopeWorkgroup, 0, 0);
          barrier();
          atomicAdd(histogram[x & 15], 1);
          atomicAdd(wide, uint64_t(x) << 20);
          atomicMin(least, x);
          atomicMax(most, x);
          atomicMax(above, x);
          atomicAnd(all, x | 0xf0);
          atomicOr(any, x & 0xff00);
          atomicXor(odd, x);
          if (atomicCompSwap(lock, 0, 1) == 0) atomicAdd(winners, 1);
          atomicAdd(slots[i], atomicExchange(slots[i], x));
          imageAtomicAdd(picture, ivec2(x & 3, lane & 3), 2);
          barrier();
          if (lane < 16)
            atomicAdd(bins[lane], atomicLoad(histogram[lane], gl_ScopeWorkgroup, 0, 0));
        }"""
    totals = np.zeros(538, np.int32)
    totals[5] = -1
    totals[26:] = 3
    bindings = (
        Binding(np.random.default_rng(0).integers(-9000, 9000, 512, np.int32)),
        Binding(totals, access="update"),
        Binding(np.zeros((4, 4, 1), np.uint32), "image", "write"),
    )
    assert_matches_driver(sennit, dispatch_of(sennit, source, *bindings, groups=(8, 1, 1)))


def test_out_of_bounds(sennit: Sennit) -> None:
    """Even where the offset would wrap around into the buffer, and in every kind of array."""
    source = """
        layout(local_size_x = 8) in;
        layout(binding = 0) readonly buffer Indices { int indices[]; };
        layout(binding = 1) buffer Data { int fixed_size[2]; ivec2 pairs[]; };
        layout(binding = 2) writeonly buffer Output { int outputs[][6]; };
        shared int common_ones[3];
        void main() {
          uint lane = gl_LocalInvocationID.x;
          int i = indices[lane], small[3] = int[](1, 2, 3), large[40];
          for (int k = 0; k < 40; ++k) large[k] = k + 1;
          common_ones[i] = 9;
          barrier();
          outputs[lane] = int[](fixed_size[i], pairs[i].x, pairs[i].y,
                                small[i], large[i], common_ones[i]);
          fixed_size[i] = -1;
          pairs[i] = ivec2(-2);
        }"""
    indices = np.array([0, 1, 2, 3, -1, 40, -(2**31), 2**30], np.int32)
    data = Binding(np.arange(10, 17, dtype=np.int32), access="update")
    dispatch = dispatch_of(sennit, source, Binding(indices), data, output(np.int32, 8, 6))
    written, read = run_on_sennit(sennit, dispatch)
    assert written.tolist() == [-1, -1, -2, -2, -2, -2, -2]
    inside = [[10, 12, 13, 1, 1, 9], [11, 14, 15, 2, 2, 9], [0, 16, 0, 3, 3, 9], [0, 0, 0, 0, 4, 0]]
    assert read.tolist() == inside + [[0] * 6] * 4


def test_views_of_one_buffer(sennit: Sennit) -> None:
    source = """
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 0) buffer Floats { float floats[]; };
        void main() {
          uint i = gl_LocalInvocationID.x;
          words[i] += 1u << 23;
          floats[i] += 1.0;
          words[i] ^= 1u << 31;
        }"""
    values = np.arange(1, 17, dtype=np.float32)
    [actual] = run_on_sennit(sennit, dispatch_of(sennit, source, Binding(values, access="update")))
    np.testing.assert_array_equal(actual, -(2 * values + 1))


def texels(element: str, channels: int) -> Array:
    values = random_array(5, 7, channels)
    return (
        values.astype(element) if element[0] == "f" else (values * 40).astype(int).astype(element)
    )


@pytest.mark.parametrize(
    ("name", "element", "channels"),
    [
        *[("rgba8", "u1", 4), ("rg8", "u1", 2), ("r8", "u1", 1), ("rgba16", "u2", 4)],
        *[("rgba8_snorm", "i1", 4), ("rg16_snorm", "i2", 2), ("rgba16f", "f2", 4)],
        *[("r16f", "f2", 1), ("rgba32f", "f4", 4), ("r32f", "f4", 1), ("rgba8ui", "u1", 4)],
        *[("rgba16i", "i2", 4), ("rg32i", "i4", 2), ("r32ui", "u4", 1)],
    ],
)
def test_storage_image(sennit: Sennit, name: str, element: str, channels: int) -> None:
    """The grid overhangs the images on all sides."""
    prefix = "u" if name.endswith("ui") else "i" if name.endswith("i") else ""
    source = f"""
        layout(local_size_x = 10, local_size_y = 8) in;
        layout(binding = 0, {name}) readonly uniform {prefix}image2D source;
        layout(binding = 1, {name}) writeonly uniform {prefix}image2D target;
        layout(binding = 2) writeonly buffer Seen {{ vec4 seen[]; }};
        void main() {{
          ivec2 at = ivec2(gl_LocalInvocationID.xy) - 1;
          {prefix}vec4 texel = imageLoad(source, at);
          seen[gl_LocalInvocationIndex] = vec4(texel);
          imageStore(target, imageSize(target) - 1 - at, texel{"" if prefix else " * 2.0"});
        }}"""
    data = texels(element, channels)
    normalized = not prefix and element[0] != "f"
    bindings = (
        Binding(data, "image", normalized=normalized),
        Binding(np.zeros_like(data), "image", "write", normalized),
        output(np.float32, 80, 4),
    )
    assert_matches_driver(sennit, dispatch_of(sennit, source, *bindings), 1e-6)


@pytest.mark.parametrize("edge", ["clamp", "repeat", "mirror", "border"])
@pytest.mark.parametrize(
    ("mode", "element", "channels", "tolerance"),
    # lavapipe filters 8-bit texels with 8-bit weights.
    [("nearest", "u1", 4, 1e-6), ("linear", "f4", 2, 1e-5), ("linear", "u1", 4, 0.012)],
)
def test_sampled_image(
    sennit: Sennit, mode: str, edge: str, element: str, channels: int, tolerance: float
) -> None:
    source = """
        layout(local_size_x = 64) in;
        layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1) readonly buffer Positions { vec2 positions[]; };
        layout(binding = 2) writeonly buffer Seen { vec4 seen[][5]; };
        void main() {
          uint i = gl_LocalInvocationIndex;
          vec2 at = positions[i];
          seen[i][0] = texture(picture, at);
          seen[i][1] = textureLodOffset(picture, at, 0.0, ivec2(2, -1));
          seen[i][2] = textureGather(picture, at, 1);
          seen[i][3] = texelFetchOffset(picture, ivec2(at * 5.0), 0, ivec2(1, 0));
          seen[i][4] = vec4(textureSize(picture, 0), textureQueryLevels(picture), 0);
        }"""
    picture = Binding(texels(element, channels), "texture", "read", element == "u1", mode, edge)
    bindings = picture, Binding(random_array(64, 2) + 0.5), output(np.float32, 64, 5, 4)
    assert_matches_driver(sennit, dispatch_of(sennit, source, *bindings), tolerance)


def test_tensors(sennit: Sennit) -> None:
    """lavapipe has none."""
    source = """
        #extension GL_ARM_tensors : require
        layout(local_size_x = 8, local_size_y = 4) in;
        layout(binding = 0) readonly uniform tensorARM<float16_t, 3> source;
        layout(binding = 1) writeonly uniform tensorARM<int, 3> target;
        layout(binding = 2) uniform tensorARM<bool, 2> flags;
        void main() {
          uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
          float16_t pair[2], other, zero;
          bool flag;
          tensorReadARM(source, uint[](y, x, 1), pair);
          tensorReadARM(source, uint[](y, x + 1, 0), other,
                        gl_TensorOperandsOutOfBoundsValueARM, -4.0hf);
          tensorReadARM(source, uint[](y - 1, x, 0), zero);
          tensorReadARM(flags, uint[](y, x), flag);
          tensorWriteARM(flags, uint[](y, x), !flag);
          tensorWriteARM(target, uint[](y, x, 0), int[](int(pair[0]), int(pair[1]), int(other),
                                                        int(zero), int(tensorSizeARM(source, 1))));
        }"""
    values = np.arange(1, 64, dtype=np.float16).reshape(3, 7, 3)
    flags = values[..., 0] % 2 == 0
    bindings = Binding(values), output(np.int32, 3, 7, 6), Binding(flags, access="update")
    actual, flipped = run_on_sennit(sennit, dispatch_of(sennit, source, *bindings))
    expected = np.zeros((3, 7, 6), np.int32)
    expected[..., :2] = values[..., 1:]
    expected[..., 2] = np.pad(values[:, 1:, 0], [(0, 0), (0, 1)], constant_values=-4)
    expected[1:, :, 3] = values[:-1, :, 0]
    expected[..., 4] = 7
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(flipped, ~flags)
