# Converts the benchmark models for LiteRT. It pins other versions than the peers have.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - libgl
  - libglib
  - pip
  - pip:
      - onnx2tf==2.6.9
