"""The scans that `--data` names. They are read once, and only if a stage that runs asks for them."""

from functools import cached_property
from pathlib import Path

from sonoflow.flow.digests import folder_digest
from sonoflow.model.media.problems import Skipped
from sonoflow.model.scans import Data
from sonoflow.quantize.float_import.images import Images, read_images


class UserData:
    def __init__(self, folder: Path, skipped: Skipped, *, align: bool) -> None:
        """`skipped` takes the files that cannot be read, and `align` registers each pair."""
        self.folder, self._skipped, self._align = folder, skipped, align
        self._images: dict[int, Images] = {}

    @cached_property
    def digest(self) -> str:
        from sonoflow.model.media.files import input_files

        return folder_digest(self.folder, input_files(self.folder))

    @cached_property
    def whole(self) -> Data:
        from sonoflow.model.dataset import load_data

        return load_data([self.folder], align=self._align, skipped=self._skipped)

    @cached_property
    def split(self) -> tuple[Data, Data]:
        """For training, and from the patients held out."""
        from sonoflow.model.dataset import load_split

        return load_split([self.folder], align=self._align, skipped=self._skipped)

    def images(self, channels: int) -> Images:
        """As plain images, for a network that is neither grey nor trained on pairs."""
        if channels not in self._images:
            self._images[channels] = read_images([self.folder], channels, self._skipped)
        return self._images[channels]
