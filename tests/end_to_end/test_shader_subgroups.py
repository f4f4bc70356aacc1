"""Subgroup operations: against lavapipe at its subgroup size, and against NumPy at the others."""

import numpy as np
import pytest

from bench.dispatch import Binding, Dispatch, output, run_on_driver, sennit_arguments
from harness import Sennit
from shader_harness import dispatch_of, run_on_sennit

FAMILIES = (
    "vote",
    "ballot",
    "arithmetic",
    "shuffle",
    "shuffle_relative",
    "clustered",
    "quad",
    "rotate",
)
TYPES = "int8", "int16", "int64", "float16"
EXTENSIONS = "".join(
    f"#extension {name} : require\n"
    for name in [
        *(f"GL_KHR_shader_subgroup_{family}" for family in FAMILIES),
        *(f"GL_EXT_shader_subgroup_extended_types_{each}" for each in TYPES),
    ]
)
BUFFERS = """
    layout(binding = 0) readonly buffer X { int x[]; };
    layout(binding = 1) buffer Y { int y[]; };
"""

SCANS = ["subgroup", "subgroupInclusive", "subgroupExclusive"]
BALLOT = "subgroupBallot(v > 0)"
#: Each is defined whichever invocations are active.
ANYWHERE = [
    *("gl_SubgroupSize", "gl_NumSubgroups", "gl_SubgroupID", "gl_SubgroupInvocationID"),
    *(f"gl_Subgroup{name}Mask.x & 15" for name in ["Eq", "Ge", "Gt", "Le", "Lt"]),
    *("subgroupElect()", "subgroupAll(v > -8)", "subgroupAny(v > 7)"),
    *("subgroupAllEqual(v > -8)", "subgroupAllEqual(vec2(1, v > 7))", f"{BALLOT}.x"),
    *(f"subgroupBallot{name}BitCount({BALLOT})" for name in ["", "Inclusive", "Exclusive"]),
    *(f"subgroupBallotFind{end}(subgroupBallot(true))" for end in ["LSB", "MSB"]),
    *(f"subgroupInverseBallot({BALLOT})", f"subgroupBallotBitExtract({BALLOT}, v & 3)"),
    *("subgroupBroadcastFirst(v)", "subgroupBroadcastFirst(v < 0)"),
    *(
        f"{scan}{name}(v)"
        for scan in SCANS
        for name in ["Add", "Mul", "Min", "Max", "And", "Or", "Xor"]
    ),
    *(f"subgroupInclusive{name}(v > 0)" for name in ["And", "Or", "Xor"]),
    *(
        f"subgroupInclusive{name}({kind}(v))"
        for name in ["Min", "Max"]
        for kind in ["uint", "float"]
    ),
    *(f"subgroupAdd({kind}(v))" for kind in ["int8_t", "uint16_t", "float16_t", "float", "double"]),
    *("subgroupInclusiveAdd(int64_t(v) << 29) >> 30", "subgroupAdd(ivec3(1, v, 2)).y"),
    *("subgroupClusteredAdd(v, 2)", "subgroupClusteredMax(v, 4)"),
]
#: These need their source to be active.
CONVERGED = [
    *("subgroupBroadcast(v, 2)", "subgroupShuffle(v, v & 3)", "subgroupShuffleXor(v, 3)"),
    *("subgroupShuffleXor(double(v), 1)", "subgroupShuffleXor(float16_t(v), 2)"),
    "subgroupShuffleUp(v, 1) * int(gl_SubgroupInvocationID > 0)",
    "subgroupShuffleDown(v, 2) * int(gl_SubgroupInvocationID + 2 < gl_SubgroupSize)",
    *("subgroupRotate(v, 3)", "subgroupClusteredRotate(v, 1, 4)", "subgroupQuadBroadcast(v, 1)"),
    *(f"subgroupQuadSwap{way}(v)" for way in ["Horizontal", "Vertical", "Diagonal"]),
]


def tabulate(sennit: Sennit, expressions: list[str], guard: str, size: str, count: int) -> Dispatch:
    """Two workgroups of `count` invocations, each of which writes a row with every expression."""
    stores = "".join(
        f"y[i * {len(expressions)} + {k}] = int({each});\n" for k, each in enumerate(expressions)
    )
    source = f"""{EXTENSIONS} layout({size}) in; {BUFFERS}
        void main() {{
          uint i = gl_WorkGroupID.x * {count} + gl_LocalInvocationIndex;
          int v = x[i];
          if ({guard}) {{ {stores} }}
        }}"""
    values = np.random.default_rng(count).integers(-9, 10, 2 * count, np.int32)
    rows = output(np.int32, 2 * count, len(expressions))
    return dispatch_of(sennit, source, Binding(values), rows, groups=(2, 1, 1))


def run_everywhere(sennit: Sennit, dispatch: Dispatch, size: int) -> list[np.ndarray]:
    """On the CPU, which must agree with the evaluator, and on Vulkan."""
    options = ["--subgroup-size", size]
    sennit.call("check", *sennit_arguments(dispatch, sennit.folder), *options, "--tolerance", 0)
    return [
        run_on_sennit(sennit, dispatch, *options, "--device", each)[0] for each in ["cpu", "vulkan"]
    ]


@pytest.mark.parametrize(
    ("expressions", "guard", "size", "count"),
    [
        (ANYWHERE + CONVERGED, "true", "local_size_x = 32", 32),
        (ANYWHERE, "v % 3 != 0", "local_size_x = 21", 21),
    ],
    ids=["converged", "divergent"],
)
def test_every_operation(
    sennit: Sennit, expressions: list[str], guard: str, size: str, count: int
) -> None:
    dispatch = tabulate(sennit, expressions, guard, size, count)
    driver = run_on_driver(dispatch, sennit.folder)
    for actual in run_everywhere(sennit, dispatch, driver.report["subgroup_size"]):
        for column, expression in enumerate(expressions):
            np.testing.assert_array_equal(
                actual[:, column], driver.outputs[0][:, column], expression
            )


@pytest.mark.parametrize("size", [4, 16, 32])
def test_subgroups_of_any_size_run_across_the_rows_of_a_workgroup(
    sennit: Sennit, size: int
) -> None:
    expressions = ["gl_SubgroupID", "subgroupInclusiveAdd(v)", "subgroupBallot(true).x"]
    dispatch = tabulate(sennit, expressions, "v != 0", "local_size_x = 12, local_size_y = 8", 96)
    values = dispatch.bindings[0].data.reshape(-1, size)
    ballots = ((values != 0) << np.arange(size)).sum(1, keepdims=True).astype(np.int32)
    ids = np.arange(len(values))[:, None] % (96 // size)
    expected = (
        np.stack(np.broadcast_arrays(ids, values.cumsum(1), ballots), -1) * (values != 0)[..., None]
    )
    results = (
        run_everywhere(sennit, dispatch, size)
        if size == 4
        else run_on_sennit(sennit, dispatch, "--subgroup-size", size)
    )
    for actual in results:
        np.testing.assert_array_equal(actual, expected.reshape(-1, 3))


def test_a_workgroup_sums_through_subgroups_and_both_barriers(sennit: Sennit) -> None:
    source = f"""{EXTENSIONS} layout(local_size_x = 64) in; {BUFFERS}
        shared int own[64], sums[16];
        void main() {{
          uint i = gl_LocalInvocationIndex;
          own[i] = x[i];
          subgroupBarrier();
          int sum = subgroupAdd(own[i ^ 1] * int(i));
          if (subgroupElect()) sums[gl_SubgroupID] = sum;
          barrier();
          if (gl_SubgroupID != 0) return;
          sum = 0;
          for (uint k = i; k < gl_NumSubgroups; k += gl_SubgroupSize) sum += sums[k];
          y[0] = subgroupAdd(sum);
        }}"""
    values = np.random.default_rng(0).integers(-99, 99, 64, np.int32)
    dispatch = dispatch_of(sennit, source, Binding(values), output(np.int32, 1))
    for actual in run_everywhere(sennit, dispatch, 4):
        assert actual[0] == values[np.arange(64) ^ 1] @ np.arange(64)


def test_a_size_that_cannot_be_had_is_refused(sennit: Sennit) -> None:
    dispatch = tabulate(sennit, ["subgroupAdd(v)"], "true", "local_size_x = 32", 32)
    command = ["run", *sennit_arguments(dispatch, sennit.folder), "--subgroup-size"]
    assert "expected 4, 8, 16 or 32" in sennit.error(*command, 12)
    assert "minSubgroupSize" in sennit.error(*command, 32, "--device", "vulkan", status=4)
