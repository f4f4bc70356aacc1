"""GLSL and SPIR-V that would take for ever, overflow a stack, or get past the validator."""

import resource
import subprocess

import pytest

from harness import BINARY, ROOT
from shader_harness import write_shader

BUFFER = "layout(binding = 0) buffer Values { float values[]; };\n"
RUN = "--groups", "1", "--output", "0=f32:4"


def assert_overwhelms_the_compiler(sennit, source, limit, most):
    """The compiler's process inherits a lower limit, which keeps the test short."""
    result = subprocess.run(
        [BINARY, "info", write_shader(sennit, source)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit, (most, most)),
        check=False,
    )
    assert result.returncode == 3
    assert "the GLSL compiler crashed on this, or passed its limit" in result.stderr


def test_macros_that_double_one_another(sennit):
    macros = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))
    source = f"#define M0\n{macros}void main() {{ M60 }}"
    assert_overwhelms_the_compiler(sennit, source, resource.RLIMIT_CPU, 2)


def test_glsl_that_overflows_the_compilers_stack(sennit):
    source = f"{BUFFER}void main() {{ float x; values[0] = x{'+x' * 50_000}; }}"
    assert_overwhelms_the_compiler(sennit, source, resource.RLIMIT_STACK, 1 << 20)


def test_a_shader_quotes_no_file_outside_its_folder(sennit):
    (sennit.folder / "shaders").mkdir()
    shader = sennit.folder / "shaders" / "main.comp"
    for name in ["secret", "common.glsl", "shaders/any_name"]:
        (sennit.folder / name).write_text("password\n")
        shader.write_text(f'#version 460\n#include "../{name}"\nint x = 1;\nvoid main() {{}}')
        is_refused = "no such file in the shader's own folder" in sennit.error("info", shader)
        assert is_refused == (name != "shaders/any_name")


def test_many_computed_indices_into_a_large_array(sennit):
    accesses = "".join(f"sum += table[int(values[{n % 4}]) + {n}];" for n in range(40))
    body = f"""float table[32768], sum = 0;
        for (int i = 0; i < 64; ++i) table[i + int(values[0])] = i;
        {accesses} values[0] = sum;"""
    shader = write_shader(sennit, f"{BUFFER}void main() {{ {body} }}")
    assert sennit.run(shader, {}, *RUN)[0][0] == sum(range(40))


MODULE = """
OpCapability Shader
OpCapability ImageQuery
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %buffer {interface}
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
{decorations}
%void = OpTypeVoid
%Main = OpTypeFunction %void
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%i0 = OpConstant %int 0
%i1 = OpConstant %int 1
%i2 = OpConstant %int 2
%one = OpConstant %float 1
%Block = OpTypeStruct %float
%to_block = OpTypePointer StorageBuffer %Block
%to_float = OpTypePointer StorageBuffer %float
%buffer = OpVariable %to_block StorageBuffer
{declarations}
%main = OpFunction %void None %Main
%entry = OpLabel
%first = OpAccessChain %to_float %buffer %i0
{code}
OpStore %first %result
OpReturn
OpFunctionEnd
"""


def module(sennit, declarations="", code="%result = OpCopyObject %float %one", binding=None):
    """With `binding`, there is a second variable, `%other`."""
    path = sennit.new_path(".spvasm")
    decorations = f"OpDecorate %other DescriptorSet 0\nOpDecorate %other Binding {binding}"
    path.write_text(
        MODULE.format(
            interface="%other" if "%other" in declarations else "",
            decorations=decorations if binding else "",
            declarations=declarations,
            code=code,
        )
    )
    return path


def chain(first, pattern, count):
    return "\n".join([first, *(pattern.format(n=n + 1, last=n) for n in range(count))])


IMAGE = "%Image = OpTypeImage %float 2D 0 0 0 2 R32f\n%Pair = OpTypeVector %int 2\n"
SHORT_LIST = """%length = OpSpecConstant %int 2
%List = OpTypeArray %float %length
%whole = OpSpecConstantComposite %List %one
"""
REFUSED = {
    "too many members in a SPIR-V type": (
        3,
        chain("%S0 = OpTypeStruct", "%S{n} = OpTypeStruct %S{last} %S{last}", 60),
    ),
    "too many nested types": (
        3,
        chain("%A0 = OpTypeStruct", "%A{n} = OpTypeArray %A{last} %i1", 1000),
    ),
    "too many numbers in evaluating": (
        3,
        """%huge = OpConstant %int 2000000000\n%Empty = OpTypeStruct
        %Many = OpTypeArray %Empty %huge\n%null = OpConstantNull %Many""",
        "%copy = OpCopyObject %Many %null\n%result = OpCopyObject %float %one",
    ),
    "the operands of the constant": (
        2,
        SHORT_LIST + "%changed = OpSpecConstantOp %List CompositeInsert %one %whole 0",
    ),
    "do not give its type, f32[2]": (
        2,
        SHORT_LIST,
        "%result = OpCompositeExtract %float %whole 1",
    ),
    "straight from its descriptor": (
        3,
        IMAGE,
        """%none = OpUndef %Image\n%size = OpImageQuerySize %Pair %none
        %result = OpCopyObject %float %one""",
    ),
    "no block, image, sampler or tensor": (
        3,
        "%Loose = OpTypePointer UniformConstant %float\n%other = OpVariable %Loose UniformConstant",
        "%result = OpLoad %float %other",
        1,
    ),
    "shared memory that starts as other than zeros": (
        3,
        "%Shared = OpTypePointer Workgroup %float\n%other = OpVariable %Shared Workgroup %one",
        "%result = OpLoad %float %other",
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused(sennit, cause):
    status, *parts = REFUSED[cause]
    assert cause in sennit.error("run", module(sennit, *parts), *RUN, status=status)


def test_a_binding_on_a_private_variable_makes_no_descriptor(sennit):
    declarations = """%Two = OpTypeVector %float 2\n%ones = OpConstantComposite %Two %one %one
        %Struct = OpTypeStruct %Two\n%start = OpConstantComposite %Struct %ones
        %Own = OpTypePointer Private %Struct\n%Part = OpTypePointer Private %float
        %other = OpVariable %Own Private %start"""
    code = "%last = OpAccessChain %Part %other %i0 %i1\n%result = OpLoad %float %last"
    assert sennit.run(module(sennit, declarations, code, binding=1), {}, *RUN)[0][0] == 1


def test_an_offset_moves_an_image_write(sennit):
    declarations = f"""{IMAGE}%Handle = OpTypePointer UniformConstant %Image
        %other = OpVariable %Handle UniformConstant
        %origin = OpConstantNull %Pair\n%right = OpConstantComposite %Pair %i1 %i0"""
    code = """%image = OpLoad %Image %other\nOpImageWrite %image %origin %one ConstOffset %right
        %result = OpCopyObject %float %one"""
    path = module(sennit, declarations, code, binding=1)
    assert sennit.run(path, {}, *RUN, "--output", "1=f32:2x2")[1].tolist() == [[0, 1], [0, 0]]


def test_a_large_module_is_validated_too(sennit):
    copies = chain("%c0 = OpCopyObject %float %one", "%c{n} = OpCopyObject %float %c{last}", 9000)
    path = module(sennit, code=f"{copies}\n%result = OpFAdd %float %one %c9000")
    assert sennit.run(path, {}, *RUN)[0][0] == 2
    path.write_text(path.read_text().replace("OpFAdd", "OpIAdd"))
    assert "an invalid or truncated SPIR-V module" in sennit.error("info", path)


def test_tensor_constants_that_share_their_parts(sennit):
    """2^24 elements, from 24 constants. Reading each part anew would take minutes."""
    source = (ROOT / "tests/import/two_graphs.spvasm").read_text()
    lines = ["%t0 = OpConstant %Float 2"]
    for rank in range(1, 25):
        lines += [
            f"%n{rank} = OpConstant %Int {rank}",
            f"%R{rank} = OpTypeArray %Int %n{rank}",
            f"%e{rank} = OpConstantComposite %R{rank}{' %i2' * rank}",
            f"%T{rank} = OpTypeTensorARM %Float %n{rank} %e{rank}",
            f"%t{rank} = OpConstantComposite %T{rank} %t{rank - 1} %t{rank - 1}",
        ]
    path = sennit.new_path(".spvasm")
    source = source.replace("%bias =", "\n".join([*lines, "%bias ="]))
    path.write_text(source.replace("%x %weights", "%x %t24"))
    message = sennit.error("explain", path, "--entry", "convolve")
    assert "but level 8K allows 6 axes" in message
