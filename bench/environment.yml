# The exporters of the benchmark models, and the runtimes that Sennit is measured against.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - torchvision=0.25
  - ultralytics=8.4.25
  - timm=1.0
  - transformers=5
  - onnxscript
  - onnx=1.21
  - numpy=2.5
  - tqdm=4.70
  - matplotlib-base=3.11
  - pip
  - pip:
      - onnxruntime==1.32.0
      - openvino==2026.5.1
      - ai-edge-litert==2.4.1
      - ncnn==1.0.20261020
      - pnnx==20261020
