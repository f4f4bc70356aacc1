"""Seeded random operators repeat from one session to the next, and not from run to run."""

import numpy as np
import pytest

from harness import model_from_text
from sennit import ort


def three_runs(attributes):
    model = model_from_text(
        f"g (float[N] x) => (float[N] y) {{ y = RandomUniformLike{attributes}(x) }}"
    )
    session = ort.InferenceSession(model.SerializeToString())
    return [session.run(None, {"x": np.zeros(size, "f4")})[0][:4].tolist() for size in (4, 4, 5)]


@pytest.fixture(autouse=True)
def _no_seed_afterwards(monkeypatch):
    monkeypatch.setattr(ort._session, "_seed", None)


def test_a_seed_of_the_node_moves_on_across_runs_and_shapes():
    runs = three_runs("<seed = 3.0>")
    assert len(set(np.ravel(runs))) == 12
    assert runs == three_runs("<seed = 3.0>")


def test_set_seed_decides_the_numbers_of_later_sessions():
    assert three_runs("") != three_runs("")
    ort.set_seed(7)
    runs = three_runs("")
    assert len(set(np.ravel(runs))) == 12
    assert runs == three_runs("")
    ort.set_seed(-7)
    assert runs != three_runs("")
