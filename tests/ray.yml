# Ray Data, on which `./dev clients` runs examples/ray.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - ray[data]==2.60.0
      - pillow==13.0.0
