"""Export to ONNX. Each part of a model becomes a function from tensors to tensors."""
