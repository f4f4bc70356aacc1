"""The benchmark of compute shaders."""
