"""Renews the shipped QONNX of the default model, with which `sonoflow enhance` starts without torch."""

import shutil

from sonoflow.flow.exports import SHIPPED, export_name
from sonoflow.flow.models import ModelFile
from sonoflow.quantize.export import export

model = ModelFile.find(None)
width, height = model.frame()
shutil.rmtree(SHIPPED, ignore_errors=True)
export(model.path, SHIPPED / export_name(model.path, width, height), width=width, height=height)
