"""`sennit explain`: a plan as JSON, as text and as a page."""

import re

from command_harness import NETWORK, SHARPEN, Page
from harness import (
    model_from_text,
)

JOINED_INPUTS = model_from_text(
    "g (float[2,3] a, float[2,3] b) => (float[2,6] y) { [join] y = Concat<axis=1>(a, b) }"
)


def test_json(sennit):
    plan = sennit.json("explain", NETWORK)
    assert {step["node"]: step["fused"] for step in plan["steps"]}["left"] == ["rectify"]
    assert [(p["node"], p["outcome"]) for p in plan["placements"]] == [("join", "in place")] * 2
    assert (plan["copies"], plan["duplicated_bytes"]) == ([], 0)
    assert plan["arena_bytes"] >= plan["peak_live_bytes"] >= 48 * 8 * 8 * 4
    assert plan["constant_bytes"] > 0
    assert plan["buffers"][plan["steps"][-1]["writes"][0]]["space"] == "output"


def test_options_reach_the_compiler(sennit):
    assert sennit.json("explain", NETWORK, "--disable", "in-place")["copies"]
    assert "neon" in sennit.json("explain", NETWORK, "--target", "neon")["target"]
    blocked = sennit.json("explain", NETWORK, "--layout", "blocked16")
    assert "blocked16" in {step["layout"] for step in blocked["steps"]}


def test_text_gives_the_reasons(sennit):
    plan = sennit.json("explain", JOINED_INPUTS)
    printed = sennit.call("explain", JOINED_INPUTS).stdout
    assert [copy["bytes"] for copy in plan["copies"]] == [24, 24]
    for entry in plan["placements"] + plan["copies"]:
        assert entry["reason"]
        assert entry["reason"] in printed
    assert re.search(r"copies +2 \(48 B\)", printed)


def test_needs_no_graph_constants(sennit):
    assert len(sennit.json("explain", SHARPEN)["steps"]) == 1


def test_dumps_every_stage(sennit):
    listed = re.search(r"STAGE:\{(.*?)\}", sennit.call("explain", "--help").stdout)
    model, stages = sennit.save(NETWORK), listed[1].split(",")
    dumps = {sennit.call("explain", model, "--dump", stage).stdout for stage in stages}
    assert len(dumps) > 1
    assert all(dumps)
    assert not any("\\x09" in dump for dump in dumps)
    assert sennit.json("explain", model, "--dump", stages[0])["dump"] in dumps


def test_page_draws_every_step_and_buffer(sennit):
    plan = sennit.json("explain", NETWORK, "--html", "page.html")
    page = Page(sennit.folder / "page.html")
    assert page.count("g", "step") == len(plan["steps"])
    assert page.count("rect", "buffer") == sum(b["space"] == "arena" for b in plan["buffers"])
    assert page.count("path", "joined") == 1
    assert "in place" in page.text
