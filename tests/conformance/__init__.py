"""Runs the conformance suites of others on Sennit. `./dev conformance` is the way in."""
