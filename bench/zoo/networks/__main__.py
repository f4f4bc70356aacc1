"""Exports the network named on the command line. Leaves temporary files in the current folder."""

import importlib
import sys

from bench.zoo.catalog import NETWORKS

if __name__ == "__main__":
    network = NETWORKS[sys.argv[1]]
    exporter = importlib.import_module(f"bench.zoo.networks.{network.exporter}")
    exporter.export(network.name, network.file)
