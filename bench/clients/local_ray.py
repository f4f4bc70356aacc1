"""Runs a script on a Ray that keeps to this machine: `local_ray SCRIPT ARGUMENT...`."""

import os
import runpy
import sys
import tempfile
from pathlib import Path


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even when its
        # usage statistics are off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.update(
            HOME=home,
            RAY_USAGE_STATS_ENABLED="0",
            # On Linux too, this keeps every service on the loopback address.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        )
        import ray
        from ray._private.accelerators import get_all_accelerator_resource_names

        ray.init(
            address="local",
            num_cpus=3,
            num_gpus=0,
            # Ray does not look for an accelerator whose number it is told.
            resources=dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0),
            include_dashboard=False,
            object_store_memory=256 << 20,
            _temp_dir=home,
        )
        try:
            del sys.argv[0]
            runpy.run_path(sys.argv[0], run_name="__main__")
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main()
