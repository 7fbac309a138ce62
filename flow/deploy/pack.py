"""Makes a preset: another training's weights, for the hardware of a `--loadable` build."""

from pathlib import Path

from sonoflow.board.preset import Preset
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.engines.networks import BuildFolder
from sonoflow.flow.scoring.verdict import admit, failure_of
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.model.writing import check_replaceable, replacing


def pack_preset(build: BuildFolder, model: ModelFile, out: Path, *, accept_harm: bool = False) -> Preset:
    """The preset takes its name from its file."""
    build.check_loadable()
    model.check_quantized()
    check_replaceable(out, Preset.load, "preset")
    network = build.core.geometry
    with model.as_qonnx((network.width, network.height)) as qonnx:
        lowered = lower_file(qonnx, model.pixel_range, loadable=True)
    words = build.design.with_constants_of(lowered).graph.preset_words()
    note = admit(failure_of(model), accept_harm=accept_harm)
    preset = Preset(out.stem, build.core.build_id, words, note)
    with replacing(out) as temporary:
        preset.save(temporary)
    return preset
