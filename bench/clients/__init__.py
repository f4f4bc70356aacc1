"""Checks the Python package with the programs of others: `./dev clients`."""
