"""What libsennit.so shows to a process, and what it asks of one."""

import re
import subprocess

import pytest

from harness import BINARY, ROOT, model_from_text, random_array

LIBRARIES = BINARY.parents[1] / "lib"
LIBRARY = LIBRARIES / "libsennit.so.0"
HEADERS = ROOT / "include" / "sennit"

LAYER = LIBRARIES / "libVkLayer_sennit_data_graph.so"
#: The state of the whole process, which the command and the layer reach in the library.
STATE = re.compile(
    r"sennit::((reserve|release)_memory|\w+_file_pages|stop_word|throw_if_stopped"
    r"|CompilerSection|ForkSafeMutex|HostThreads|Digest::(of|unique|hex))"
)

pytestmark = pytest.mark.unsanitized


def symbols(binary, *options):
    return subprocess.check_output(["nm", "-Dj", *options, binary], text=True).splitlines()


def test_it_exports_only_what_the_public_headers_declare():
    words = {word for file in HEADERS.iterdir() for word in re.findall(r"\w+", file.read_text())}

    def is_public(symbol):
        # Without parameters, and without a return type or "typeinfo for" in front.
        name = re.sub(r"<[^>]*>+|\[abi:\w+\]", "", symbol.partition("(")[0]).split()[-1]
        parts = re.findall(r"\w+", name)
        return name.startswith("sennit") and "State" not in parts and words.issuperset(parts)

    exported = symbols(LIBRARY, "--defined-only", "--demangle")
    assert "typeinfo for sennit::Error" in exported
    assert [symbol for symbol in exported if not (is_public(symbol) or STATE.match(symbol))] == []


@pytest.mark.parametrize("binary", [BINARY, LAYER])
def test_the_process_has_one_copy_of_its_state(binary):
    own = subprocess.check_output(["nm", "-jC", "--defined-only", binary], text=True).splitlines()
    assert any(symbol.startswith("sennit::") for symbol in own)
    assert [symbol for symbol in own if STATE.match(symbol) and "$" not in symbol] == []


def test_it_exports_every_function_of_the_c_header():
    declared = re.findall(r"SENNIT_API [^(]*?(\w+)\(", (HEADERS / "sennit.h").read_text())
    exported = [name for name in symbols(LIBRARY, "--defined-only") if name.startswith("sennit_")]
    assert sorted(declared) == sorted(exported)


@pytest.mark.parametrize("binary", [BINARY, LIBRARY, LAYER])
def test_of_the_process_cxx_library_it_needs_only_allocation_and_exception_state(binary):
    shared = set(re.findall(r"^  (_\w+);", (ROOT / "cmake/cxx_runtime.map").read_text(), re.M))
    imports = symbols(binary, "--undefined-only")
    needed = {name.partition("@")[0] for name in imports if re.search("@(GLIBCXX|CXXABI)", name)}
    assert {"__cxa_get_globals", "_Znwm"} <= needed <= shared


def test_only_models_that_need_them_load_spirv_tools(sennit):
    sennit.environment["LD_DEBUG"] = "files"
    model = model_from_text("g (float[3] x) => (float[3] y) { y = Relu(x) }")
    loaded = sennit.call("run", model, "-i", random_array(3), "-o", "out").stderr
    assert not re.search("glslang|SPIRV", loaded)
    assert "SPIRV" in sennit.call("info", ROOT / "examples/shaders/tone_map.comp").stderr
