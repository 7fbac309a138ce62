"""One rule for each ONNX operator. Every module here is imported, so a new rule needs no other edit."""

from importlib import import_module
from pkgutil import iter_modules

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
