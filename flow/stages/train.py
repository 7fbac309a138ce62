"""Adapts a named network's shipped weights to the user's scans, in floating point."""

import shutil
from dataclasses import replace

from sonoflow.flow import layout
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.learning import LearningStage


class Train(LearningStage):
    name = "train"
    outputs = (layout.TRAINING,)
    weights = layout.FLOAT_CHECKPOINT

    def applies(self) -> bool:
        return self.request.trains

    def options(self) -> object:
        request = self.request
        return [request.model.digest, self.data and self.data.digest, request.steps]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.model.training.loop import train
        from sonoflow.model.training.recipe import further_recipe

        model = self.request.model
        assert self.data and model.description
        if self.data.training_set.smoothed:  # then QAT starts from the quantized weights, and not from these
            (workspace.output / layout.TRAINING).mkdir(exist_ok=True)
            shutil.copyfile(model.path, workspace.output / self.weights)
            return
        # Minutes of training from nothing would give a poorer picture than the shipped weights do.
        recipe = further_recipe(model.description.architecture)
        train(
            model.path,
            self.data.training_set,
            workspace.output / self.weights,
            workdir=workspace.resume,
            recipe=replace(recipe, steps=self.request.steps or recipe.steps),
        )
        self.keep_pictures(workspace)
