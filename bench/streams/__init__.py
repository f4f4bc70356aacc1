"""Whole jobs through unchanged libraries, in which every call brings a new input."""
