"""Coverage-guided fuzzers for the readers and importers."""
