"""Renews the shipped QONNX of the default model, with which `sonoflow enhance` starts without torch."""

from sonoflow.flow.engines.exports import SHIPPED, export_name
from sonoflow.flow.engines.models import ModelFile
from sonoflow.quantize.export import export

model = ModelFile.find(None)
width, height = model.frame()
renewed = SHIPPED / export_name(model.path, width, height)
export(model.path, renewed, width=width, height=height)
for outdated in set(SHIPPED.iterdir()) - {renewed}:
    outdated.unlink()
