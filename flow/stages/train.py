"""Trains a named network in floating point, on the user's scans."""

from dataclasses import replace

from sonoflow.flow import layout
from sonoflow.flow.runner import Workspace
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
        from sonoflow.model.training.recipe import default_recipe, further_recipe

        model = self.request.model
        assert self.data and model.description
        training_set, architecture = self.data.training_set, model.description.architecture
        # One fitted probe is too little to learn from nothing, so the shipped weights are adapted to it.
        adapts = training_set.fit is not None
        recipe = further_recipe(architecture) if adapts else default_recipe(architecture)
        train(
            model.path if adapts else architecture,
            training_set,
            workspace.output / self.weights,
            workdir=workspace.resume,
            recipe=replace(recipe, steps=self.request.steps or recipe.steps),
        )
        self.keep_pictures(workspace)
