"""Benchmark models, and Sennit measured on them against other runtimes."""
