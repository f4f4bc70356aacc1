"""Every command and option of the `sennit` program, and what it says about bad input."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from onnx import helper, numpy_helper

from harness import (
    ROOT,
    assert_agrees,
    model_from_nodes,
    model_from_text,
    random_array,
    run_onnx_runtime,
)

X = random_array(1, 4, 8, 8)
A, B = random_array(2, 3, seed=1), random_array(2, 3, seed=2)
QUICKLY = ("--seconds", "0.02")
SHARPEN = ROOT / "examples" / "sharpen" / "sharpen.spvasm"

NETWORK = model_from_text(
    """g (float[1,4,8,8] x) => (float[1,16,8,8] y) {
      [left] a = Conv<pads=[1,1,1,1]>(x, wa)
      [rectify] r = Relu(a)
      [right] b = Conv(x, wb)
      [join] c = Concat<axis=1>(r, b)
      [mix] y = Conv(c, wc)
    }""",
    {
        "wa": random_array(32, 4, 3, 3),
        "wb": random_array(16, 4, 1, 1),
        "wc": random_array(16, 48, 1, 1),
    },
)
TWO_BY_TWO = model_from_text(
    """g (float[N,K] a, float[N,K] b) => (float[N,K] difference, float[N,K] product) {
      difference = Sub(a, b)
      product = Mul(a, b)
    }"""
)
JOINED_INPUTS = model_from_text(
    "g (float[2,3] a, float[2,3] b) => (float[2,6] y) { [join] y = Concat<axis=1>(a, b) }"
)
UNSUPPORTED = model_from_text(
    """g (float[2,2] x) => (float z) {
      y = Frobnicate(x)
      z = Twiddle(y)
    }"""
)


def assert_refused(sennit, arguments, *parts):
    """One line on standard error that has every part, nothing else, and status 2."""
    result = sennit.call(*arguments, status=2)
    (message,) = result.stderr.splitlines()
    assert not result.stdout
    assert [part for part in parts if str(part) not in message] == [], message


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def count(self, tag, style):
        return sum(t == tag and style in a.get("class", "").split() for t, a in self.elements)


class TestProgram:
    def test_version_and_help(self, sennit):
        assert re.fullmatch(r"sennit \d+\.\d+\.\d+\n", sennit.call("--version").stdout)
        assert "explain" in sennit.call("--help").stdout

    @pytest.mark.parametrize("command", ["run", "info", "bench", "explain", "check", "devices"])
    def test_every_option_is_documented(self, sennit, command):
        options = set(re.findall(r"--[a-z]+", sennit.call(command, "--help").stdout))
        reference = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
        assert "--json" in options
        assert options - set(re.findall(r"--[a-z]+", reference)) == set()

    @pytest.mark.parametrize(
        ("arguments", "part"),
        [
            ([], "expected a command"),
            (["walk"], "walk"),
            (["run"], "MODEL"),
            (["info", NETWORK, "--threads", "2"], "--threads"),
            (["bench", NETWORK, "--threads", "0"], "--threads"),
            (["bench", NETWORK, "--seconds", "nan"], "--seconds: expected a number"),
            (["bench", NETWORK, "--layout", "tiled"], "channels-last, blocked16, found 'tiled'"),
            (["bench", NETWORK, "--disable", "gravity"], "in-place"),
            (["bench", NETWORK, "--target", "z80"], "z80"),
            (["bench", NETWORK, "--device", "abacus"], "abacus"),
            (["bench", NETWORK, "--mean", "1,,2"], "--mean"),
            (["check", NETWORK, "--tolerance", "-1"], "expected 0 or more"),
            (["explain", NETWORK, "--dump", "compost"], "compost"),
        ],
    )
    def test_wrong_usage(self, sennit, arguments, part):
        assert_refused(sennit, arguments, part)

    def test_devices(self, sennit):
        cpu = sennit.json("devices")["devices"][0]
        assert cpu["id"] == "cpu"
        assert cpu["threads"] >= 1
        assert " ".join(cpu["features"]) in sennit.call("devices").stdout


class TestRun:
    @pytest.mark.parametrize(
        "options",
        [
            [],
            ["--device", "cpu", "--target", "host", "--threads", "2", "--precision", "f32"],
            ["--layout", "blocked16"],
            ["--disable", "in-place", "--disable", "fuse"],
        ],
    )
    def test_options_keep_the_result(self, sennit, options):
        sennit.assert_matches_onnx_runtime(NETWORK, {"x": X}, *options)

    def test_inputs_by_position_and_by_name(self, sennit):
        a, b = sennit.save(A), sennit.save(B).rename(sennit.folder / "rate=1.npy")
        for options in (["-i", a, b], ["-i", f"b={b}", "-i", a], ["-i", b.name, f"a={a}"]):
            difference, product = sennit.run(TWO_BY_TWO, {}, *options)
            assert_agrees(difference, A - B)
            assert_agrees(product, A * B)

    def test_one_output_by_name(self, sennit):
        report = sennit.json("run", TWO_BY_TWO, "-i", A, B, "-o", "product=new/p.npy")
        assert_agrees(np.load(sennit.folder / "new" / "p.npy"), A * B)
        assert report["outputs"] == [
            {"name": "difference", "element": "f32", "shape": [2, 3], "files": []},
            {"name": "product", "element": "f32", "shape": [2, 3], "files": ["new/p.npy"]},
        ]

    def test_prints_a_summary_of_the_values(self, sennit):
        few, many = (np.arange(n, dtype=np.float32)[None] for n in (3, 9))
        assert "[0, 1, 4]" in sennit.call("run", TWO_BY_TWO, "-i", few, few).stdout
        assert "0 to 64, mean 22.6667" in sennit.call("run", TWO_BY_TWO, "-i", many, many).stdout

    def test_graph_constants_and_entry_point(self, sennit):
        picture, bias = random_array(1, 600, 960, 3), random_array(3)
        weights = np.zeros((3, 5, 5, 3), np.float32)
        weights[:, 2, 2, :] = mixing = random_array(3, 3)
        constants = ["-c", f"1={sennit.save(bias)}", "-c", f"0={sennit.save(weights)}"]
        (result,) = sennit.run(SHARPEN, {}, "-i", picture, "--entry", "sharpen", *constants)
        assert_agrees(result, picture @ mixing.T + bias)


class TestBadInput:
    @pytest.mark.parametrize("command", ["run", "info", "bench", "explain", "check"])
    def test_missing_or_truncated_model(self, sennit, command):
        assert_refused(sennit, [command, "absent.onnx"], "absent.onnx", "No such file")
        (sennit.folder / "cut.onnx").write_bytes(NETWORK.SerializeToString()[:1000])
        assert_refused(sennit, [command, "cut.onnx"], "cut.onnx")

    @pytest.mark.parametrize("command", ["run", "bench", "check"])
    def test_wrong_shape_or_type(self, sennit, command):
        for wrong, found in ((X[:, :3], "1x3x8x8"), (X[0], "4x8x8"), (X.astype("i8"), "i64")):
            assert_refused(sennit, [command, NETWORK, "-i", wrong], "'x'", "1x4x8x8", found)

    @pytest.mark.parametrize(
        ("options", "part"),
        [
            (["-i", A], "the input 'b', f32[N x K], is missing"),
            (["-i", A, "absent.npy"], "absent.npy: cannot open"),
            (["-i", A, "."], "found a folder"),
            (["-i", A, A, A], "one input too many"),
            (["-i", A, "c=x.npy"], "no input 'c'; it has 'a', 'b'"),
            (["-i", A, B.T], "Sub"),
            (["-i", A, B, "--shape", "a=4x3"], "[4x3] that --shape gives 'a', found [2x3]"),
            (["--shape", "a=2by3"], "found '2by3'"),
            (["--shape", "2x3"], "expected NAME=SHAPE"),
            (["-c", "0=x.npy"], "no graph constant '0'; it has none"),
            (["-o", "sum=x.npy"], "no output 'sum'"),
            (["-o", "x.npy"], "the model has 2 outputs"),
            (["-o", "product=x.txt"], "expected a .npy or .png file"),
            (["-o", "product=x.npy", "difference=./x.npy"], "written twice"),
        ],
    )
    def test_options_that_do_not_fit_the_model(self, sennit, options, part):
        assert_refused(sennit, ["run", TWO_BY_TWO, *options], part)

    def test_an_input_given_twice(self, sennit):
        assert_refused(sennit, ["run", NETWORK, *sennit.input_options({"x": X}) * 2], "given twice")

    def test_outputs_that_cannot_be_written(self, sennit):
        run = ["run", NETWORK, "-i", X, "-o"]
        assert_refused(sennit, [*run, "y.png"], "'y' as y.png", "f32[1x16x8x8]")
        assert_refused(sennit, [*run, sennit.save(X) / "below"], "below/output_0.npy")

    def test_missing_or_misshapen_graph_constant(self, sennit):
        run = ["run", SHARPEN, "-c", f"0={sennit.save(random_array(3, 5, 5, 3))}"]
        assert_refused(sennit, run, "constant 1", "f32[3]")
        assert_refused(sennit, [*run, f"1={sennit.save(A)}"], "constant 1", "f32[3]", "f32[2x3]")

    def test_unknown_entry_point(self, sennit):
        assert_refused(sennit, ["explain", SHARPEN, "--entry", "blur"], "blur", "sharpen")

    def test_unsupported_operators_are_listed_at_once(self, sennit):
        assert re.search("Frobnicate.*Twiddle", sennit.error("run", UNSUPPORTED, status=3))

    def test_out_of_memory(self, sennit):
        huge = model_from_text("g (float[N] x) => (float[N] y) { y = Relu(x) }")
        assert "memory" in sennit.error("bench", huge, "--shape", f"x={2**56}", status=4)


class TestInfo:
    def test_onnx(self, sennit):
        model = model_from_nodes([helper.make_node("Relu", ["x"], ["y"])], {"x": ["N", 3]}, ["y"])
        helper.set_model_props(model, {"licence": "none"})
        info = sennit.json("info", model)
        assert info["format"] == "onnx"
        assert info["inputs"] == [
            {"name": "x", "element": "f32", "shape": ["N", 3], "binding": None}
        ]
        assert info["operators"] == {"Relu": 1}
        assert info["metadata"]["licence"] == "none"
        assert re.search(r"x +f32\[N x 3\]", sennit.call("info", model).stdout)

    def test_spirv_graph(self, sennit):
        info = sennit.json("info", SHARPEN)
        assert info["entry_points"] == ["sharpen"]
        assert info["outputs"][0]["binding"] == {"set": 0, "binding": 1}
        assert [(c["id"], c["shape"]) for c in info["constants"]] == [(0, [3, 5, 5, 3]), (1, [3])]
        assert "set 0, binding 1" in sennit.call("info", SHARPEN).stdout

    def test_describes_what_cannot_run(self, sennit):
        assert len(sennit.json("info", UNSUPPORTED)["unsupported_operators"]) == 2


class TestBench:
    def test_figures(self, sennit):
        report = sennit.json("bench", NETWORK, *QUICKLY, "--threads", "2")
        assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
        assert report["first_result_ms"] > report["min_ms"]
        assert report["runs"] >= 3
        assert report["threads"] == 2
        assert report["peak_rss_bytes"] > 2**20
        assert report["plans"] == 1
        assert report["kernels_compiled"] > 0
        assert "median" in sennit.call("bench", NETWORK, *QUICKLY).stdout

    def test_threads_from_the_environment(self, sennit):
        sennit.environment["SENNIT_THREADS"] = "3"
        assert sennit.json("bench", NETWORK, *QUICKLY)["threads"] == 3

    def test_writes_the_outputs(self, sennit):
        sennit.call("bench", NETWORK, *QUICKLY, "-i", X, "-o", "y.npy")
        assert_agrees(np.load(sennit.folder / "y.npy"), run_onnx_runtime(NETWORK, {"x": X})[0])

    def test_random_inputs(self, sennit):
        model = model_from_text(
            """g (float[999] a, float[999] b, int64[999] c)
              => (float[999] x, float[999] y, int64[999] z) {
              x = Identity(a)
              y = Identity(b)
              z = Identity(c)
            }"""
        )
        runs = []
        for folder in (sennit.new_path(), sennit.new_path()):
            sennit.call("bench", model, *QUICKLY, "-o", folder)
            runs.append([np.load(folder / f"output_{index}.npy") for index in range(3)])
        np.testing.assert_array_equal(*runs)
        x, y, z = runs[0]
        assert 0 <= x.min() < 0.05 < 0.95 < x.max() <= 1
        assert not np.array_equal(x, y)
        assert set(z) == {0, 1}

    def test_open_sizes(self, sennit):
        bench = ["bench", TWO_BY_TWO, *QUICKLY]
        assert sennit.json(*bench, "--shape", "b=5x7")["inputs"][0]["shape"] == [5, 7]
        assert sennit.json(*bench, "-i", A)["inputs"][1]["shape"] == [2, 3]
        assert_refused(sennit, bench, "'a'", "--shape")
        batched = model_from_text("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }")
        result = sennit.call("bench", batched, *QUICKLY, "--json")
        assert json.loads(result.stdout)["inputs"][0]["shape"] == [1, 3]
        assert "taking 1" in result.stderr

    def test_profile_trace_and_page(self, sennit):
        files = ["--trace", "trace.json", "--html", "page.html"]
        profile = sennit.json("bench", NETWORK, *QUICKLY, "--profile", *files)["profile"]
        steps = sennit.json("explain", NETWORK)["steps"]
        for timed, step in zip(profile["steps"], steps, strict=True):
            assert timed["gflops"] == pytest.approx(step["flops"] / timed["median_ms"] / 1e6)
            assert timed["share_of_peak"] == pytest.approx(timed["gflops"] / profile["peak_gflops"])
        assert sum(timed["share_of_time"] for timed in profile["steps"]) == pytest.approx(1)
        events = json.loads((sennit.folder / "trace.json").read_text())["traceEvents"]
        assert [event["name"] for event in events] == [step["node"] for step in steps]
        assert Page(sennit.folder / "page.html").count("rect", "bar") == len(steps)
        assert "of the peak" in sennit.call("bench", NETWORK, *QUICKLY, "--profile").stdout


class TestExplain:
    def test_json(self, sennit):
        plan = sennit.json("explain", NETWORK)
        assert {step["node"]: step["fused"] for step in plan["steps"]}["left"] == ["rectify"]
        assert [(p["node"], p["outcome"]) for p in plan["placements"]] == [("join", "in place")] * 2
        assert (plan["copies"], plan["duplicated_bytes"]) == ([], 0)
        assert plan["arena_bytes"] >= plan["peak_live_bytes"] >= 48 * 8 * 8 * 4
        assert plan["constant_bytes"] > 0
        assert plan["buffers"][plan["steps"][-1]["writes"][0]]["space"] == "output"

    def test_options_reach_the_compiler(self, sennit):
        assert sennit.json("explain", NETWORK, "--disable", "in-place")["copies"]
        assert "neon" in sennit.json("explain", NETWORK, "--target", "neon")["target"]
        blocked = sennit.json("explain", NETWORK, "--layout", "blocked16")
        assert "blocked16" in {step["layout"] for step in blocked["steps"]}

    def test_text_gives_the_reasons(self, sennit):
        plan = sennit.json("explain", JOINED_INPUTS)
        printed = sennit.call("explain", JOINED_INPUTS).stdout
        assert [copy["bytes"] for copy in plan["copies"]] == [24, 24]
        for entry in plan["placements"] + plan["copies"]:
            assert entry["reason"]
            assert entry["reason"] in printed
        assert re.search(r"copies +2 \(48 B\)", printed)

    def test_needs_no_graph_constants(self, sennit):
        assert len(sennit.json("explain", SHARPEN)["steps"]) == 1

    def test_dumps_every_stage(self, sennit):
        listed = re.search(r"STAGE:\{(.*?)\}", sennit.call("explain", "--help").stdout)
        model, stages = sennit.save(NETWORK), listed[1].split(",")
        dumps = {sennit.call("explain", model, "--dump", stage).stdout for stage in stages}
        assert len(dumps) > 1
        assert all(dumps)
        assert not any("\\x09" in dump for dump in dumps)
        assert sennit.json("explain", model, "--dump", stages[0])["dump"] in dumps

    def test_page_draws_every_step_and_buffer(self, sennit):
        plan = sennit.json("explain", NETWORK, "--html", "page.html")
        page = Page(sennit.folder / "page.html")
        assert page.count("g", "step") == len(plan["steps"])
        assert page.count("rect", "buffer") == sum(b["space"] == "arena" for b in plan["buffers"])
        assert page.count("path", "joined") == 1
        assert "in place" in page.text


class TestCheck:
    @staticmethod
    def folder_expecting(sennit, *products):
        folder = sennit.new_path()
        for index, product in enumerate(products):
            data_set = folder / f"test_data_set_{index}"
            data_set.mkdir(parents=True)
            files = {"input_0": A, "input_1": B, "output_0": A - B, "output_1": product}
            for name, array in files.items():
                tensor = numpy_helper.from_array(array)
                (data_set / f"{name}.pb").write_bytes(tensor.SerializeToString())
        (folder / "model.onnx").write_bytes(TWO_BY_TWO.SerializeToString())
        return folder

    def test_model(self, sennit):
        report = sennit.json("check", NETWORK)
        assert (report["passed"], report["first_difference"]) == (True, None)
        assert report["outputs"][0]["relative_error"] < 1e-5

    def test_names_the_first_node_that_differs(self, sennit):
        # The evaluator sums in another order and precision, so no convolution is exact.
        result = sennit.call("check", NETWORK, "-i", X, "--tolerance", "0", status=1)
        assert re.search(r"first node that differs .* '(left|rectify|right)'", result.stdout)

    def test_folder(self, sennit):
        folder = self.folder_expecting(sennit, A * B, A * B * np.float32(1.01))
        right, wrong = sennit.json("check", folder, status=1)["data_sets"]
        assert (right["passed"], wrong["passed"]) == (True, False)
        assert wrong["outputs"][1]["relative_error"] == pytest.approx(0.01, rel=0.02)
        assert "Passed" in sennit.call("check", folder, "--tolerance", "0.02").stdout

    def test_folder_that_expects_another_shape(self, sennit):
        message = sennit.error("check", self.folder_expecting(sennit, A.T), status=1)
        assert "'product': expected f32[3x2], found f32[2x3]" in message

    def test_incomplete_folder(self, sennit):
        folder = self.folder_expecting(sennit, A * B)
        (folder / "test_data_set_0" / "output_1.pb").unlink()
        assert_refused(sennit, ["check", folder], "output_1.pb")
        (folder / "test_data_set_0").rename(folder / "other")
        assert_refused(sennit, ["check", folder], "test_data_set_*")


class TestHostileNames:
    MARKUP = "\"'></script></svg><img src=x onerror=alert(1)>&amp;"
    NAME = MARKUP.encode() + "é\x1b[2J\x07\x9b\u202e".encode() + b"\xff\xc0\xaf\xed\xa0\x80\xe2"
    SHOWN = MARKUP + r"é\x1b[2J\x07\xc2\x9b\xe2\x80\xae\xff\xc0\xaf\xed\xa0\x80\xe2"

    @pytest.fixture
    def model(self, sennit):
        """Protobuf refuses invalid UTF-8, so a placeholder is replaced in the serialized bytes."""
        name = "@" * len(self.NAME)
        nodes = [
            helper.make_node("Relu", [f"x{name}"], [f"r{name}"], f"relu{name}"),
            helper.make_node("Concat", [f"r{name}", f"x{name}"], [f"c{name}"], name, axis=1),
            helper.make_node("Softmax", [f"c{name}"], [f"y{name}"], f"softmax{name}"),
        ]
        model = model_from_nodes(nodes, {f"x{name}": [2, 3]}, [f"y{name}"])
        helper.set_model_props(model, {name: name})
        path = sennit.folder / "<b>model.onnx"
        path.write_bytes(model.SerializeToString().replace(name.encode(), self.NAME))
        return path

    @pytest.mark.parametrize(
        "command", [["info"], ["explain"], ["check"], ["bench", "--profile", *QUICKLY]]
    )
    def test_on_the_terminal_and_in_json(self, sennit, model, command):
        printed = sennit.call(*command, model).stdout
        assert self.SHOWN in printed
        assert printed.replace("\n", "").isprintable()
        encoded = sennit.call(*command, model, "--json").stdout
        assert encoded.isascii()
        assert "\ufffd" in str(json.loads(encoded))

    def test_in_an_error(self, sennit, model):
        assert_refused(sennit, ["run", model], self.SHOWN)

    def test_in_the_page(self, sennit, model):
        sennit.call("bench", model, *QUICKLY, "--html", "page.html")
        page = Page(sennit.folder / "page.html")
        assert self.SHOWN in page.text
        for tag, attributes in page.elements:
            assert tag not in {"script", "img", "b", "link"}
            assert not {"src", "onerror"} & set(attributes)
            assert attributes.get("href", "#").startswith("#")
