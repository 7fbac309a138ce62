"""A study's table, and the SSC U-Net paper's line-profile figure."""

from pathlib import Path
from statistics import fmean, stdev

import numpy as np
from matplotlib.figure import Figure
from rich import box
from rich.table import Column, Table

from sonoflow.board.metrics import width_at_6db
from sonoflow.model.networks.inference import enhancer
from sonoflow.model.simulation.phantoms.imaging import DYNAMIC_RANGE_DB, PIXEL_MM
from sonoflow.model.simulation.phantoms.pairs import Phantom
from sonoflow.model.simulation.phantoms.score import PROFILE_REACH, lateral_profile
from sonoflow.model.study.cross_validation import Row
from sonoflow.model.study.methods import FULL, NO_DIFFERENTIAL

COLUMNS = {  # a figure's heading and decimals
    "psnr": ("PSNR, dB", 2),
    "ssim": ("SSIM", 3),
    "mutual_information": ("MI, bits", 2),
    "gcnr": ("gCNR", 3),
    "contrast_resolution": ("CR", 3),
    "width_at_6db_mm": ("-6 dB width, mm", 2),
    "fwhm_mm": ("FWHM, mm", 2),
}


def cells(rows: list[Row]) -> list[list[str]]:
    """The headings, then for each row the mean of its folds and their standard deviation."""

    def cell(row: Row, key: str) -> str:
        values, decimals = [fold[key] for fold in row.folds], COLUMNS[key][1]
        return f"{fmean(values):.{decimals}f} ± {stdev(values):.{decimals}f}"

    keys = list(rows[0].folds[0])
    headings = ["method", *(COLUMNS[key][0] for key in keys)]
    return [headings, *([row.name, *(cell(row, key) for key in keys)] for row in rows)]


def markdown_table(rows: list[Row]) -> str:
    headings, *body = cells(rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in (headings, ["---"] * len(headings), *body))


def terminal_table(rows: list[Row]) -> Table:
    (method, *figures), *body = cells(rows)
    table = Table(
        method, *(Column(name, justify="right", width=6) for name in figures), box=box.SIMPLE, padding=0
    )
    for name, *values in body:
        table.add_row(name, *(value.replace(" ± ", "\n±") for value in values))  # to fit 80 columns
    return table


def draw_line_profile(rows: list[Row], phantom: Phantom, path: Path) -> None:
    """Across a point near the phantom's centre, with and without the differential loss."""
    networks = {row.name: row.network for row in rows if row.network}
    images = {
        "Low quality": phantom.low,
        "No differential loss": enhancer(networks[NO_DIFFERENTIAL])(phantom.low),
        "Differential loss": enhancer(networks[FULL])(phantom.low),
        "High quality": phantom.high,
    }
    middle = len(phantom.low) // 2
    point = min(phantom.points, key=lambda point: np.hypot(point.row - middle, point.column - middle))
    across = np.arange(-PROFILE_REACH, PROFILE_REACH + 1)
    figure = Figure(figsize=(10, 5), layout="constrained")
    panels = figure.subplots(2, len(images), sharey="row")
    for (title, image), picture, plot in zip(images.items(), *panels, strict=True):
        picture.imshow(image[np.ix_(point.row + across, point.column + across)], "gray", vmin=0, vmax=255)
        picture.axhline(PROFILE_REACH, color="red", linewidth=0.6)
        picture.set(title=title, xticks=[], yticks=[])
        profile = lateral_profile(image, point)
        width = PIXEL_MM * width_at_6db(profile, dynamic_range_db=DYNAMIC_RANGE_DB)
        plot.plot(PIXEL_MM * across, profile, color="red")
        plot.set(title=f"{width:.2f} mm at -6 dB", xlabel="lateral distance, mm", ylim=(0, 255))
    panels[1, 0].set_ylabel("grey level")
    figure.savefig(path, dpi=80)
