"""Gives the build a quantized checkpoint: a copy of its model, or one fine-tuned on the user's scans."""

import shutil
from dataclasses import replace
from math import ceil

from sonoflow.flow import layout
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.learning import LearningStage


class Quantize(LearningStage):
    name = "quantize"
    needs = ("train",)
    outputs = (layout.CHECKPOINT, layout.TRAINING)
    weights = layout.CHECKPOINT

    def applies(self) -> bool:
        return self.request.model.description is not None

    def options(self) -> object:
        return [self.request.model.digest, self.data and self.data.digest, self.request.steps]

    def run(self, workspace: Workspace) -> None:
        if self.data is None:
            shutil.copyfile(self.request.model.path, workspace.output / self.weights)
            return

        from sonoflow.model.training.recipe import TRAINING_STEPS_PER_QAT_STEP, fine_tuning_recipe
        from sonoflow.quantize.finetune import fine_tune
        from sonoflow.quantize.precision import Precision

        request, description = self.request, self.request.model.description
        assert description
        recipe = fine_tuning_recipe(description.architecture)
        if request.steps:
            recipe = replace(recipe, steps=ceil(request.steps / TRAINING_STEPS_PER_QAT_STEP))
        fine_tune(
            self.folder / layout.FLOAT_CHECKPOINT if request.trains else request.model.path,
            self.data.training_set,
            workspace.output / self.weights,
            workdir=workspace.resume,
            recipe=recipe,
            precision=Precision(overrides=description.bits or {}),  # the model's own bit widths
        )
        self.keep_pictures(workspace)
