"""What the stages of a build have in common."""

from typing import TYPE_CHECKING

from sonoflow.flow.runner.running import Stage

if TYPE_CHECKING:  # a request counts by the values that `options` takes from it, and not by its code
    from sonoflow.flow.request import Request


class BuildStage(Stage):
    def __init__(self, request: "Request") -> None:
        self.request, self.folder = request, request.out

    @property
    def step(self) -> str:
        """The first value of `--until` that includes this stage."""
        return self.name

    def applies(self) -> bool:
        """Whether this kind of build has the stage at all."""
        return True

    def is_lacking(self) -> bool:
        """Whether it must run again for the sake of a file outside the build folder."""
        return False

    def conclude(self) -> None:
        """Follows the stage in every build, whether it ran or not. Raises if the build must stop."""
