"""What the two stages that learn from the user's scans have in common."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class LearningStage(BuildStage):
    weights: str  # the file that it learns

    def __init__(self, request: "Request", data: UserData | None) -> None:
        super().__init__(request)
        self.data = data

    @property
    def _curves(self) -> str:
        return f"{layout.TRAINING}/{self.name}-curves.png"

    def keep_curves(self, workspace: Workspace) -> None:
        (workspace.output / layout.TRAINING).mkdir(exist_ok=True)
        shutil.copyfile(workspace.resume / "curves.png", workspace.output / self._curves)

    def costly(self) -> Path | None:
        was_learned = (self.folder / self._curves).exists()  # and not copied
        return self.folder / self.weights if was_learned else None
