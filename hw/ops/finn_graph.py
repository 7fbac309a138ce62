"""Importing this tells FINN and QONNX of the nodes in dataflow.onnx."""

import sonoflow.hw.finn.graph  # noqa: F401
