"""How the shipped weights are known to fail. docs/model-card.md has the same list, with its figures."""

from sonoflow.flow.report.model import Findings, KnownFailure

OF_ENHANCEMENT = {
    "Small bright structures are narrowed": (
        "A calcification can look smaller than it is. Measure sizes on the input."
    ),
    "Small bright spots fade": "A spot of a few pixels loses some of its contrast.",
    "Speckle can become a false finding": (
        "Coarse speckle is sometimes joined into a streak, or a dark patch is given a crisp edge. "
        "Check any small finding in the input."
    ),
    "Speckle texture is reduced": "Tissue looks smoother than in the input, and its texture is no finer.",
    "Partly filtered images can come out uneven": (
        "The network may treat one region and leave the next alone. A lower strength softens this."
    ),
    "Small cysts lose contrast": "This affects those under twice the width of the point spread function.",
    "The input's artefacts stay": "Haze, noise and grating lobes can look more like tissue once smoothed.",
    "Small grey lettering can dim": "Draw annotations after the core.",
    "A drawn line can leave a faint band beside it": "This shows in speckle. Draw lines after the core.",
    "Branching Doppler flow is thinned": "Draw the flow after the core, or mask it.",
}
OF_SUPER_RESOLUTION = {
    "Super-resolution undoes only bicubic downsampling": (
        "A scanner that beamforms fewer lines makes a different small image."
    ),
}
OF_BOTH = {
    "The training data is narrow": (
        "It is grey B-mode of breast, fetal head and carotid, with simulated degradation. "
        "The network sees one frame at a time."
    ),
}


def known_failures(report: Findings) -> list[KnownFailure]:
    if report.verdict is None:  # sonoflow did not train this network
        return []
    own = OF_ENHANCEMENT if report.frame == report.output_frame else OF_SUPER_RESOLUTION
    return [KnownFailure(title=title, detail=detail) for title, detail in (own | OF_BOTH).items()]
