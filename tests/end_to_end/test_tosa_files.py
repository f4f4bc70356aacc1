"""`.tosa` files, and the `.vgf` files that Arm's converter makes of them, against the reference."""

import functools
import json
import os
import random
import subprocess
from pathlib import Path

import flatbuffers
import numpy as np
import pytest

from bench.tosa import arm
from bench.tosa.graph import serializer
from harness import BINARY, assert_agrees
from tosa_networks import NETWORKS, Network, quantized_layers

DAMAGED_FILES = int(os.environ.get("SENNIT_TEST_CASES", "120"))


@functools.cache
def build(make, **options):
    """The file, its inputs, and the reference model's outputs."""
    network = Network(**options)
    content = network.serialize(make(network))
    inputs = list(network.inputs.values())
    return content, inputs, arm.run_reference(content, inputs)


def save(sennit, content, suffix=".tosa"):
    path = sennit.new_path(suffix)
    path.write_bytes(content)
    return path


def run(sennit, path, inputs):
    return sennit.run(path, {}, *(word for array in inputs for word in ("-i", array)))


def assert_gives(sennit, path, inputs, expected):
    outputs = run(sennit, path, inputs)
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_agrees(actual, wanted, 1e-5)
    return outputs


def edited(sennit, make, edit):
    """The network's file after `edit` has changed its JSON form, which is Arm's schema's."""
    flatc = arm.prefix() / "bin" / "flatc"
    schema = next(arm.prefix().glob("lib/*/site-packages/tosa_tools/bin/tosa.fbs"))
    path = save(sennit, build(make)[0])
    text = path.with_suffix(".json")
    subprocess.run(
        [flatc, "--json", "--strict-json", schema, "--", path], cwd=path.parent, check=True
    )
    graph = json.loads(text.read_text())
    edit(graph, graph["regions"][0]["blocks"][0])
    text.write_text(json.dumps(graph))
    subprocess.run([flatc, "--binary", schema, text], cwd=path.parent, check=True)
    return path


def two_steps(net):
    x = net.given((2, 3), "f4")
    return [net.clamp(net.apply("ADD", [x, net.weights((2, 3), "f4")]), -1, 1)]


@pytest.mark.parametrize("make", NETWORKS)
def test_both_containers_agree_with_the_reference_model(sennit, make):
    content, inputs, expected = build(make)
    path = save(sennit, content)
    outputs = assert_gives(sennit, path, inputs, expected)
    for converted, direct in zip(
        run(sennit, arm.convert_to_vgf(path), inputs), outputs, strict=True
    ):
        np.testing.assert_array_equal(converted, direct, strict=True)


def test_the_converted_networks_use_the_whole_instruction_set(sennit):
    used = set()
    for make in NETWORKS:
        used.update(
            sennit.json("info", arm.convert_to_vgf(save(sennit, build(make)[0])))["operators"]
        )
    assert len(used) == 66


def test_a_file_stamped_one_point_zero(sennit):
    content, inputs, expected = build(two_steps, targetMinor=0, targetDraft=False)
    assert_gives(sennit, save(sennit, content), inputs, expected)


def test_weights_outside_the_flatbuffer(sennit):
    content, inputs, expected = build(quantized_layers, fb_size_cap=12000)
    assert content != build(quantized_layers)[0]
    assert_gives(sennit, save(sennit, content), inputs, expected)
    assert "outside the file" in sennit.error("info", save(sennit, content[:-100]))


def test_operators_in_any_order(sennit):
    path = edited(sennit, quantized_layers, lambda _, block: block["operators"].reverse())
    assert_gives(sennit, path, *build(quantized_layers)[1:])


def test_open_sizes_follow_the_input(sennit):
    def open_first_axis(_, block):
        for tensor in block["tensors"]:
            if not tensor.get("data"):
                tensor["shape"][0] = -1

    def absolute(net):
        return [net.apply("ABS", [net.given((2, 3), "f4")])]

    path = edited(sennit, absolute, open_first_axis)
    for file in (path, arm.convert_to_vgf(path)):
        assert_gives(sennit, file, [np.full((5, 3), -2, "f4")], [np.full((5, 3), 2, "f4")])


def test_a_converted_file_has_unsigned_ends_where_rescale_says_so(sennit):
    def halve(net):
        scaling = [net.constant([1 << 30], "INT32"), net.constant([31], "INT8")]
        single = serializer.RoundingMode.SINGLE_ROUND
        x = net.given((256,), "i1")
        signed = net.apply(
            "RESCALE", [x, *scaling, *net.zeros("INT8")], True, single, False, True, False
        )
        return [
            net.apply(
                "RESCALE",
                [signed, *scaling, net.constant([0], "INT8"), net.constant([-100], "INT8")],
                True,
                single,
                False,
                False,
                True,
            )
        ]

    content, (given,), (expected,) = build(halve)
    path = arm.convert_to_vgf(save(sennit, content))
    assert_gives(sennit, path, [given.view("u1")], [expected.view("u1")])
    assert len(sennit.json("explain", path)["steps"]) == 1


def test_a_short_shift_scales_values_beyond_its_bound(sennit):
    """TOSA leaves this unpredictable, but one of Khronos's samples counts on it."""
    net, sums = Network(), np.arange(-300, 300, dtype="i2")
    scaling = [net.constant([4], "INT32"), net.constant([2], "INT8")]
    operands = [net.exactly(sums), *scaling, net.constant([0], "INT16"), net.constant([0], "INT8")]
    modes = True, serializer.RoundingMode.SINGLE_ROUND, False, False, False
    path = save(sennit, net.serialize([net.apply("RESCALE", operands, *modes, element="INT8")]))
    assert_gives(sennit, path, [sums], [sums.clip(-128, 127).astype("i1")])


def operator(block, name):
    return next(op for op in block["operators"] if op["op"] == name)


def weights(block):
    return next(tensor for tensor in block["tensors"] if tensor.get("data"))


def make_cycle(_, block):
    operator(block, "ADD")["inputs"][0] = block["outputs"][0]


FAULTS = [
    (lambda graph, _: graph["version"].update(_major=2, _minor=0), 3, "for TOSA 2.0"),
    (lambda graph, _: graph["version"].update(_major=0, _minor=80), 3, "for TOSA 0.80"),
    (lambda graph, _: graph.update(compatibility={"features": 1 << 9}), 3, "feature 9"),
    (lambda graph, _: graph.update(regions=[]), 2, "has no graph"),
    (lambda _, block: weights(block).update(type="FP4E2M1"), 3, "fp4e2m1 is not part of TOSA 1.0"),
    (lambda _, block: weights(block).update(variable=True), 3, "EXT-VARIABLE"),
    (lambda _, block: weights(block).update(data=[1, 2]), 2, "f32[2x3] needs 24 bytes"),
    (lambda _, block: weights(block).update(shape=[3, 2]), 2, "(ADD)"),
    (lambda _, block: block["tensors"].append(weights(block)), 2, "is declared twice"),
    (lambda _, block: block["operators"].append(operator(block, "ADD")), 2, "is defined twice"),
    (lambda _, block: block["operators"].remove(operator(block, "CONST")), 2, "nothing defines"),
    (lambda _, block: block["outputs"].append("ghost"), 2, "'ghost' is not declared"),
    (lambda _, block: operator(block, "ADD").update(op="WHILE_LOOP"), 3, "WHILE_LOOP"),
    (lambda _, block: operator(block, "ADD").update(op="ARGMIN"), 3, "ARGMIN"),
    (lambda _, block: operator(block, "ADD").update(op="CONCAT"), 2, "attributes are missing"),
    (make_cycle, 2, "depends on a cycle"),
]


@pytest.mark.parametrize(("edit", "status", "cause"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_faulty_file_is_refused_with_its_cause(sennit, edit, status, cause):
    assert cause in sennit.error("explain", edited(sennit, two_steps, edit), status=status)


def small_layers(net):
    x = net.given((1, 4, 4, 2), "i1")
    operands = [x, net.weights((3, 3, 3, 2), "i1"), net.weights((3,), "i4"), *net.zeros("INT8")]
    window = [1] * 4, [1, 1], [1, 1], False, serializer.DType.INT32
    sums = net.apply("CONV2D", operands, *window, shape=(1, 4, 4, 3), element="INT32")
    return [net.reshape(net.clamp(net.rescale(sums, 0.01, "INT8", (0, 1)), -9, 9), (16, 3))]


def damage(content, seed):
    choose = random.Random(seed)
    if seed % 4 == 0:
        return content[: choose.randrange(1, len(content))]
    changed = bytearray(content)
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(content))
        changed[at] = choose.choice([0, 1, 0x7F, 0xFF, changed[at] ^ 1 << choose.randrange(8)])
    return bytes(changed)


@pytest.mark.parametrize("convert", [Path, arm.convert_to_vgf], ids=["tosa", "vgf"])
def test_damage_never_crashes(sennit, convert):
    path = convert(save(sennit, build(small_layers)[0]))
    content, statuses = path.read_bytes(), set()
    for seed in range(DAMAGED_FILES):
        path.write_bytes(damage(content, seed))
        result = subprocess.run(
            [BINARY, "explain", path],
            env=sennit.environment,
            capture_output=True,
            timeout=60,
            check=False,
        )
        assert result.returncode in {0, 2, 3, 4}, f"seed {seed}: {result.stderr}"
        statuses.add(result.returncode)
    assert {0, 2} <= statuses


def test_a_file_that_refers_to_one_long_name_again_and_again(sennit):
    builder = flatbuffers.Builder()

    def table(prepend, *fields):
        builder.StartObject(len(fields))
        for position, field in enumerate(fields):
            prepend(position, field, -1)
        return builder.EndObject()

    version = table(builder.PrependInt32Slot, 1, 0)
    region = table(builder.PrependUOffsetTRelativeSlot, builder.CreateString("x" * 100_000))
    builder.StartVector(4, 1000, 4)
    for _ in range(1000):
        builder.PrependUOffsetTRelative(region)
    graph = table(builder.PrependUOffsetTRelativeSlot, version, builder.EndVector())
    builder.Finish(graph, b"TOSA")
    path = save(sennit, builder.Output())
    assert "refers to its own parts too often" in sennit.error("info", path, status=3)
