# Optimum, which needs older Hugging Face libraries than the other environments have.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - onnx=1.21
  - pip
  - pip:
      - optimum-onnx==0.1.0
      - onnxruntime==1.32.0
      - sentence-transformers==5.7.0
