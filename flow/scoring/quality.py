"""How good a network's output is: in figures, and in pictures."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from PIL import Image
from tqdm import tqdm

from sonoflow.board.display import difference, viewable
from sonoflow.board.metrics import agreement
from sonoflow.board.tiling import Frame
from sonoflow.flow.engines.networks import Network
from sonoflow.flow.results.score import PictureRow
from sonoflow.flow.scoring.samples import Sample, Samples
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.scoring import Enhance, Scores, finite_psnr

PICTURES = 4
DIFFERENCE_GAIN = 16


class Scorer:
    def __init__(self, network: Network) -> None:
        self._classes = network.geometry.classes
        self._integer, self._quantized = network.integer(), network.quantized()
        self._has_float_model = network.has_float_model
        self._floating = network.floating() if network.has_float_model else self._quantized

    def score(self, samples: Samples) -> dict[str, Any]:
        """Means against the reference, and how closely the accelerator follows the model it came from."""
        likeness = agreement if self._classes else finite_psnr
        with_float, with_brevitas, of_float, of_int = [], [], [], []

        def against_reference(trial: Trial, enhance: Enhance, output: Frame) -> Scores:
            if samples.toned_by:
                output = samples.toned_by.left_out_of(enhance)(trial.input)
            return Scores.of(trial, output)

        for sample in tqdm(samples, "Scoring", leave=False, disable=None):
            floating, exact = self._floating(sample.input), self._integer(sample.input)
            quantized = self._quantized(sample.input) if self._has_float_model else floating
            with_float.append(likeness(exact, floating))
            with_brevitas.append(likeness(exact, quantized))
            if isinstance(sample, Trial):
                of_float.append(against_reference(sample, self._floating, floating))
                of_int.append(against_reference(sample, self._integer, exact))
        return {
            "input": asdict(Scores.mean(of_int).input) if of_int else None,
            "float": asdict(Scores.mean(of_float).output) if of_float else None,
            "int": asdict(Scores.mean(of_int).output) if of_int else None,
            "int_vs_float_db": None if self._classes else fmean(with_float),
            "int_vs_brevitas_db": None if self._classes else min(with_brevitas),
            "class_agreement": fmean(with_float) if self._classes else None,
        }

    def save_pictures(self, samples: Samples, folder: Path) -> Iterator[PictureRow]:
        """Of a few of the samples, evenly spread."""
        folder.mkdir(exist_ok=True)
        for number, index in enumerate(range(0, len(samples), -(-len(samples) // PICTURES)), 1):
            files = {}
            for place, (caption, panel) in enumerate(self._panels(samples.make(index)).items(), 1):
                files[caption] = f"{number}-{place}.png"
                Image.fromarray(panel).save(folder / files[caption])
            yield PictureRow(name=samples.names[index], panels=files)

    def _panels(self, sample: Sample) -> dict[str, Frame]:
        floating, exact = self._floating(sample.input), self._integer(sample.input)
        panels = {
            "Input": viewable(sample.baseline if isinstance(sample, Trial) else sample.input),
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
        if isinstance(sample, Trial):
            panels["Reference"] = viewable(sample.reference)
        return panels
