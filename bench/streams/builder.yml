# ONNX Runtime's builder of language models and its quantizer. The former needs a newer Transformers than Optimum takes.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - onnx=1.21
  - pip
  - pip:
      - onnx-ir==1.2.0
      - onnxruntime==1.32.0
      - onnxruntime-genai==0.18.0
      - transformers==5.27.1
