"""Models of many kinds, at several shapes each, set against ONNX Runtime."""
