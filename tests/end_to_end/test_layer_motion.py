"""The motion engine and optical flow, beside Arm's layer."""

import random
import subprocess

import numpy as np
import pytest

from bench.vulkan.optical_flow import Scene, read_flow, write_scenario
from layer_harness import WAYS, Scenario, run_scenario

ATTRIBUTES = ["kernel", "window", "strides", "steps", "offsets", "padding"]
#: The types of each instruction's results.
RESULTS = {"MIN_SAD": ["Bytes"], "MIN_SAD_COST": ["Bytes", "Sums"], "RAW_SAD": ["Sums"]}


def write_module(sennit, instruction, pairs, pattern):
    """From bindings 0 and 1 to those that follow. It declares no sizes."""
    types = ["Bytes", "Bytes", *RESULTS[instruction]]
    variables = " ".join(f"%v{i}" for i in range(len(types)))
    operands = " ".join(f"%{name}" for name in ATTRIBUTES)
    operands += "" if instruction == "RAW_SAD" else f" %c{pattern}"
    is_pair = instruction == "MIN_SAD_COST"
    lines = [
        *(f"OpCapability {each}" for each in ["GraphARM", "TensorsARM", "Shader", "Int8", "Int16"]),
        "OpCapability VulkanMemoryModel",
        *(f'OpExtension "SPV_ARM_{each}"' for each in ["graph", "tensors"]),
        '%set = OpExtInstImport "Arm.MotionEngine.100"',
        "OpMemoryModel Logical Vulkan",
        *(
            f"OpDecorate %v{i} {each}"
            for i in range(len(types))
            for each in ["DescriptorSet 0", f"Binding {i}"]
        ),
        *(f"%i{bits} = OpTypeInt {bits} 0" for bits in [8, 16, 32]),
        *(f"%c{i} = OpConstant %i32 {i}" for i in range(20)),
        "%Shape = OpTypeArray %i32 %c1",
        "%two = OpConstantComposite %Shape %c2",
        "%Pair = OpTypeTensorARM %i32 %c1 %two",
        *(f"%{name} = OpConstantComposite %Pair %c{y} %c{x}" for name, (y, x) in pairs.items()),
        "%Bytes = OpTypeTensorARM %i8 %c4",
        "%Sums = OpTypeTensorARM %i16 %c4",
        "%Both = OpTypeStruct %Bytes %Sums",
        *(f"%To{each} = OpTypePointer UniformConstant %{each}" for each in ["Bytes", "Sums"]),
        *(f"%v{i} = OpVariable %To{each} UniformConstant" for i, each in enumerate(types)),
        "%Graph = OpTypeGraphARM 2 " + " ".join(f"%{each}" for each in types),
        f'OpGraphEntryPointARM %graph "main" {variables}',
        "%graph = OpGraphARM %Graph",
        *(f"%x{i} = OpGraphInputARM %Bytes %c{i}" for i in range(2)),
        f"%y = OpExtInst %{'Both' if is_pair else types[2]} %set {instruction} {operands} %x0 %x1",
        *(f"%y{i} = OpCompositeExtract %{types[2 + i]} %y {i}" for i in range(2 * is_pair)),
        *(f"OpGraphSetOutputARM %y{i if is_pair else ''} %c{i}" for i in range(1 + is_pair)),
        "OpGraphEndARM",
    ]
    source, module = sennit.new_path(".spvasm"), sennit.new_path(".spv")
    source.write_text("\n".join(lines))
    subprocess.run(["spirv-as", source, "-o", module], check=True)
    return module


def add_block_matching(scenario, seed):
    choose = random.Random(seed)
    instruction = list(RESULTS)[seed % 3]
    ranges = [(1, 6), (1, 5), (1, 3), (1, 2), (0, 3), (0, 4)]
    pairs = {
        name: (choose.randint(*each), choose.randint(*each))
        for name, each in zip(ATTRIBUTES, ranges, strict=True)
    }
    shape = (
        choose.randint(1, 2),
        choose.randint(1, 2),
        choose.randint(3, 12),
        choose.randint(3, 40),
    )
    # With few levels, the order of the search decides many ties.
    levels = np.random.default_rng(seed).integers(0, choose.choice([2, 256]), (2, *shape))
    batch, channels = shape[:2]
    rows, columns = np.array(shape[2:]) // pairs["strides"]
    sums = channels * int(np.prod(pairs["window"])) if instruction == "RAW_SAD" else channels
    shapes = {
        "Bytes": ((batch, channels, rows, 2 * columns), "i1"),
        "Sums": ((batch, sums, rows, columns), "i2"),
    }
    tensors = [scenario.input((each * 255).astype(np.int8)) for each in levels]
    tensors += [
        scenario.output(list(map(int, shapes[each][0])), shapes[each][1])
        for each in RESULTS[instruction]
    ]
    module = write_module(scenario.sennit, instruction, pairs, seed // 3 % 2)
    graph = scenario.add("shader", src=str(module), type="SPIR-V")
    scenario.dispatch("dispatch_spirv_graph", tensors, range(len(tensors)), graph_ref=graph)


@pytest.mark.unsanitized
def test_the_motion_engine_is_bit_exact_with_arms(sennit):
    scenario = Scenario(sennit)
    for seed in range(12):
        add_block_matching(scenario, seed)
    expected = scenario.run("arm")
    assert np.unique(np.concatenate([each.ravel() for each in expected])).size > 100
    for way in WAYS:
        for actual, wanted in zip(scenario.run(way), expected, strict=True):
            np.testing.assert_array_equal(actual.view(wanted.dtype), wanted)


def test_block_matching_names_what_is_wrong(sennit):
    pairs = dict.fromkeys(ATTRIBUTES, (3, 3))
    picture = np.zeros((1, 1, 8, 8), np.int8)

    def error(pattern, first, second):
        return sennit.error(
            "run", write_module(sennit, "MIN_SAD", pairs, pattern), "-i", first, "-i", second
        )

    assert "expected 0 (raster) or 1 (spiral)" in error(2, picture, picture)
    assert "the batch and the channels" in error(0, picture, picture.repeat(2, 1))
    assert "less than one stride" in error(0, picture[:, :, :2], picture)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("scene", "grid", "ways"),
    [
        (Scene((99, 141), (4.4, -2.7)), 4, WAYS),
        (Scene((128, 128), (-2, 1), square_shift=(5, 4)), 1, ["cpu"]),
    ],
    ids=["pan", "square"],
)
def test_optical_flow_is_as_near_the_truth_as_arms(sennit, scene, grid, ways):
    file = write_scenario(sennit.folder, scene, grid)

    def error(layer):
        run_scenario(sennit, file, layer)
        return scene.error(read_flow(sennit.folder, scene, grid), grid)

    arms = error("arm")
    assert arms < 2
    for way in ways:
        assert error(way) <= arms
