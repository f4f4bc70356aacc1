# Arm's TOSA and data-graph tools, which serve as oracles and peers.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - tosa-tools==2026.11.0
      - ai-ml-sdk-model-converter==0.11.0
      - ai-ml-sdk-vgf-library==0.11.0
      - ai-ml-sdk-scenario-runner==0.11.0
      - ai-ml-emulation-layer-for-vulkan==0.11.0
