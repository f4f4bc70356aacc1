"""Checks that Sennit survives damaged models, heavy use and large graphs."""
