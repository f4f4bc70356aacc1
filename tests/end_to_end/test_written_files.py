"""What the program leaves behind when a write fails, is killed or races with another."""

import ctypes
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import BINARY, model_from_text

MODEL = model_from_text(
    "g (float[N] x) => (float[1] small, float[N] large) { small = ReduceMax(x) large = Neg(x) }"
)
OLD, NEW = (np.full(100_000, value, np.float32) for value in (1, 2))


def run_limited(sennit, limit, array):
    """Runs into the folder `out`, after `limit` has run in the new process."""
    return subprocess.run(
        [BINARY, "run", sennit.save(MODEL), "-i", sennit.save(array), "-o", "out"],
        cwd=sennit.folder,
        env=sennit.environment,
        preexec_fn=limit,
        capture_output=True,
        text=True,
        check=False,
    )


def obey_permissions():
    """Root may write anywhere, unless it gives up that right. For other users this does nothing."""
    drop_capability, override_permissions = 24, 1  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE
    ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)


def run_with_room(sennit, room, on_excess, array):
    """No file may grow beyond `room` bytes. `on_excess` is what the signal for that does."""

    def limit():
        signal.signal(signal.SIGXFSZ, on_excess)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return run_limited(sennit, limit, array)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_runs(sennit):
    small, large = sennit.run(MODEL, {"x": NEW})
    assert small.tolist() == [2]
    np.testing.assert_array_equal(large, -NEW)


@pytest.mark.parametrize(
    ("on_excess", "status"), [(signal.SIG_IGN, 4), (signal.SIG_DFL, -signal.SIGXFSZ)]
)
def test_a_failed_or_killed_write_leaves_all_the_old_outputs(sennit, on_excess, status):
    sennit.call("run", MODEL, "-i", OLD, "-o", "out")
    before = contents(sennit.folder / "out")
    result = run_with_room(sennit, NEW.nbytes // 2, on_excess, NEW)
    assert result.returncode == status
    assert status < 0 or "out/output_1.npy: cannot write" in result.stderr
    assert contents(sennit.folder / "out") == before


@pytest.mark.parametrize(
    ("on_excess", "status"), [(signal.SIG_IGN, 0), (signal.SIG_DFL, -signal.SIGXFSZ)]
)
def test_a_failed_or_killed_write_leaves_no_cache_entry(sennit, on_excess, status):
    assert run_with_room(sennit, 200, on_excess, NEW[:3]).returncode == status
    assert not contents(sennit.folder / "cache")
    assert_runs(sennit)


def test_a_read_only_cache_is_no_error_and_stays_as_it_is(sennit):
    assert_runs(sennit)
    cache = sennit.folder / "cache"
    next(cache.iterdir()).unlink()
    before = contents(cache)
    cache.chmod(0o555)
    assert run_limited(sennit, obey_permissions, NEW).returncode == 0
    np.testing.assert_array_equal(np.load(sennit.folder / "out/output_1.npy"), -NEW)
    assert contents(cache) == before


def test_a_read_only_folder_keeps_its_outputs(sennit):
    sennit.call("run", MODEL, "-i", OLD, "-o", "out")
    before = contents(sennit.folder / "out")
    (sennit.folder / "out").chmod(0o555)
    result = run_limited(sennit, obey_permissions, NEW)
    assert (result.returncode, "Permission denied" in result.stderr) == (2, True)
    assert contents(sennit.folder / "out") == before


def test_a_replaced_output_keeps_its_permissions(sennit):
    file = sennit.save(OLD)
    file.chmod(0o600)
    sennit.call("run", MODEL, "-i", NEW, "-o", f"large={file}")
    assert (file.stat().st_mode & 0o777, np.load(file)[0]) == (0o600, -2)


def test_processes_share_a_cache(sennit):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_runs, [sennit] * 4))
    assert sennit.json("bench", MODEL, "-i", NEW, "--seconds", "0.01")["kernels_compiled"] == 0
    assert all(name.endswith(".kernel") for name in contents(sennit.folder / "cache"))


def test_a_damaged_cache_is_repaired(sennit):
    assert_runs(sennit)
    cache = sennit.folder / "cache"
    before = contents(cache)
    pipe, link, *_ = cache.iterdir()
    pipe.unlink()
    os.mkfifo(pipe)
    link.unlink()
    link.symlink_to(bystander := sennit.save(OLD))
    abandoned = cache / ".sennit-1-2"
    abandoned.write_bytes(b"half an entry")
    os.utime(abandoned, (0, 0))
    assert_runs(sennit)
    assert contents(cache).keys() == before.keys()
    assert np.load(bystander)[0] == 1
