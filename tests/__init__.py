"""The tests. It is a regular package so that it wins over the `tests` that Arm's tools install."""
