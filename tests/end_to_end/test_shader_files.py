"""The forms in which shaders come, what `info` tells of them, and the errors for bad ones."""

import re
import subprocess

import numpy as np
import pytest

from harness import Sennit
from shader_harness import write_shader

DOUBLE = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { float values[]; };
void main() { values[gl_GlobalInvocationID.x] *= 2.0; }
"""

TWO_ENTRY_POINTS = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %first "first"
OpEntryPoint GLCompute %second "second"
OpExecutionMode %first LocalSize 1 1 1
OpExecutionMode %second LocalSize 1 1 1
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %buffer DescriptorSet 1
OpDecorate %buffer Binding 3
%void = OpTypeVoid
%function = OpTypeFunction %void
%int = OpTypeInt 32 1
%Block = OpTypeStruct %int
%to_block = OpTypePointer StorageBuffer %Block
%buffer = OpVariable %to_block StorageBuffer
%one = OpConstant %int 1
%ones = OpConstantComposite %Block %one
%first = OpFunction %void None %function
%1 = OpLabel
OpReturn
OpFunctionEnd
%second = OpFunction %void None %function
%2 = OpLabel
OpStore %buffer %ones
OpReturn
OpNoLine
OpFunctionEnd
"""


def test_every_form_of_a_file(sennit: Sennit) -> None:
    plain, windows, binary, assembly = (
        sennit.new_path(suffix) for suffix in [".comp", ".glsl", ".spv", ".spvasm"]
    )
    plain.write_text(DOUBLE)
    commented = f"\ufeff/* A\n * licence */\n\n// More.\n{DOUBLE}"
    windows.write_bytes(commented.replace("\n", "\r\n").encode())
    subprocess.run(["glslang", "--quiet", "-V", "-gVS", "-o", binary, plain], check=True)
    subprocess.run(["spirv-dis", "-o", assembly, binary], check=True)
    windows_assembly, versionless = sennit.new_path(), sennit.new_path()
    windows_assembly.write_bytes(f"\ufeff{assembly.read_text()}".replace("\n", "\r\n").encode())
    versionless.write_text("// Doubles each value." + DOUBLE[DOUBLE.index("\nlayout") :])
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    for path in [plain, windows, binary, assembly, windows_assembly, versionless]:
        [doubled] = sennit.run(path, {"values": values}, "--groups", "2,1,1")
        np.testing.assert_array_equal(doubled, 2 * values)


def test_a_float_as_a_coordinate_is_refused(sennit: Sennit) -> None:
    source, binary, assembly = map(sennit.new_path, [".comp", ".spv", ".spvasm"])
    source.write_text("""#version 450
        layout(binding = 0, rgba32f) uniform image2D picture;
        void main() { imageStore(picture, ivec2(0), vec4(-1)); }""")
    subprocess.run(["glslang", "--quiet", "-V", "-o", binary, source], check=True)
    text = subprocess.check_output(["spirv-dis", binary], text=True)
    assembly.write_text(re.sub(r"(OpImageWrite %\w+) %\w+ (%\w+)", r"\1 \2 \2", text))
    options = "--groups", "1,1,1", "--output", "0=f32:2x2x4"
    assert "coordinate is no integer" in sennit.error("run", assembly, *options)


def test_numpys_default_type_is_not_taken_for_raw_bytes(sennit: Sennit) -> None:
    path = sennit.new_path(".comp")
    path.write_text(DOUBLE)
    [doubled] = sennit.run(path, {"values": np.arange(6.0)}, "--groups", "2,1,1")
    np.testing.assert_array_equal(doubled, np.arange(0, 12, 2, dtype=np.float32), strict=True)


def test_includes(sennit: Sennit) -> None:
    (sennit.folder / "parts").mkdir()
    (sennit.folder / "parts" / "outer.h").write_text('#include "inner.h"\n')
    (sennit.folder / "parts" / "inner.h").write_text("const float factor = 3.0;\n")
    path = sennit.new_path(".comp")
    source = DOUBLE.replace("2.0", "factor").replace("void", '#include "parts/outer.h"\nvoid')
    path.write_text(source)
    [tripled] = sennit.run(path, {"values": np.ones(4, np.float32)}, "--groups", "1,1,1")
    assert tripled.tolist() == [3] * 4
    (sennit.folder / "parts" / "inner.h").write_text('#include "outer.h"\n')
    assert "more than 16 deep" in sennit.error("info", path)


@pytest.mark.parametrize(
    "name", ['"../common/factor.h"', '"{common}/factor.h"', '"link.h"', "<factor.h>"]
)
def test_includes_leave_their_folder_only_for_those_that_are_named(sennit, name):
    common, own = sennit.folder / "common", sennit.folder / "own"
    for folder in common, own:
        folder.mkdir()
    (common / "factor.h").write_text("const float factor = 3.0;\n")
    (own / "link.h").symlink_to(common / "factor.h")
    path = own / "triple.comp"
    directive = f"#include {name.format(common=common)}\nvoid"
    path.write_text(DOUBLE.replace("2.0", "factor").replace("void", directive))
    assert "own folder or in an include folder" in sennit.error("info", path)
    assert "'absent' is missing" in sennit.error("info", path, "--include", "absent")
    options = "--groups", "1,1,1", "--include", "common"
    assert sennit.run(path, {"values": np.ones(4, np.float32)}, *options)[0].tolist() == [3] * 4


def test_entry_points(sennit: Sennit) -> None:
    path = sennit.new_path(".spvasm")
    path.write_text(TWO_ENTRY_POINTS.replace('"second"', '"second" %buffer'))
    options = "--groups", "1,1,1", "--output", "1.3=i32:2"
    assert sennit.json("info", path)["entry_points"] == ["first", "second"]
    assert "first, second" in sennit.error("run", path, *options)
    assert "unknown entry point 'third'" in sennit.error("info", path, "--entry", "third")
    assert sennit.run(path, {}, "--entry", "second", *options)[0].tolist() == [1, 0]


RESOURCES = """
    #extension GL_ARM_tensors : require
    layout(local_size_x = 8) in;
    layout(constant_id = 7) const uint8_t shift = uint8_t(3);
    layout(push_constant) uniform Push { ivec2 origin; float unused; };
    layout(binding = 0) uniform sampler2D photo;
    layout(binding = 1, rgba8) uniform image2D picture;
    layout(binding = 2) readonly uniform tensorARM<float, 2> weights;
    void main() {
      imageStore(picture, origin >> int(shift), texture(photo, vec2(tensorSizeARM(weights, 0))));
    }"""


def test_info(sennit: Sennit) -> None:
    shown = sennit.call("info", write_shader(sennit, RESOURCES)).stdout
    for part in ["sampled image", "rgba8", "f32[? x ?]", "shift", "origin", "i32x2", "8x1x1"]:
        assert part in shown


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--groups": None}, "--groups"),
        ({"--push": None}, "values for the push constants origin "),
        ({"--push": "origin=1"}, "expected 2 numbers for i32x2, but got 1"),
        ({"--push": "origin=1,0.5"}, "0.5 does not fit i32"),
        ({"--push": "other=1"}, "'other' is unknown: the shader has origin, unused"),
        ({"--spec": "7=256"}, "specialization constant 7: 256 does not fit u8"),
        ({"--spec": "8=1"}, "specialization constant 8 is unknown"),
        ({"--output": "1=f32:4x4x4"}, "('picture'): expected u8[rows x columns x 4] for rgba8"),
        ({"--output": "1=u8:64"}, "expected rows x columns x channels"),
        ({"--output": "2=f32:4x4"}, "('weights') is read-only"),
        ({"--output": "9=f32:4"}, "'9' names no single binding"),
        ({"--sampler": "picture=linear,clamp"}, "is no sampled image"),
        ({"-i": np.zeros(4, np.float32)}, "('weights'): expected f32[? x ?], but got f32[4]"),
    ],
)
def test_bad_options(sennit: Sennit, change: dict[str, object], message: str) -> None:
    good = {"--groups": "1,1,1", "--push": "origin=1,2", "--output": "1=rgba8:4x4"}
    options = {**good, "-i": np.zeros((2, 2), np.float32), **change}
    words = [word for pair in options.items() if pair[1] is not None for word in pair]
    photo = np.zeros((2, 2, 4), np.uint8)
    assert message in sennit.error("run", write_shader(sennit, RESOURCES), "-i", photo, *words)


OUTPUT = "layout(binding = 0) buffer Output { float y[]; };\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("void main() {\n  y[0] = missing;\n}", "line 6: 'missing' : undeclared identifier"),
        ("void other() {}", "Missing entry point"),
        ("void main() { for (int i = 0; i != 1; i += 0) y[0] += 1.0; }", "a loop that never ends"),
    ],
)
def test_invalid(sennit: Sennit, source: str, message: str) -> None:
    path = write_shader(sennit, OUTPUT + source)
    assert message in sennit.error("run", path, "--groups", "1,1,1", "--output", "0=f32:4")


@pytest.mark.parametrize(
    ("declaration", "expression", "name"),
    [
        (
            "#extension GL_NV_shader_subgroup_partitioned : require",
            "subgroupPartitionNV(y[1]).x",
            "OpGroupNonUniformPartition",
        ),
        (
            "#extension GL_EXT_shader_atomic_float : require",
            "atomicAdd(y[1], 1.0)",
            "OpAtomicFAddEXT",
        ),
        ("layout(binding = 1) uniform sampler3D t;", "texture(t, vec3(0)).x", "3D images"),
        (
            "layout(binding = 1) uniform sampler2DArray t;",
            "texture(t, vec3(0)).x",
            "arrayed images",
        ),
        (
            "layout(binding = 1) uniform sampler2D t[2];",
            "texture(t[1], vec2(0)).x",
            "arrays of descriptors",
        ),
    ],
)
def test_unsupported(sennit: Sennit, declaration: str, expression: str, name: str) -> None:
    path = write_shader(sennit, f"{declaration}\n{OUTPUT}void main() {{ y[0] = {expression}; }}")
    assert name in " ".join(sennit.json("info", path)["unsupported_operators"])
    assert name in sennit.error("run", path, "--groups", "1,1,1", "--output", "0=f32:4", status=3)
