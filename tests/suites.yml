# An `onnx` package that still has the suites pytorch-converted, pytorch-operator and simple.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - onnx==1.21.0
