"""ONNX files as they come: damaged, unsorted, in several parts, or beyond what Sennit supports."""

import itertools
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import BINARY, model_from_nodes, model_from_text, random_array

INPUTS = {"x": random_array(2, 80)}


def two_layers():
    return model_from_text(
        """g (float[N,80] x) => (float[N,70] y) {
            product = MatMul(x, w)
            shifted = Add(product, b)
            y = Relu(shifted)
        }""",
        {"w": random_array(80, 70, seed=1), "b": random_array(70, seed=2)},
    )


@pytest.fixture
def split_model(tmp_path):
    """The path of a model whose weights are in `weights.bin` beside it."""
    path = tmp_path / "model" / "model.onnx"
    path.parent.mkdir()
    onnx.save(
        two_layers(), path, save_as_external_data=True, location="weights.bin", size_threshold=0
    )
    return path


def set_external(path, key, value):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        if entry.key == key:
            entry.value = value
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("size", [1, 2, 100, 10000, -3])
def test_a_truncated_file_is_invalid(sennit, size):
    path = sennit.save(two_layers())
    path.write_bytes(path.read_bytes()[:size])
    message = sennit.error("info", path)
    assert path.name in message
    assert "truncated" in message


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"something else", 2, "not an ONNX or SPIR-V model"),
        (b"version https://git-lfs.github.com/spec/v1\n", 2, "Git LFS pointer"),
        (b"VGF1" + bytes(124), 2, "damaged"),
        (bytes(4) + b"TOSA", 2, "damaged"),
        (b"#version 450\n", 2, "GLSL"),
        (b"// A sketch.\nfloat twice(float x);\n", 2, "GLSL"),
        ("#version 450\n".encode("utf-16"), 2, "save it as UTF-8"),
        (b"\x1b[1;30m; SPIR-V\x1b[0m\n", 2, "colour codes"),
    ],
)
def test_other_files_are_told_by_their_content(sennit, content, status, cause):
    path = sennit.new_path(".onnx")
    path.write_bytes(content)
    assert cause in sennit.error("info", path, status=status)


def test_unsorted_nodes_run(sennit):
    model = two_layers()
    model.graph.node.reverse()
    sennit.assert_matches_onnx_runtime(model, INPUTS)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, y) y = Relu(a)", "cycle"),
        ("y = Add(x, ghost)", "'ghost', which nothing defines"),
        ("y = Relu(x) y = Abs(x)", "'y' is defined twice"),
        ("z = Relu(x)", "nothing defines the output 'y'"),
    ],
)
def test_a_broken_graph_is_invalid(sennit, body, cause):
    model = model_from_text(f"g (float[2] x) => (float[2] y) {{ {body} }}")
    assert cause in sennit.error("info", model)


def test_initializers_listed_as_inputs_are_not_inputs(sennit):
    model = two_layers()
    model.graph.input.append(helper.make_tensor_value_info("b", onnx.TensorProto.FLOAT, [70]))
    helper.set_model_props(model, {"names": "cat, dog"})
    info = sennit.json("info", model)
    assert [(each["name"], each["shape"]) for each in info["inputs"]] == [("x", ["N", 80])]
    assert info["metadata"] == {"names": "cat, dog"}
    sennit.assert_matches_onnx_runtime(model, INPUTS)


def test_a_stale_output_shape_is_ignored(sennit):
    model = model_from_text("g (float[2,80] x) => (float[1,3] y) { y = Relu(x) }")
    np.testing.assert_array_equal(sennit.run(model, INPUTS)[0], np.maximum(INPUTS["x"], 0))


def test_a_newer_ir_version_and_unused_domains_are_accepted(sennit):
    model = two_layers()
    model.ir_version = onnx.IR_VERSION + 5
    model.opset_import.extend(helper.make_opsetid(name, 1) for name in ["ai.onnx.ml", "org.torch"])
    np.testing.assert_array_equal(sennit.run(model, INPUTS), sennit.run(two_layers(), INPUTS))


@pytest.mark.parametrize(
    ("declarations", "a", "b"),
    [
        ("float[N,N] a, float[N] b", (2, 3), (1,)),
        ("float[2] a, float b", (2,), (1,)),
        ("float a, float[?,-1] b", (3,), (2, 3)),
    ],
)
def test_input_shapes_are_as_free_as_in_onnx_runtime(sennit, declarations, a, b):
    model = model_from_text(f"g ({declarations}) => (float[] y) {{ y = Add(a, b) }}")
    sennit.assert_matches_onnx_runtime(model, {"a": random_array(*a), "b": random_array(*b)})


def test_weights_in_lists_and_sparse_tensors(sennit):
    model = two_layers()
    weights = numpy_helper.to_array(model.graph.initializer[0])
    del model.graph.initializer[:]
    listed = helper.make_tensor("w", onnx.TensorProto.FLOAT, weights.shape, weights.ravel())
    model.graph.initializer.append(listed)
    values = numpy_helper.from_array(random_array(2), "b")
    for indices in ([[0, 3], [1, 69]], [3, 139]):
        places = numpy_helper.from_array(np.array(indices))
        del model.graph.sparse_initializer[:]
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 70]))
        sennit.assert_matches_onnx_runtime(model, INPUTS)


@pytest.mark.unsanitized
def test_weights_beyond_4_gb_are_mapped_and_not_read(sennit):
    rows, width = 1_200_000, 1024
    model = model_from_text("g (int64[2] x) => (float[2,1024] y) { y = Gather(table, x) }")
    table = model.graph.initializer.add(name="table", dims=[rows, width])
    table.data_type, table.data_location = onnx.TensorProto.FLOAT, onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    last = random_array(width)
    with (sennit.folder / "table.bin").open("wb") as sparse:
        sparse.seek((rows - 1) * last.nbytes)
        sparse.write(last.tobytes())
    files = sennit.save(model), "--map", "-i", sennit.save(np.array([rows - 1, 5]))
    # Limits the memory that is allocated, of which a mapped file is none.
    command = ["prlimit", f"--data={2**30}", BINARY, "run", *files, "--threads", "1", "-o", "y.npy"]
    subprocess.run(command, cwd=sennit.folder, env=sennit.environment, check=True)
    np.testing.assert_array_equal(np.load(sennit.folder / "y.npy"), [last, 0 * last])


def test_external_data_is_found_beside_the_model(sennit, split_model):
    sennit.assert_matches_onnx_runtime(split_model, INPUTS)


def test_external_data_follows_the_links_of_a_model_cache(sennit, split_model):
    snapshot = sennit.folder / "snapshot"
    snapshot.mkdir()
    for name in ["model.onnx", "weights.bin"]:
        (snapshot / name).symlink_to(split_model.with_name(name))
    linked = sennit.run(snapshot / "model.onnx", INPUTS)
    np.testing.assert_array_equal(linked, sennit.run(two_layers(), INPUTS))


@pytest.mark.parametrize("shared", [["weights.bin"], ["model.onnx"], ["weights.bin", "model.onnx"]])
def test_external_data_follows_links_into_the_shared_blobs(sennit, split_model, shared):
    """As in Hugging Face's cache, where large files lie in one store for all repositories."""
    repository = sennit.folder / "hub" / "models--owner--name"
    snapshot = repository / "snapshots" / "revision" / "onnx"
    for name in ["model.onnx", "weights.bin"]:
        places = [snapshot / name, repository / "blobs" / name]
        places += [repository.parent / "blobs" / name[:2] / name] * (name in shared)
        for place in places:
            place.parent.mkdir(parents=True, exist_ok=True)
        for link, target in itertools.pairwise(places):
            link.symlink_to(target.relative_to(link.parent, walk_up=True))
        places[-1].write_bytes(split_model.with_name(name).read_bytes())
    linked = sennit.run(snapshot / "model.onnx", INPUTS)
    np.testing.assert_array_equal(linked, sennit.run(split_model, INPUTS))

    (repository / "blobs" / "weights.bin").unlink()
    (repository / "blobs" / "weights.bin").symlink_to(split_model.with_name("weights.bin"))
    assert "leaves the model's folder" in sennit.error("info", snapshot / "model.onnx")


@pytest.mark.parametrize("location", ["../outside.bin", "a/../../outside.bin", "{}", "link.bin"])
def test_external_data_never_leaves_the_folder(sennit, split_model, location):
    outside = sennit.folder / "outside.bin"
    outside.write_bytes(split_model.with_name("weights.bin").read_bytes())
    split_model.with_name("link.bin").symlink_to(outside)
    set_external(split_model, "location", location.format(outside))
    assert "leaves the model's folder" in sennit.error("info", split_model)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "lost.bin", "external data 'lost.bin': No such file"),
        ("location", ".", "not a regular file"),
        ("offset", str(2**64 - 1), "which has only 22680"),
        ("offset", "-8", "expected a number of bytes"),
        ("length", "12", "needs 22400 bytes of data, but has 12"),
    ],
)
def test_wrong_external_data_is_invalid(sennit, split_model, key, value, cause):
    set_external(split_model, key, value)
    message = sennit.error("info", split_model)
    assert "tensor 'w'" in message
    assert cause in message


def test_everything_unsupported_is_listed_at_once(sennit):
    body = helper.make_graph([helper.make_node("ImageDecoder", ["x"], ["d"])], "body", [], [])
    nodes = [
        helper.make_node("StringNormalizer", ["words"], ["plain"]),
        helper.make_node("Relu", ["x"], ["a"], domain="com.example"),
        helper.make_node("SequenceMap", ["a"], ["y"], body=body),
    ]
    model = model_from_nodes([], INPUTS, ["y"], {"words": np.array(["a"], object)})
    model.graph.node.extend(nodes)
    missing = [
        "ImageDecoder",
        "SequenceMap",
        "StringNormalizer",
        "com.example.Relu",
        "string tensors",
    ]
    assert sennit.json("info", model)["unsupported_operators"] == missing
    message = sennit.error("run", model, *sennit.input_options(INPUTS), "-o", "out", status=3)
    assert all(name in message for name in missing)


def test_the_broadcasting_of_opset_6_is_unsupported(sennit):
    graph = """g (float[2,2] x, float[2] b) => (float[2,2] y) {
        y = Add <broadcast = 1, axis = 0> (x, b)
    }"""
    assert "opset 6" in sennit.error("explain", model_from_text(graph, opset=6), status=3)
