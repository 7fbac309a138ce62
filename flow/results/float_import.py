"""train/import.json."""

from sonoflow.flow.results.record import Record


class ImportResults(Record):
    """Whether a float ONNX network, once quantized, stays close to the user's own file."""

    passed: bool
    text: str
