"""Names in a model cannot control the terminal, break JSON or add markup to a page."""

import json

import pytest
from onnx import helper

from command_harness import (
    QUICKLY,
    Page,
    assert_refused,
)
from harness import (
    model_from_nodes,
)

MARKUP = "\"'></script></svg><img src=x onerror=alert(1)>&amp;"
NAME = MARKUP.encode() + "é\x1b[2J\x07\x9b\u202e".encode() + b"\xff\xc0\xaf\xed\xa0\x80\xe2"
SHOWN = MARKUP + r"é\x1b[2J\x07\xc2\x9b\xe2\x80\xae\xff\xc0\xaf\xed\xa0\x80\xe2"


@pytest.fixture
def model(sennit):
    """Protobuf refuses invalid UTF-8, so a placeholder is replaced in the serialized bytes."""
    name = "@" * len(NAME)
    nodes = [
        helper.make_node("Relu", [f"x{name}"], [f"r{name}"], f"relu{name}"),
        helper.make_node("Concat", [f"r{name}", f"x{name}"], [f"c{name}"], name, axis=1),
        helper.make_node("Softmax", [f"c{name}"], [f"y{name}"], f"softmax{name}"),
    ]
    model = model_from_nodes(nodes, {f"x{name}": [2, 3]}, [f"y{name}"])
    helper.set_model_props(model, {name: name})
    path = sennit.folder / "<b>model.onnx"
    path.write_bytes(model.SerializeToString().replace(name.encode(), NAME))
    return path


@pytest.mark.parametrize(
    "command", [["info"], ["explain"], ["check"], ["bench", "--profile", *QUICKLY]]
)
def test_on_the_terminal_and_in_json(sennit, model, command):
    printed = sennit.call(*command, model).stdout
    assert SHOWN in printed
    assert printed.replace("\n", "").isprintable()
    encoded = sennit.call(*command, model, "--json").stdout
    assert encoded.isascii()
    assert "\ufffd" in str(json.loads(encoded))


def test_in_an_error(sennit, model):
    assert_refused(sennit, ["run", model], SHOWN)


def test_in_the_page(sennit, model):
    sennit.call("bench", model, *QUICKLY, "--html", "page.html")
    page = Page(sennit.folder / "page.html")
    assert SHOWN in page.text
    for tag, attributes in page.elements:
        assert tag not in {"script", "img", "b", "link"}
        assert not {"src", "onerror"} & set(attributes)
        assert attributes.get("href", "#").startswith("#")
