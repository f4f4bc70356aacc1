# The libraries whose whole jobs `./dev bench --streams` times, on ONNX Runtime and on Sennit.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - onnx=1.21
  - numpy=2.5
  - pip
  - pip:
      - onnxruntime==1.32.0
      - fastembed==0.10.1
      - piper-tts==1.8.0
      - kokoro-onnx==0.6.1
