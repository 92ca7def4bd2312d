"""Loading a model and answering with it: archives, ONNX, the pipeline and the Python API."""
