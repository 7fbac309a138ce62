"""From a float ONNX network to QONNX: read it, place quantizers, calibrate them, and fine-tune."""
