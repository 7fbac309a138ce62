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
        return self.applies() and [request.model.digest, self.data and self.data.digest, request.steps]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.model.material import material_of
        from sonoflow.model.recipe import default_recipe
        from sonoflow.model.training import train

        assert self.data and self.request.model.description
        architecture = self.request.model.description.architecture
        recipe = default_recipe(architecture)
        recipe = replace(recipe, steps=self.request.steps or recipe.steps)
        out = workspace.output / self.weights
        train(
            architecture,
            material_of(*self.data.split, scale=architecture.scale),
            out,
            workdir=workspace.resume,
            recipe=recipe,
        )
        self.keep_curves(workspace)
