"""Arguments in, messages out, and the two functions of the Python API."""
