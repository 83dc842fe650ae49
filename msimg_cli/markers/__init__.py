"""Markers: the ions that a model's answers rest on. Only its ONNX graphs are asked, so any model will do."""
