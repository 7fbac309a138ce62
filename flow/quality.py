"""How good a network's output is: in figures, and in pictures."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from PIL import Image
from tqdm import tqdm

from sonoflow.board.display import difference, viewable
from sonoflow.board.metrics import SSIM_WINDOW, agreement, psnr
from sonoflow.board.tiling import Frame, pad
from sonoflow.flow.networks import Network
from sonoflow.flow.samples import Sample, Samples, is_grey
from sonoflow.model.evaluation.folder import EQUAL_DB, Score
from sonoflow.model.evaluation.harm import measure_harm

PICTURES = 4
DIFFERENCE_GAIN = 16


@dataclass(frozen=True)
class Comparison:
    """One sample's row of pictures."""

    name: str
    panels: dict[str, Frame]  # grey or RGB, by their captions

    def save(self, folder: Path, number: int) -> dict[str, Any]:
        """Writes the panels as PNG files, and returns the name with each caption's file."""
        folder.mkdir(exist_ok=True)
        files = {caption: f"{number}-{place}.png" for place, caption in enumerate(self.panels, 1)}
        for caption, file in files.items():
            Image.fromarray(self.panels[caption]).save(folder / file)
        return {"name": self.name, "panels": files}


class Judge:
    def __init__(self, network: Network) -> None:
        self._network, self._classes = network, network.geometry.classes
        self._integer, self._quantized = network.integer(), network.quantized()
        self._floating = network.floating() if network.has_float_model else None

    def score(self, samples: Samples) -> dict[str, Any]:
        """Means against the reference, and how closely the accelerator follows the model it came from."""
        scores: dict[str, list[Score]] = defaultdict(list)
        with_float, with_brevitas = [], []
        likeness = agreement if self._classes else _decibels
        for sample in tqdm(samples, "scoring", leave=False, disable=None):
            exact, quantized = self._integer(sample.input), self._quantized(sample.input)
            floating = self._floating(sample.input) if self._floating else quantized
            with_float.append(likeness(exact, floating))
            with_brevitas.append(likeness(exact, quantized))
            if sample.baseline is not None and sample.reference is not None:
                for name, image in {"input": sample.baseline, "float": floating, "int": exact}.items():
                    scores[name].append(_score(image, sample.reference))
        means = {name: asdict(Score.mean(each)) for name, each in scores.items()}
        return {
            **{name: means.get(name) for name in ("input", "float", "int")},
            "int_vs_float_db": None if self._classes else fmean(with_float),
            "int_vs_brevitas_db": None if self._classes else min(with_brevitas),
            "class_agreement": fmean(with_float) if self._classes else None,
        }

    def harm(self) -> dict[str, float | None] | None:
        """On test sheets made of pydicom's scans."""
        geometry = self._network.geometry
        if not is_grey(geometry):
            return None
        return asdict(measure_harm(self._network.integer_untiled(), scale=geometry.scale))

    def compare(self, samples: Samples) -> Iterator[Comparison]:
        """A few of the samples, evenly spread."""
        for index in range(0, len(samples), -(-len(samples) // PICTURES)):
            yield Comparison(samples.names[index], self._panels(samples.make(index)))

    def _panels(self, sample: Sample) -> dict[str, Frame]:
        floating, exact = (self._floating or self._quantized)(sample.input), self._integer(sample.input)
        panels = {
            "Input": viewable(sample.input if sample.baseline is None else sample.baseline),
            "Float model": viewable(floating, classes=self._classes),
            "Accelerator": viewable(exact, classes=self._classes),
        }
        if self._classes:
            caption = f"Where the classes differ: {1 - agreement(exact, floating):.2%} of the pixels"
            panels[caption] = difference(exact, floating, gain=255)
        else:
            largest = difference(exact, floating, gain=1).max()
            caption = f"Difference from float ×{DIFFERENCE_GAIN}, at most {largest} of 255"
            panels[caption] = viewable(difference(exact, floating, gain=DIFFERENCE_GAIN))
        if sample.reference is not None:
            panels["Reference"] = viewable(sample.reference)
        return panels


def _decibels(image: Frame, other: Frame) -> float:
    return min(psnr(image, other), EQUAL_DB)


def _score(image: Frame, reference: Frame) -> Score:
    """A frame smaller than SSIM's window is mirrored to fill it."""
    height, width = (max(side, SSIM_WINDOW) for side in image.shape[:2])
    return Score.of(pad(image, height, width), pad(reference, height, width))
