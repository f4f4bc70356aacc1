"""Writes TOSA graphs with Arm's tools, and times the benchmark models in that form."""
