"""Every operator and built-in function of GLSL gives what lavapipe gives."""

import numpy as np
import pytest

from bench.dispatch import Binding, output, run_on_driver
from harness import Array, Sennit
from shader_harness import dispatch_of, run_on_sennit

COUNT = 72


def check_expressions(
    sennit: Sennit, vector: str, operands: Array, expressions: str, tolerance: float = 0
) -> None:
    """Each line is an expression of the vectors a, b and c, and is converted to their type, V."""
    lines = [line.strip() for line in expressions.strip().splitlines()]
    stores = "\n".join(f"results[{k * COUNT} + i] = V({line});" for k, line in enumerate(lines))
    source = f"""
        #extension GL_EXT_integer_dot_product : require
        #define V {vector}
        layout(local_size_x = 24) in;
        layout(binding = 0) readonly buffer Operands {{ V operands[][3]; }};
        layout(binding = 1) writeonly buffer Results {{ V results[]; }};
        void main() {{
          uint i = gl_GlobalInvocationID.x;
          V a = operands[i][0], b = operands[i][1], c = operands[i][2], t, u;
          ivec4 n;
          {stores}
        }}"""
    results = output(operands.dtype.type, len(lines), COUNT, 4)
    dispatch = dispatch_of(sennit, source, Binding(operands), results, groups=(3, 1, 1))
    [expected] = run_on_driver(dispatch, sennit.folder).outputs
    [actual] = run_on_sennit(sennit, dispatch)
    for line, got, wanted in zip(lines, actual, expected, strict=True):
        if tolerance == 0:
            np.testing.assert_array_equal(got, wanted, err_msg=line)
        else:
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=line)


def integers(element: type[np.integer]) -> Array:
    """Large ones, small ones and the ends of the range."""
    random = np.random.default_rng(0)
    limits = np.iinfo(element)
    values = random.integers(limits.min, limits.max, (COUNT, 3, 4), element, endpoint=True)
    values[: COUNT // 3] = random.integers(-9, 10, (COUNT // 3, 3, 4)).astype(element)
    values[-1, 0] = [limits.min, limits.max, 0, 1]
    return values


def floats(element: type[np.floating]) -> Array:
    values = np.random.default_rng(0).uniform(-3, 3, (COUNT, 3, 4)).astype(element)
    values[0, 0] = [0.5, 1.5, -2.5, 2]
    values[0, 1] = [0.5, 1, -2.5, 3]
    return values


INTEGER_EXPRESSIONS = """
    a + b - c * a
    -a ^ ~b | c & a
    a / (b & V(63) | V(1))
    a / (b | V(2)) + a / V(4) + (a & V(127)) / V(8) + (a & V(127)) / V(7)
    (a & V(127)) % (b & V(15) | V(1)) + (a & V(127)) % V(8) + a % V(16) + a % V(7)
    a << (b & V(7)) ^ a << V(3)
    a >> (b & V(7)) ^ (a & V(127)) >> V(2)
    min(a, b) - max(b, c) + clamp(a, V(3), V(90))
    V(lessThan(a, b)) + V(2) * V(lessThanEqual(a, c)) + V(4) * V(equal(a, b))
    V(greaterThan(a, b)) + V(2) * V(greaterThanEqual(a, c)) + V(4) * V(notEqual(a, b))
    mix(a, b, lessThan(a, c))
    any(lessThan(a, b)) != all(not(lessThan(a, c)))
    V(i8vec4(a)) + V(u8vec4(b)) + V(i16vec4(c)) + V(u16vec4(a)) + V(ivec4(b)) + V(uvec4(c))
    i64vec4(a) >> 20
    vec4(a) / 8.0
    a.wzyx + a[int(b.x) & 3]
    (t = a, t[int(b.x) & 3] = c.x, t)
"""


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("kind", ["i", "u"])
def test_integers(sennit: Sennit, kind: str, bits: int) -> None:
    signed = "abs(a) + sign(b)" if kind == "i" else ""
    operands = integers(np.dtype(f"{kind}{bits // 8}").type)
    check_expressions(sennit, f"{kind}{bits}vec4", operands, INTEGER_EXPRESSIONS + signed)


@pytest.mark.parametrize(("vector", "element"), [("ivec4", np.int32), ("uvec4", np.uint32)])
def test_bits(sennit: Sennit, vector: str, element: type[np.integer]) -> None:
    expressions = """
        bitCount(a)
        bitfieldReverse(a)
        findLSB(a)
        findMSB(a)
        bitfieldExtract(a, int(b.x & 15), int(c.x & 15))
        bitfieldExtract(a, 0, 32)
        bitfieldInsert(a, b, int(b.x & 15), int(c.x & 15))
        unpack8(a.x)
        V(pack32(u8vec4(a)), pack32(i16vec2(b)), unpack32(pack64(uvec2(c)) + 77ul))
        floatBitsToInt(vec4(a))
        round(unpackUnorm4x8(a.x) * 1020.0)
        V(unpackDouble2x32(packDouble2x32(uvec2(a.x, 0x40000000)) * 2.0), 0, 0)
        dotEXT(i8vec4(a), i8vec4(b)) + dotPacked4x8EXT(a.x, b.x)
        dotPacked4x8EXT(int(a.y), uint(b.y))
    """
    if vector == "uvec4":
        expressions += """uaddCarry(a, b, t) + 1000 * t
            usubBorrow(a, b, t) + 1000 * t
            (umulExtended(a, b, t, u), t ^ u)"""
    else:
        expressions += "(imulExtended(a, b, t, u), t ^ u)"
    check_expressions(sennit, vector, integers(element), expressions)


@pytest.mark.parametrize(
    ("vector", "element", "tolerance"),
    [("f16vec4", np.float16, 2e-2), ("vec4", np.float32, 1e-5), ("dvec4", np.float64, 1e-12)],
)
def test_floats(sennit: Sennit, vector: str, element: type[np.floating], tolerance: float) -> None:
    expressions = """
        a * b + c - a / (abs(b) + V(1)) - b * c / V(4)
        -a * b.x
        floor(a) + V(8) * ceil(b)
        trunc(a) + V(8) * V(roundEven(vec4(a))) + round(c) - V(8) * roundEven(-c)
        fract(a) + sign(b)
        mod(a, V(0.75))
        modf(a, t) + V(4) * t
        frexp(a, n) + V(n)
        ldexp(a, ivec4(b))
        min(a, b) + max(V(0), c) + clamp(a, V(-1), V(2))
        mix(a, b, fract(c))
        step(a, b) + smoothstep(V(-1), V(2), a)
        fma(a, b, c)
        sqrt(abs(a)) + inversesqrt(abs(b) + V(1))
        V(dot(a, b), length(a), distance(a, b), length(a.x))
        V(cross(a.xyz, b.xyz), 0)
        normalize(a)
        faceforward(a, b, c)
        reflect(a, normalize(b))
        refract(normalize(a), normalize(b), V(0.7).x)
        V(lessThan(a, b)) + V(2) * V(greaterThanEqual(a, b)) + V(4) * V(notEqual(a, b))
        V(greaterThan(a, b)) + V(2) * V(lessThanEqual(a, b)) + V(4) * V(equal(a, b))
        V(isnan(sqrt(a))) + V(2) * V(isinf(a / floor(b)))
        V(ivec4(a * V(9))) + V(uvec4(abs(b)))
    """
    check_expressions(sennit, vector, floats(element), expressions, tolerance)


@pytest.mark.parametrize(
    ("vector", "element", "tolerance"), [("f16vec4", np.float16, 2e-2), ("vec4", np.float32, 5e-4)]
)
def test_transcendentals(
    sennit: Sennit, vector: str, element: type[np.floating], tolerance: float
) -> None:
    """The tolerance is lavapipe's, whose arc sine is that coarse. Ours are in math_test.cpp."""
    within_one = [f"{name}(a / V(3.1))" for name in ["tan", "asin", "acos", "atanh"]]
    anywhere = "sin cos atan sinh cosh tanh asinh exp exp2 radians degrees"
    above_one = [f"{name}(abs(a) + V(1))" for name in ["log", "log2", "acosh"]]
    powers = [f"pow(abs(a), {exponent})" for exponent in ["b", "V(0.5)", "V(2)", "V(3)", "V(0)"]]
    lines = [*within_one, *(f"{name}(a)" for name in anywhere.split()), *above_one, *powers]
    check_expressions(sennit, vector, floats(element), "\n".join([*lines, "atan(a, b)"]), tolerance)


def test_matrices_and_packing(sennit: Sennit) -> None:
    expressions = """
        mat3x4(a, b, c) * a.xyz
        V(a * mat3x4(a, b, c), 0)
        (mat3x4(a, b, c) * mat2x3(a.xyz, c.xyz))[1]
        V(transpose(mat3x4(a, b, c))[int(abs(a.x))], 0)
        outerProduct(a, b.xy)[1] + (mat2x4(a, b) * c.x)[1] + matrixCompMult(mat2(a), mat2(b))[1].x
        determinant(mat2(a)), determinant(mat3(a, b, c.x)), determinant(mat4(a, b, c, a * b)), 0
        inverse(mat2(a) + mat2(9))
        V(inverse(mat3(a, b, c.x) + mat3(12)) * c.xyz, 0)
        inverse(mat4(a, b, c, a.wzyx) + mat4(15)) * c
        unpackUnorm4x8(packUnorm4x8(a / 2.1))
        unpackSnorm4x8(packSnorm4x8(a / 2.1))
        V(unpackUnorm2x16(packUnorm2x16(a.xy / 2.1)), unpackSnorm2x16(packSnorm2x16(b.xy / 2.1)))
        V(unpackHalf2x16(packHalf2x16(floor(a.xy * 64) / 64)), unpackFloat2x16(0x3c00c000u))
    """
    check_expressions(sennit, "vec4", floats(np.float32), expressions, 1e-4)
