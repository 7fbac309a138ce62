"""What the two stages that learn from the user's scans have in common."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.stage import BuildStage

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class LearningStage(BuildStage):
    weights: str  # the file that it learns

    def __init__(self, request: "Request", data: UserData | None) -> None:
        super().__init__(request)
        self.data = data

    def keep_pictures(self, workspace: Workspace) -> None:
        """They show none of the user's scans. The score stage draws those, if it is asked to."""
        (workspace.output / layout.TRAINING).mkdir(exist_ok=True)
        for picture in ("curves.png", "samples.png"):
            shutil.copyfile(workspace.resume / picture, workspace.output / self._kept(picture))

    def costly(self) -> Path | None:
        was_learned = (self.folder / self._kept("curves.png")).exists()  # and not copied
        return self.folder / self.weights if was_learned else None

    def _kept(self, picture: str) -> str:
        return f"{layout.TRAINING}/{self.name}-{picture}"
