"""Every setting of a training run, and the named recipes. Needs no torch."""

from dataclasses import asdict, dataclass, replace
from math import inf
from typing import Literal

from sonoflow.board.errors import UsageError
from sonoflow.model.networks import architecture
from sonoflow.model.networks.architecture import Architecture

RecipeName = Literal["default", "paper"]
TRAINING_STEPS_PER_QAT_STEP = 3  # where one count of steps is given for both
_POSITIVE = (
    "steps",
    "batch",
    "patches_per_view",
    "learning_rate",
    "rate_without_scans",
    "discriminator_width",
    "sharper_beam",
)


@dataclass(frozen=True)
class Recipe:
    """The defaults suit the U-Nets. A weight of zero switches a loss off."""

    steps: int = 6000
    seed: int = 0
    batch: int = 16  # patches for each process
    patch: int = 64  # the side of a target patch
    patches_per_view: int = 20  # fewer make the batches more varied, and take more time to simulate

    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = 5e-3
    decay: Literal["linear", "exponential"] = "linear"  # to zero, or to a tenth
    rate_without_scans: float = 0.01  # times the rate, for trained weights that get only a handheld's frames
    # The first steps, in which batch norms measure their input. A batch's mean brightness is noise to a
    # network that must keep the grey level, so they are fixed afterwards, as they are in the hardware.
    norm_steps: int = 500
    norm_share: float = 0.5  # the most that those may be of a short run
    # The first steps, in which the estimate and the gate are each taught by themselves, and need not move
    # with the input. A new network's estimate is poor, so it would open its gate and learn nothing more.
    first_lessons: float = 0.25
    bfloat16: bool = False  # for the convolutions: quicker on a processor that has it, and slow on others

    l1: float = 40
    differential: float = 25
    mse: float = 500
    decibels: float = 2.5
    flat: float = 6  # of a gate that is not wide open over a flat area
    jamming: float = 1  # of a gate that is stuck open over tissue that should change
    contrast: float = 3.5  # of planted lesions
    movement: float = 60  # of an output that does not move with its input
    evenness: float = 300  # of plain tissue that is smoothed more in one place than in the next
    texture: float = 0  # of plain tissue that keeps less speckle than its target
    false_points: float = 400  # of bright dots in plain tissue
    beads: float = 300  # of grains that are too bright, in layers and streaks
    dots: float = 8000  # of sharp dots there
    peaks: float = 16_000  # of reflectors that lose their height
    hollows: float = 300  # of cysts that lose their depth
    shadows: float = 350  # of local brightness that is wrong
    halos: float = 0  # of tissue that turns brighter or darker beside lettering and lines
    emphasis: float = 14  # a wire has few pixels, so each counts this many times more in l1 and differential
    layer_emphasis: float = 3  # likewise for a layer's, and for the bright parts of streaks
    clean_emphasis: float = 0  # likewise for the bright structures of a clean scan
    adversarial: float = 0

    adversarial_share: float = 0.05  # the last steps, in which the discriminator takes part
    discriminator_width: int = 8
    projection: bool = True  # whether a super-resolution discriminator sees the small image

    # A simulated view's target, as views.py explains it.
    sharper_beam: float = 0.38  # the width of its beam, over the input's
    keep: float = 0.27  # the share of the input's speckle that it keeps
    least_texture: float = 6.9  # it keeps more where that would leave fewer grey levels of speckle
    paired_keep: float = 0.21  # the share that the target of a user's own pair keeps

    # Shares of the views. The rest are the user's pairs, or the probe's where there are none.
    paired_share: float = 0.3  # of a real pair's views: set aside for the pair, before the others are shared
    probe_share: float = 0.3  # through a random probe
    clean_share: float = 0.25  # real scans, unchanged on both sides
    plain_share: float = 0.6  # of the simulated ones: in plain tissue, not in a scan's anatomy
    beam_line_share: float = 0.1  # of those through a random probe: as a beamformer gives them
    marked_share: float = 0.3  # of every kind: with lettering, lines or a flat surround drawn on both sides
    # Shares of a batch that repeat another of its patches.
    twin_share: float = 0.0625  # with lesions planted in it, and for `halos` once more with annotations
    moved_share: float = 0.125  # moved by a few pixels

    def __post_init__(self) -> None:
        numbers = {name: value for name, value in asdict(self).items() if not isinstance(value, str)}
        for name, value in numbers.items():
            if not 0 <= value < inf or (name in _POSITIVE and value == 0):
                raise UsageError(
                    f"{name} must be {'positive' if name in _POSITIVE else 'zero or more'}, not {value}."
                )
            if name.endswith(("_share", "keep", "first_lessons")) and value > 1:
                raise UsageError(f"{name} is a share, so it can be at most 1, not {value}.")
        if self.patch % 8 or self.patch < 32:
            raise UsageError(f"A patch must be a multiple of 8, and at least 32, not {self.patch}.")
        if self.probe_share + self.clean_share > 1:
            raise UsageError("probe_share + clean_share can be at most 1.")
        if self.twin_share + self.moved_share > 0.5:
            raise UsageError("twin_share + moved_share can be at most 0.5.")
        if not (self.l1 or self.differential or self.mse or self.decibels):
            raise UsageError("One of l1, differential, mse and decibels must be above zero.")

    @property
    def adds_to_the_pairs(self) -> bool:
        return any((self.probe_share, self.clean_share, self.marked_share, self.twin_share, self.moved_share))


_PIXEL_LOSSES_ALONE = Recipe(
    l1=100,
    differential=80,
    mse=4000,
    decibels=0,
    flat=0,
    jamming=0,
    contrast=0,
    movement=0,
    evenness=0,
    false_points=0,
    beads=0,
    dots=0,
    peaks=0,
    hollows=0,
    shadows=0,
    emphasis=0,
    layer_emphasis=0,
    paired_keep=0,
    adversarial=1,
    probe_share=0,
    clean_share=0,
    twin_share=0,
    moved_share=0,
    marked_share=0,
)
_PAPERS = replace(
    _PIXEL_LOSSES_ALONE,
    norm_steps=10**9,
    norm_share=1,
    optimizer="adam",
    decay="exponential",
    adversarial_share=1,
    discriminator_width=64,
)


def default_recipe(network: Architecture) -> Recipe:
    if network.scale == 1:
        if network.paper:
            return replace(_PAPERS, steps=100_000, patch=128, learning_rate=5e-5, mse=0)
        return Recipe()
    if network.paper:
        return replace(_PAPERS, steps=300_000, patch=96, learning_rate=1e-4, l1=0, differential=0, mse=100)
    return replace(
        _PIXEL_LOSSES_ALONE,
        steps=3000,
        batch=8,
        patch=128,
        learning_rate=2e-3,
        differential=0,
        adversarial=0.01,
    )


def further_recipe(network: Architecture) -> Recipe:
    """For weights that are already trained, and have only to adapt to a user's probe."""
    recipe = default_recipe(network)
    if network.paper or network.scale > 1:
        return recipe
    return _well_inside_the_limits(
        replace(recipe, steps=3000, plain_share=0.75, seed=2, learning_rate=2e-3, first_lessons=0)
    )


def fine_tuning_recipe(network: Architecture) -> Recipe:
    """For quantization-aware fine-tuning, which only has to win back what rounding lost."""
    recipe = replace(default_recipe(network), seed=1, norm_steps=0, first_lessons=0, adversarial=0)
    if network.paper:
        return replace(recipe, steps=2000)
    if network.scale > 1:
        return replace(recipe, steps=1000, learning_rate=1e-3)
    # Rounding flickers, since it falls differently on each phase of the strides.
    return replace(_well_inside_the_limits(recipe), steps=1500, learning_rate=1e-3, movement=450)


def _well_inside_the_limits(recipe: Recipe) -> Recipe:
    """A user's run is short and has one try, so it gives up a little sharpness for room under each limit.

    Trained weights already draw few false dots, and more of that term only fades true spots.
    Mild speckle is what a gate treats least evenly. It is rare, so the run needs many views to meet it often.
    """
    return replace(
        recipe,
        patches_per_view=6,
        flat=60,
        jamming=40,
        contrast=10,
        movement=100,
        evenness=900,
        texture=150,
        dots=2500,
        hollows=400,
        shadows=800,
        halos=400,
        least_texture=7.4,
        probe_share=0.38,
        clean_share=0.22,
        twin_share=0.125,
    )


def named_recipe(name: str, kind: RecipeName = "default") -> tuple[Architecture, Recipe]:
    network = (architecture.PAPER if kind == "paper" else architecture.DEFAULT)[name]
    return network, default_recipe(network)
