"""VGF files that mix graphs and shaders, their older layouts, and what may be wrong with them."""

import io
import json
import struct
import subprocess

import flatbuffers
import numpy as np
import pytest

from bench.tosa import arm
from harness import assert_agrees, random_array
from tosa_networks import Network

vgf = arm.module("vgfpy")

PICTURE = random_array(1, 6, 8, 4)
WEIGHTS = random_array(1, 6, 8, 4, seed=1)
STORAGE_BUFFER, TENSOR = 7, 1000460000
R32_SFLOAT, R32_SINT, BGRA8_UNORM = 100, 99, 44

MIRRORS = {
    "TENSOR_ARM": """
        #extension GL_ARM_tensors : require
        layout(set = 0, binding = 3) readonly uniform tensorARM<float, 4> source;
        layout(set = 1, binding = 0) writeonly uniform tensorARM<float, 4> target;
        void main() {
          uvec3 at = gl_GlobalInvocationID;
          float value;
          tensorReadARM(source, uint[](0, at.y, 7 - at.x, at.z), value);
          tensorWriteARM(target, uint[](0, at.y, at.x, at.z), value + 1);
        }""",
    "STORAGE_BUFFER": """
        layout(set = 0, binding = 3) readonly buffer Source { float source[]; };
        layout(set = 1, binding = 0) writeonly buffer Target { float target[]; };
        void main() {
          uvec3 at = gl_GlobalInvocationID;
          target[(at.y * 8 + at.x) * 4 + at.z] = source[(at.y * 8 + 7 - at.x) * 4 + at.z] + 1;
        }""",
    "STORAGE_IMAGE": """
        layout(set = 0, binding = 3, rgba32f) readonly uniform image2D source;
        layout(set = 1, binding = 0, rgba32f) writeonly uniform image2D target;
        void main() {
          ivec2 at = ivec2(gl_GlobalInvocationID);
          imageStore(target, at, imageLoad(source, ivec2(7 - at.x, at.y)) + 1);
        }""",
}

SAMPLING = """
    layout(set = 0, binding = 3) uniform sampler2D source;
    layout(set = 1, binding = 0, rgba32f) writeonly uniform image2D target;
    void main() {
      ivec2 at = ivec2(gl_GlobalInvocationID);
      imageStore(target, at, textureLod(source, (vec2(at) + vec2(1, 0.5)) / vec2(8, 6), 0));
    }"""


def convert(sennit, network, outputs):
    path = sennit.new_path(".tosa")
    path.write_bytes(network.serialize(outputs))
    return arm.convert_to_vgf(path)


def shader_between_graphs(sennit, code, source, target, **more):
    """What the converter makes of |shader(x + WEIGHTS)|, when the shader is a custom operator."""
    is_image = "IMAGE" in target
    settings = {
        "entry_point": "main",
        "workgroup_sizes": [8, 6, 1 if is_image else 4],
        "shader_language": "GLSL",
        "shader_code": f"#version 460\n{code}",
        **more,
    }
    for end, kind, set_index, binding in [("input", source, 0, 3), ("output", target, 1, 0)]:
        channels = "R32G32B32A32" if is_image else "R32"
        settings[f"{end}_0_descriptorset"], settings[f"{end}_0_binding"] = set_index, binding
        settings[f"{end}_0_vkdescriptortype"] = f"VK_DESCRIPTOR_TYPE_{kind}"
        settings[f"{end}_0_vkformat"] = f"VK_FORMAT_{channels}_SFLOAT"
    net = Network()
    sums = net.apply("ADD", [net.input(PICTURE.shape, "FP32"), net.constant(WEIGHTS)])
    custom = "shader", "com.arm.VulkanCustomShader", list(json.dumps(settings).encode())
    return convert(sennit, net, [net.apply("ABS", [net.apply("CUSTOM", [sums], *custom)])])


@pytest.mark.parametrize("kind", MIRRORS)
def test_a_shader_between_graphs_needs_no_copy(sennit, kind):
    path = shader_between_graphs(sennit, MIRRORS[kind], kind, kind)
    (result,) = sennit.run(path, {}, "-i", PICTURE)
    np.testing.assert_array_equal(result, abs((PICTURE + WEIGHTS)[:, :, ::-1] + 1))
    assert sennit.json("explain", path)["copies"] == []


def test_a_sampler_is_set_as_the_file_says(sennit):
    sampler = {f"{way}_filter": "VK_FILTER_LINEAR" for way in ("min", "mag")}
    sampler |= {f"address_mode_{axis}": "VK_SAMPLER_ADDRESS_MODE_REPEAT" for axis in "uv"}
    sampler["border_color"] = "VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE"
    kinds = "COMBINED_IMAGE_SAMPLER", "STORAGE_IMAGE"
    path = shader_between_graphs(sennit, SAMPLING, *kinds, input_0_sampler=sampler)
    sums = PICTURE + WEIGHTS
    expected = abs(sums + np.roll(sums, -1, axis=2)) / 2
    assert_agrees(sennit.run(path, {}, "-i", PICTURE)[0], expected, 1e-5)


@pytest.fixture
def adding_module(sennit):
    """The words of a graph that adds graph constant 0 to binding 0, and gives binding 1."""
    net = Network()
    sums = net.apply("ADD", [net.input(PICTURE.shape, "FP32"), net.constant(WEIGHTS)])
    path, module = convert(sennit, net, [sums]), sennit.new_path(".spv")
    dump = arm.prefix() / "bin" / "vgf_dump"
    subprocess.run([dump, "-i", path, "--dump-spirv", "0", "-o", module], check=True)
    return np.fromfile(module, np.uint32).tolist()


def encode(module, segment):
    """A file of one segment, from binding 0 to binding 1. `segment` changes what is usual."""
    usual = {
        "constants": [(0, WEIGHTS)],
        "constant_format": R32_SFLOAT,
        "constant_shape": WEIGHTS.shape,
        "constant_strides": [],
        "descriptor": TENSOR,
        "format": R32_SFLOAT,
        "input_shape": PICTURE.shape,
        "output_shape": PICTURE.shape,
        "output_binding": 1,
    }
    settings = usual | segment
    encoder = vgf.CreateEncoder(0)
    kind = settings["descriptor"], settings["format"]
    source = encoder.AddBindingSlot(0, encoder.AddInputResource(*kind, settings["input_shape"], []))
    result = encoder.AddOutputResource(*kind, settings["output_shape"], [])
    target = encoder.AddBindingSlot(settings["output_binding"], result)
    bindings = []
    for identifier, values in reversed(settings["constants"]):
        described = (settings[f"constant_{part}"] for part in ("format", "shape", "strides"))
        constant = encoder.AddConstant(encoder.AddConstantResource(*described), values.tobytes())
        bindings.append(vgf.GraphConstantBindingRef(identifier, constant))
    code = encoder.AddModule(module[0], "module", *module[1:])
    sets = [encoder.AddDescriptorSetInfo([source, target])]
    encoder.AddSegmentInfo(
        code, "only", sets, [source], [target], bindings, [PICTURE.size, 1, 1], []
    )
    encoder.AddModelSequenceInputsOutputs([source], ["picture"], [target], ["result"])
    encoder.Finish()
    file = io.BytesIO()
    encoder.WriteTo(file)
    return bytearray(file.getvalue())


def graph(words):
    return vgf.ModuleType.Graph, "graph_partition_0", words


def source_code(code, language=vgf.ShaderType.Glsl):
    return vgf.ModuleType.Compute, "main", language, code


def save(sennit, content):
    path = sennit.new_path(".vgf")
    path.write_bytes(content)
    return path


def assert_adds(sennit, content):
    (result,) = sennit.run(save(sennit, content), {"picture": PICTURE})
    np.testing.assert_array_equal(result, PICTURE + WEIGHTS)


def test_constants_go_by_their_bindings(sennit, adding_module):
    assert_adds(sennit, encode(graph(adding_module), {"constants": [(0, WEIGHTS), (5, PICTURE)]}))


def test_a_strided_constant(sennit, adding_module):
    padded = np.pad(WEIGHTS, [(0, 0), (0, 0), (0, 3), (0, 1)], constant_values=np.nan)
    segment = {"constants": [(0, padded)], "constant_strides": padded.strides}
    assert_adds(sennit, encode(graph(adding_module), segment))


def old_constant_section(resource, values):
    """A FlatBuffer: a table with a list of tables, each with a resource and its bytes."""
    builder = flatbuffers.Builder()
    data = builder.CreateByteVector(values.tobytes())
    builder.StartObject(3)
    builder.PrependUint32Slot(0, resource, 0)
    builder.PrependUOffsetTRelativeSlot(2, data, 0)
    constant = builder.EndObject()
    builder.StartVector(4, 1, 4)
    builder.PrependUOffsetTRelative(constant)
    constants = builder.EndVector()
    builder.StartObject(1)
    builder.PrependUOffsetTRelativeSlot(0, constants, 0)
    builder.Finish(builder.EndObject())
    return builder.Output()


def forget_constant_bindings(content):
    """Clears the tenth field of the only segment, which version 0.5 added."""
    (offset,) = struct.unpack_from("<Q", content, 32)
    sequence = flatbuffers.Table(content, offset + struct.unpack_from("<I", content, offset)[0])
    segment = sequence.Indirect(sequence.Vector(sequence.Offset(4)))
    directory = segment - struct.unpack_from("<i", content, segment)[0]
    struct.pack_into("<H", content, directory + 4 + 2 * 9, 0)


def test_the_layouts_of_older_versions(sennit, adding_module):
    content = encode(graph(adding_module), {})
    forget_constant_bindings(content)
    content[8:11] = 0, 4, 0
    assert_adds(sennit, content)

    # Sections used to lie at any offset.
    section = old_constant_section(2, WEIGHTS)
    struct.pack_into("<I4xBBB", content, 0, 0xF0E1D2C3, 0, 3, 0)
    struct.pack_into("<QQ", content, 64, len(content) + 1, len(section))
    assert_adds(sennit, content + b"\0" + section)


def test_specialization_and_push_constants_reach_a_shader(sennit):
    code = """#version 460
        layout(constant_id = 4) const float factor = 1;
        layout(push_constant) uniform Settings { float offset; };
        layout(binding = 0) readonly buffer Source { float source[]; };
        layout(binding = 1) writeonly buffer Target { float target[]; };
        void main() {
          target[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x] * factor + offset;
        }"""
    path = save(sennit, encode(source_code(code), {"descriptor": STORAGE_BUFFER, "constants": []}))
    (result,) = sennit.run(path, {"picture": PICTURE}, "--spec", "4=2", "--push", "offset=3")
    np.testing.assert_array_equal(result, PICTURE * 2 + 3)
    assert "constant 5 is unknown" in sennit.error("explain", path, "--spec", "5=2")
    assert "'shift' is unknown" in sennit.error("explain", path, "--push", "shift=2")
    assert "offset" in sennit.error("explain", path)


FAULTS = [
    ({"constants": []}, 2, "segment 'only': graph constant 0 is missing: expected f32[1x6x8x4]"),
    ({"constants": [(0, WEIGHTS), (0, PICTURE)]}, 2, "graph constant 0 is given twice"),
    ({"constant_format": R32_SINT}, 2, "graph constant 0: expected f32[1x6x8x4], but got i32"),
    ({"constant_shape": [1, 8, 6, 4]}, 2, "but got f32[1x8x6x4]"),
    ({"constants": [(0, WEIGHTS[:, :3])]}, 2, "needs 768 bytes of data, but has 384"),
    ({"constant_strides": [0, 4096, 16, 4]}, 2, "does not fit its 768 bytes"),
    ({"input_shape": [1, 8, 6, 4]}, 2, "expected f32[1x6x8x4], but got f32[1x8x6x4]"),
    ({"output_binding": 2}, 2, "no resource is bound to 0.1"),
    ({"format": BGRA8_UNORM}, 3, "the Vulkan format 44 is not supported"),
]


def test_a_faulty_segment_is_refused_with_its_cause(sennit, adding_module):
    for segment, status, cause in FAULTS:
        path = save(sennit, encode(graph(adding_module), segment))
        assert cause in sennit.error("explain", path, status=status)


def test_a_module_that_cannot_run_is_refused_with_its_cause(sennit, adding_module):
    for module, status, cause in [
        (graph(adding_module[:-1]), 2, "invalid or truncated SPIR-V module"),
        (graph([]), 3, "has no code"),
        (source_code("#version 460\nvoid main() { nonsense; }"), 2, "nonsense"),
        (source_code("[numthreads(1, 1, 1)] void main() {}", vgf.ShaderType.Hlsl), 3, "HLSL"),
    ]:
        assert cause in sennit.error("explain", save(sennit, encode(module, {})), status=status)


def test_a_newer_or_damaged_container_is_refused(sennit, adding_module):
    content = encode(graph(adding_module), {})
    for changed, status, cause in [
        (content[:8] + bytes([0, 6, 0]) + content[11:], 3, "is VGF 0.6.0"),
        (content[:8] + bytes([1, 0, 0]) + content[11:], 3, "is VGF 1.0.0"),
        (content.replace(b"CONST00", b"CONST01"), 3, "newer layout"),
        (content[:100], 2, "cut short"),
        (content[:-8], 2, "cut short"),
    ]:
        assert cause in sennit.error("info", save(sennit, changed), status=status)


def test_an_image_without_a_format_has_the_packed_one_of_its_resource(sennit):
    code = """#version 460
        layout(binding = 0) uniform sampler2D source;
        layout(binding = 1) writeonly uniform image2D target;
        void main() {
          ivec2 at = ivec2(gl_GlobalInvocationID.x % 8, gl_GlobalInvocationID.x / 8);
          imageStore(target, at, texelFetch(source, at, 0).grba * 2);
        }"""
    storage_image, packed_floats = 3, 122
    settings = {"constants": [], "descriptor": storage_image, "format": packed_floats}
    path = save(
        sennit,
        encode(
            source_code(code), settings | dict.fromkeys(["input_shape", "output_shape"], (1, 6, 8))
        ),
    )
    one, two, four = 15 << 6, 16 << 6, 17 << 6
    (result,) = sennit.run(path, {"picture": np.full((1, 6, 8), one | two << 11, np.uint32)})
    assert np.unique(result).tolist() == [four | two << 11]
