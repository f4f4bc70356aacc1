"""The files that `sennit run` reads and writes, against NumPy, ONNX and Pillow."""

import struct
import zipfile

import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import ExifTags, Image, ImageOps

from harness import model_from_nodes, random_array, write_safetensors

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
ANY_RGB = [1, "height", "width", 3]


def identity(**inputs):
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in inputs]
    return model_from_nodes(nodes, inputs, [f"{name}_out" for name in inputs])


def as_read(sennit, file, declared, *options):
    """The tensor that the program makes of `file` for an input declared so."""
    sennit.call("run", identity(x=declared), "-i", file, "-o", "read.npy", *options)
    return np.load(sennit.folder / "read.npy")


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def noise(width=23, height=17, channels=3):
    levels = np.random.default_rng(1).integers(0, 256, (height, width, channels), np.uint8)
    return Image.fromarray(levels)


def saved(sennit, picture, kind="PNG", **options):
    path = sennit.new_path()
    picture.save(path, kind, **options)
    return path


def assert_shows(tensor, picture, levels=1e-3):
    expected = np.asarray(picture).reshape(tensor.shape)
    np.testing.assert_allclose(tensor * 255, expected, rtol=0, atol=levels)


@pytest.mark.parametrize("code", TYPES)
def test_npy_of_every_type_and_order(sennit, code):
    array = np.arange(-1, 29).reshape(2, 3, 5).astype(code)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for stored in (array, np.asfortranarray(swapped)):
        assert_same(as_read(sennit, stored, array), array)


@pytest.mark.parametrize(("version", "shape"), [(1, ()), (2, (7,)), (3, (2, 1, 3)), (1, (0, 3))])
def test_npy_versions_and_ranks(sennit, version, shape):
    array = random_array(*shape)
    with (sennit.folder / "array").open("wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
    assert_same(as_read(sennit, "array", array), array)


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_onnx_tensor(sennit, shape):
    array = random_array(*shape)
    (sennit.folder / "array").write_bytes(numpy_helper.from_array(array).SerializeToString())
    assert_same(as_read(sennit, "array", array), array)


def test_safetensors_give_inputs_by_name(sennit):
    a, b = random_array(2, seed=1), random_array(2, seed=2)
    both = write_safetensors(sennit.new_path(), b=b, spare=a + b, a=a)
    for options in (["-i", both], ["-i", f"a={both}", "-i", f"b={both}"]):
        assert_same(np.stack(sennit.run(identity(a=a, b=b), {}, *options)), np.stack([a, b]))
    assert_same(as_read(sennit, write_safetensors(sennit.new_path(), lone=a), a), a)
    assert "none of its 3 tensors is called 'x'" in sennit.error("run", identity(x=a), "-i", both)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("is_zip64", [False, True])
def test_npz_gives_inputs_by_name_or_position(sennit, monkeypatch, save, is_zip64):
    if is_zip64:
        # Every size and offset then takes the form that it has beyond 2 GB.
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    a, b = random_array(30, 50, seed=1), random_array(30, 50, seed=2)
    save(sennit.folder / "named.npz", b=np.asfortranarray(b), größe=a + b, a=a.astype(">f8"))
    save(sennit.folder / "listed.npz", a, b)
    for file in ["named.npz", "listed.npz"]:
        assert_same(np.stack(sennit.run(identity(a=a, b=b), {}, "-i", file)), np.stack([a, b]))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused(sennit, save):
    array, file = random_array(5), sennit.folder / "array.npz"
    save(file, x=array)
    content = file.read_bytes()
    content_byte = content.index(b"PK\1\2") - 6
    file.write_bytes(content[:content_byte] + b"?" + content[content_byte + 1 :])
    assert "array.npz: array 'x': its " in sennit.error("run", identity(x=array), "-i", file)


def test_an_npz_of_objects_is_refused(sennit):
    np.savez(sennit.folder / "objects.npz", x=np.array([{}]))
    message = sennit.error("run", identity(x=[1]), "-i", "objects.npz")
    assert "array 'x'" in message
    assert "'|O'" in message


@pytest.mark.parametrize(
    ("saved_array", "wanted"),
    [
        (np.array([0.1, -1e30, 1e-60, np.inf, np.nan]), "f4"),
        (np.float32([0.1, 65504]), "f2"),
        (np.array([-(2**31), 2**31 - 1]), "i4"),
        (np.array([0, 1]), "?"),
        (np.int32([-5, 7]), "i8"),
    ],
)
def test_other_widths_are_converted_with_a_notice(sennit, saved_array, wanted):
    expected = saved_array.astype(wanted)
    result = sennit.call("run", identity(x=expected), "-i", saved_array, "-o", "read.npy")
    assert "converted from" in result.stderr
    assert_same(np.load(sennit.folder / "read.npy"), expected)


@pytest.mark.parametrize(
    ("saved_array", "wanted", "cause"),
    [
        (np.array([0, 1e39]), "f4", "f64 to f32: element 1 is 1e+39"),
        (np.array([0, 2**31]), "i4", "i64 to i32: element 1 is 2147483648"),
        (np.array([0, -1]), "u8", "i64 to u64: element 1 is -1"),
        (np.array([0, 2]), "?", "i64 to bool: element 1 is 2"),
        (np.array([0, 1.5]), "i4", "expected i32[2], but got f64[2]"),
    ],
)
def test_a_conversion_that_changes_values_is_refused(sennit, saved_array, wanted, cause):
    message = sennit.error("run", identity(x=np.zeros(2, wanted)), "-i", saved_array)
    assert "'x'" in message
    assert cause in message


def test_paths_may_have_spaces_and_accents(sennit):
    folder, array = sennit.folder / "Données d'été 写真", random_array(3)
    folder.mkdir()
    model = sennit.save(identity(x=array)).rename(folder / "modèle (1).onnx")
    file = sennit.save(array).rename(folder / "entrée a=1.npy")
    sennit.environment["SENNIT_CACHE_DIR"] = str(folder / "mémoire cache")
    for word in [file, f"x={file}"]:
        report = sennit.json("run", model, "-i", word, "-o", folder / "résultats finaux")
        assert str(file) in str(report["inputs"][0]["source"])
        assert_same(np.load(folder / "résultats finaux" / "output_0.npy"), array)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_modes(sennit, mode):
    picture = noise(channels=4).convert(mode)
    file = saved(sennit, picture)
    assert_shows(as_read(sennit, file, [1, "h", "w", 4]), picture.convert("RGBA"))
    assert_shows(as_read(sennit, file, ["h", "w"]), picture.convert("L"), levels=0.51)


def test_png_keeps_16_bits(sennit):
    samples = np.random.default_rng(0).integers(0, 65536, (5, 7), np.uint16)
    tensor = as_read(sennit, saved(sennit, Image.fromarray(samples)), [5, 7])
    np.testing.assert_allclose(tensor, samples / 65535, rtol=1e-6)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_modes(sennit, mode, progressive):
    picture = noise(channels=4)
    picture = Image.merge("CMYK", picture.split()) if mode == "CMYK" else picture.convert(mode)
    file = saved(sennit, picture, "JPEG", progressive=progressive)
    with Image.open(file) as decoded:
        assert_shows(as_read(sennit, file, ANY_RGB), decoded.convert("RGB"), levels=1.01)


def test_a_jpeg_may_not_ask_for_more_work_than_it_holds(sennit):
    file = saved(sennit, noise(), "JPEG", progressive=True)
    whole, model = file.read_bytes(), identity(x=ANY_RGB)
    sizes = whole.index(b"\xff\xc2") + 5
    file.write_bytes(whole[:sizes] + struct.pack(">HH", 16000, 16000) + whole[sizes + 4 :])
    assert "cannot hold 16000x16000 pixels" in sennit.error("run", model, "-i", file)
    start = whole.index(b"\xff\xda")
    first_scan = whole[start : whole.index(b"\xff\xc4", start)]
    file.write_bytes(whole[:start] + first_scan * 500 + whole[start:])
    assert "too many scans in a JPEG" in sennit.error("run", model, "-i", file, status=3)


def test_pictures_count_against_the_memory_limit(sennit):
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "1M"
    file = saved(sennit, Image.new("1", (1000, 1000)))
    assert "SENNIT_MEMORY_LIMIT" in sennit.error("run", identity(x=[2, 2]), "-i", file, status=4)


@pytest.mark.parametrize(("kind", "orientation"), [*(("JPEG", n) for n in range(1, 9)), ("PNG", 6)])
def test_photos_are_turned_upright(sennit, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = saved(sennit, noise(), kind, exif=exif)
    with Image.open(file) as decoded:
        upright = ImageOps.exif_transpose(decoded)
    tensor = as_read(sennit, file, ANY_RGB)
    assert tensor.shape == (1, upright.height, upright.width, 3)
    assert_shows(tensor, upright, levels=1.01)


@pytest.mark.parametrize("size", [(16, 16), (150, 20), (31, 97)])
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_fits(sennit, fit, size):
    picture, bilinear = noise(64, 48), Image.Resampling.BILINEAR
    if fit == "letterbox":
        inner = ImageOps.contain(picture, size, bilinear)
        expected = Image.new("RGB", size, (114, 114, 114))
        expected.paste(inner, ((size[0] - inner.width) // 2, (size[1] - inner.height) // 2))
    else:
        expected = (ImageOps.fit if fit == "crop" else Image.Image.resize)(picture, size, bilinear)
    tensor = as_read(sennit, saved(sennit, picture), [1, size[1], size[0], 3], "--fit", fit)
    # Pillow rounds to whole levels after each of its two passes.
    assert_shows(tensor, expected, levels=1.01)


def test_normalization(sennit):
    options = ["--bgr", "--scale", "2/255", "--mean", "-0.5,0,1", "--std", "4"]
    tensor = as_read(sennit, saved(sennit, noise()), [1, 3, "h", "w"], *options)
    expected = (np.asarray(noise())[..., ::-1] / 127.5 - [-0.5, 0, 1]) / 4
    np.testing.assert_allclose(tensor[0].transpose(1, 2, 0), expected, atol=1e-6)


def test_u8_inputs_take_the_levels(sennit):
    levels = np.asarray(noise())
    assert_same(as_read(sennit, saved(sennit, noise()), levels), levels)


def test_run_says_what_it_did_to_a_picture(sennit):
    model, file = identity(x=["n", 3, "h", "w"]), saved(sennit, noise())
    options = ["--shape", "x=2x3x8x6", "--fit", "crop", "--mean", "0.5"]
    printed = sennit.call("run", model, "-i", file, *options).stdout
    assert "23x17 cropped to 6x8, repeated 2 times, RGB, NCHW, 0..1, mean 0.5" in printed


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_png_output(sennit, channels):
    levels = np.asarray(noise(channels=4))[..., :channels]
    planes = (levels.transpose(2, 0, 1)[None] / 255).astype(np.float32)
    for tensor in (levels, planes):
        sennit.call("run", identity(x=tensor), "-i", tensor, "-o", "x_out=picture.png")
        with Image.open(sennit.folder / "picture.png") as written:
            assert_same(np.asarray(written), levels.squeeze())


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["npy", "npz", "pb", "safetensors", "PNG", "JPEG"])
def test_truncated_files_are_refused(sennit, kind, share):
    array, file = random_array(1, 17, 23, 3), sennit.new_path()
    if kind == "npy":
        file = sennit.save(array)
    elif kind == "npz":
        with file.open("wb") as stream:
            np.savez(stream, x=array)
    elif kind == "pb":
        file.write_bytes(numpy_helper.from_array(array).SerializeToString())
    elif kind == "safetensors":
        write_safetensors(file, x=array)
    else:
        noise().save(file, kind)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    (message,) = sennit.error("run", identity(x=array), "-i", file).splitlines()
    assert message.startswith(f"sennit: {file}: ")
