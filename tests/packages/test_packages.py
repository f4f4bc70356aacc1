"""Tries what `./dev package` has made, outside the checkout and without the toolchain."""

import os
import platform
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from user import TOOLCHAIN, User

from tests.end_to_end.harness import assert_agrees, model_from_text, random_array, run_onnx_runtime
from tools import aarch64
from tools.build import BUILD
from tools.cache import CACHE, ROOT
from tools.environment import install_conda_packages
from tools.notices import LIBRARIES
from tools.package import PACKAGES

HERE = Path(__file__).parent
WHEELS = sorted(PACKAGES.glob("*.whl"))
assert WHEELS, "run these tests with ./dev package"

FROM_PYTHON = """
import numpy as np, sennit
np.save("scores.npy", sennit.compile("model.onnx").run({"x": np.load("x.npy")})["y"])
constants = {0: np.load("weights.npy"), 1: np.load("bias.npy")}
graph = sennit.compile("examples/sharpen/sharpen.spvasm", constants=constants)
np.save("sharp.npy", graph.run({"soft": np.load("soft.npy")})["sharp"])
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The user's own files, and ONNX Runtime's results for them."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(ROOT / "examples", folder / "examples")
    model = model_from_text(
        """g (float[1,3,16,16] x) => (float[1,8,1,1] y) {
            a = Conv(x, w)  b = Sigmoid(a)  y = GlobalAveragePool(b) }""",
        {"w": random_array(8, 3, 3, 3, seed=1)},
    )
    onnx.save(model, folder / "model.onnx")
    arrays = {
        "x": random_array(1, 3, 16, 16),
        "soft": random_array(1, 600, 960, 3),
        "weights": random_array(3, 5, 5, 3, seed=2),
        "bias": random_array(3, seed=3),
    }
    sharpen = model_from_text(
        """g (float[1,600,960,3] soft) => (float[1,600,960,3] sharp) {
            a = Transpose <perm = [0, 3, 1, 2]> (soft)
            b = Conv <pads = [2, 2, 2, 2]> (a, weights, bias)
            sharp = Transpose <perm = [0, 2, 3, 1]> (b) }""",
        {"weights": arrays["weights"].transpose(0, 3, 1, 2), "bias": arrays["bias"]},
    )
    [arrays["expected_scores"]] = run_onnx_runtime(model, {"x": arrays["x"]})
    [arrays["expected_sharp"]] = run_onnx_runtime(sharpen, {"soft": arrays["soft"]})
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return folder


@pytest.fixture
def user(files, tmp_path):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    return User(tmp_path)


def unpack(pattern, folder):
    [file] = PACKAGES.glob(pattern)
    with tarfile.open(file) as contents:
        contents.extractall(folder, filter="data")
    [prefix] = folder.iterdir()
    return prefix


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return unpack("sennit-[0-9]*.tar.gz", tmp_path_factory.mktemp("archive"))


@pytest.fixture(scope="module")
def python_for(tmp_path_factory):
    """Gives the system's Python if it has the version, or else one from conda-forge."""

    def find(version):
        system = os.environ.get("SENNIT_SYSTEM_PYTHON")
        if system and f" {version}." in subprocess.check_output([system, "-V"], text=True):
            return system
        prefix = tmp_path_factory.mktemp("python") / version
        install_conda_packages(prefix, [f"python={version}"])
        return prefix / "bin" / "python"

    return find


def check_results(user):
    for name in ("scores", "sharp"):
        result = user.folder / f"{name}.npy"
        assert_agrees(np.load(result), np.load(user.folder / f"expected_{name}.npy"))
        result.unlink()


def check_command(user, sennit):
    user.run(sennit, "run", "model.onnx", "-i", "x.npy", "-o", "y=scores.npy")
    options = ["-c", "0=weights.npy", "-c", "1=bias.npy", "-i", "soft.npy", "-o", "sharp=sharp.npy"]
    user.run(sennit, "run", "examples/sharpen/sharpen.spvasm", *options)
    check_results(user)
    assert b"scene" in user.run(sennit, "info", "examples/shaders/tone_map.comp")


def check_layer(user, sennit):
    """The Vulkan example brings its own libraries, and the driver stays within reach."""
    example = BUILD / "bin" / "graph_constants"
    libraries = user.folder / "application"
    libraries.mkdir()
    for library in re.findall(r"=> (\S+)", subprocess.check_output(["ldd", example], text=True)):
        if TOOLCHAIN in Path(library).parents:
            shutil.copy(library, libraries)
    variables = {"VK_DRIVER_FILES": os.environ["VK_DRIVER_FILES"], "LD_LIBRARY_PATH": libraries}
    hidden = (TOOLCHAIN, BUILD / "lib", BUILD / "share")
    user.run(sennit, "exec", "--", example, "actual.png", hidden=hidden, variables=variables)
    built = [BUILD / "bin" / "sennit", "exec", "--", example, user.folder / "expected.png"]
    subprocess.run(built, check=True, capture_output=True)
    actual, expected = (Image.open(user.folder / f"{name}.png") for name in ("actual", "expected"))
    np.testing.assert_array_equal(actual, expected)


def check_contents(prefix):
    """No run path may lead out of the package, and each library must have its notice."""
    binaries = [prefix / "bin" / "sennit", *prefix.rglob("*.so*")]
    for binary in binaries:
        paths = subprocess.check_output(["patchelf", "--print-rpath", binary], text=True)
        assert all(path.startswith("$ORIGIN") for path in paths.strip().split(":")), binary
    notices = (prefix / "share/doc/sennit/NOTICES.txt").read_text()
    assert all(title in notices for title in LIBRARIES.values())
    assert (prefix / "lib" / "libsennit_provider.so").is_file()
    assert "The LLVM Project is under the Apache License" in notices


def check_environment(user, programs):
    user.run(programs / "python", "-c", FROM_PYTHON)
    check_results(user)
    user.run(programs / "python", "examples/sharpen/sharpen.py", "demo")
    assert np.asarray(Image.open(user.folder / "demo" / "comparison.png")).std() > 10
    assert b"cpu" in user.run(programs / "python", "-m", "sennit", "devices")
    check_command(user, programs / "sennit")
    check_layer(user, programs / "sennit")
    [package] = programs.parent.glob("lib/python3.??/site-packages/sennit")
    check_contents(package)


def test_a_user_sees_neither_the_cache_folder_nor_the_toolchain_in_it(user):
    script = 'for path; do test -e "$path" || echo hidden; done'
    paths = (CACHE / "ccache", TOOLCHAIN, user.folder)
    assert user.run("sh", "-c", script, "sh", *paths).split() == [b"hidden"] * 2


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda wheel: wheel.name)
def test_wheel(user, python_for, wheel):
    assert wheel.stat().st_size < 40e6
    with zipfile.ZipFile(wheel) as contents:
        # That is where auditwheel puts a library that was missing, and so has no notice.
        assert not [name for name in contents.namelist() if re.match(r"sennit\.libs/.", name)]
    python = python_for("3." + re.search(r"-cp3(\d+)-", wheel.name)[1])
    check_environment(user, user.install(python, wheel, "pillow"))


def test_pip_install_from_git(user, python_for):
    """This sees what is committed, and nothing else."""
    python = os.environ.get("SENNIT_SYSTEM_PYTHON") or python_for("3.12")
    check_environment(user, user.install(python, f"git+{ROOT.as_uri()}", "pillow"))


def test_packages_install_without_conda(tmp_path, monkeypatch):
    monkeypatch.setattr("tools.environment.find_package_manager", lambda: None)
    install_conda_packages(tmp_path, ["_libgcc_mutex=0.1=*forge"])
    assert (tmp_path / "conda-meta" / "_libgcc_mutex-0.1-conda_forge.json").exists()


def test_archive(user, archive):
    check_contents(archive)
    check_command(user, archive / "bin" / "sennit")
    check_layer(user, archive / "bin" / "sennit")


def build_consumer(user, prefix, **settings):
    shutil.copytree(HERE / "consumer", user.folder / "consumer")
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    user.run(
        "cmake", "-S", "consumer", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *definitions
    )
    user.run("cmake", "--build", "build")


def check_consumer(user, *program, model="model.onnx", **options):
    output = user.run(*program, model, stdin=np.load(user.folder / "x.npy").tobytes(), **options)
    expected = np.load(user.folder / "expected_scores.npy")
    assert_agrees(np.frombuffer(output, np.float32), expected.ravel())


@pytest.mark.parametrize(
    ("language", "source", "flags"),
    [("C", "main.c", ""), ("CXX", "main.cpp", ""), ("CXX", "main.cpp", "-fsanitize=address")],
)
def test_find_package_with_the_system_compilers(user, archive, language, source, flags):
    settings = {f"CMAKE_{language}_FLAGS": flags, "LANGUAGE": language, "SOURCE": source}
    build_consumer(user, archive, LIBRARY="sennit", **settings)
    check_consumer(user, "build/consumer")


def test_pkg_config(user, archive):
    shutil.copy(HERE / "consumer" / "main.c", user.folder)
    variables = {"PKG_CONFIG_PATH": archive / "lib" / "pkgconfig"}
    script = """cc -std=c99 main.c -o consumer $(pkg-config --cflags --libs sennit) \
        -Wl,-rpath,"$(pkg-config --variable=libdir sennit)"
    """
    user.run("sh", "-c", script, variables=variables)
    check_consumer(user, "./consumer")


def unpack_runtime(user, archive, machine, target):
    """Also saves the user's model for the target, with the compiler's archive."""
    sennit = archive / "bin" / "sennit"
    user.run(sennit, "compile", "model.onnx", "--target", target, "-o", "model.sennit")
    prefix = unpack(f"sennit-runtime-*-{machine}.tar.gz", user.folder / "runtime")
    [library] = prefix.glob("lib/libsennit*.so.0")
    assert library.stat().st_size < 2e6
    assert "xxHash" in (prefix / "share/doc/sennit-runtime/NOTICES.txt").read_text()
    return prefix


def check_runner(user, *runner, **options):
    user.run(*runner, "model.sennit", "-i", "x.npy", "-o", "out", **options)
    scores, expected = (user.folder / name for name in ("out/output_0.npy", "expected_scores.npy"))
    assert_agrees(np.load(scores), np.load(expected))


def test_the_runtime_archive(user, archive):
    prefix = unpack_runtime(user, archive, platform.machine(), "host")
    check_runner(user, prefix / "bin" / "sennit-run")
    build_consumer(user, prefix, LIBRARY="runtime", LANGUAGE="C", SOURCE="main.c")
    check_consumer(user, "build/consumer", model="model.sennit")


@pytest.mark.parametrize("core", aarch64.CORES)
def test_the_runtime_archive_for_arm(user, archive, core):
    """The cross-compiler and qemu stay within reach."""
    prefix = unpack_runtime(user, archive, "aarch64", "neon")
    hidden = (TOOLCHAIN, BUILD)
    check_runner(user, *aarch64.emulator(core), prefix / "bin" / "sennit-run", hidden=hidden)
    shutil.copy(HERE / "consumer" / "main.c", user.folder)
    script = """"$CC" -std=c99 main.c -o consumer $(pkg-config --cflags --libs sennit-runtime) \
        -Wl,-rpath,"$(pkg-config --variable=libdir sennit-runtime)"
    """
    variables = {"CC": aarch64.c_compiler(), "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    user.run("sh", "-c", script, variables=variables, hidden=hidden)
    check_consumer(user, *aarch64.emulator(core), "./consumer", model="model.sennit", hidden=hidden)
