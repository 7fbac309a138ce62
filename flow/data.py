"""The scans that `--data` names. They are read once, and only if a stage that runs asks for them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.flow.runner.digests import folder_digest
from sonoflow.model.data.scans import Data
from sonoflow.model.media.files import input_files
from sonoflow.model.media.problems import Skipped
from sonoflow.model.networks.checkpoint import Description
from sonoflow.quantize.float_import.images import Images, read_images

if TYPE_CHECKING:
    from sonoflow.model.data.training_set import TrainingSet


class UserData:
    def __init__(
        self, folder: Path, skipped: Skipped, *, scale: int, parent: Description | None = None
    ) -> None:
        """`skipped` takes unreadable files, `scale` is the network's, and `parent` is trained further."""
        self.folder, self._skipped, self._scale, self._parent = folder, skipped, scale, parent
        self._files = input_files(folder)  # now, so that a folder with none is refused at once
        self._images: dict[int, Images] = {}

    @cached_property
    def digest(self) -> str:
        return folder_digest(self.folder, self._files)

    @cached_property
    def whole(self) -> Data:
        from sonoflow.model.data.dataset import load_data

        return load_data([self.folder], align=self._scale == 1, skipped=self._skipped)

    @cached_property
    def training_set(self) -> "TrainingSet":
        """Split by patient, for training."""
        from sonoflow.model.data.training_set import load_training_set

        return load_training_set([self.folder], scale=self._scale, skipped=self._skipped, parent=self._parent)

    def images(self, channels: int) -> Images:
        """As plain images, for a network that is neither grey nor trained on pairs."""
        if channels not in self._images:
            self._images[channels] = read_images([self.folder], channels, self._skipped)
        return self._images[channels]
