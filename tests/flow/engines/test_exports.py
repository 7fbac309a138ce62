"""The exports that let `enhance` start without torch."""

import subprocess
import sys
from dataclasses import replace

import onnx
import pytest
from support.media import save_image

from sonoflow.flow.engines import exports
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.runner import cache
from sonoflow.model.networks import checkpoint
from sonoflow.quantize import export as exporter


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_the_shipped_export_is_the_default_model_s(tmp_path):
    model = ModelFile.find(None)
    width, height = model.frame()
    shipped = exports.SHIPPED / exports.export_name(model.path, width, height)
    assert list(exports.SHIPPED.iterdir()) == [shipped], "Run scripts/export_default_model.py"
    exporter.export(model.path, tmp_path / "now.onnx", width=width, height=height)
    then, now = (onnx.load(path).graph for path in (shipped, tmp_path / "now.onnx"))
    assert then.node == now.node
    for old, new in zip(then.initializer, now.initializer, strict=True):
        # Another processor may round a scale's last bit the other way.
        assert onnx.numpy_helper.to_array(old) == pytest.approx(onnx.numpy_helper.to_array(new), rel=1e-6)


def test_the_first_enhance_ever_imports_no_torch(tmp_path):
    scan, out = save_image(tmp_path / "scan.png"), tmp_path / "out.png"
    command = [sys.executable, "-X", "importtime", "-m", "sonoflow.cli.main", "enhance", scan, out]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
    assert out.exists() and "onnx" in imported and "torch" not in imported


def test_a_checkpoint_is_exported_again_only_when_it_or_the_frame_has_changed(tmp_path, monkeypatch):
    made = []

    def export(source, out, **frame):
        made.append(source)
        out.write_text(str(len(made)))

    def exported(width=64):
        exports.export_quickly(path, tmp_path / "out.onnx", width=width, height=48)
        return int((tmp_path / "out.onnx").read_text())

    monkeypatch.setattr(exporter, "export", export)
    path, stored = tmp_path / "mine.safetensors", checkpoint.read(checkpoint.locate("ssc-unet-small"))
    checkpoint.write(stored, path)
    assert [exported(), exported(), exported(72), exported()] == [1, 1, 2, 1]
    checkpoint.write(replace(stored, float_weights={}), path)
    assert exported() == 3
    for width in range(80, 200, 8):
        exported(width)
    assert len(list((tmp_path / "cache/sonoflow/exports").iterdir())) == cache.MOST_KEPT


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("a file in the folder's place")
    monkeypatch.setattr(exporter, "export", lambda source, out, **frame: out.write_text("exported"))
    exports.export_quickly(checkpoint.locate("unet"), tmp_path / "out.onnx", width=64, height=48)
    assert (tmp_path / "out.onnx").read_text() == "exported"


@pytest.mark.parametrize(
    "damage",
    [lambda kept: b"", lambda kept: kept[:-5], lambda kept: kept[:8] + b"?" + kept[9:]],
    ids=["empty", "cut short", "one wrong byte"],
)
def test_a_damaged_export_in_the_cache_is_made_again(damage, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(
        exporter, "export", lambda source, out, **frame: made.append(out.write_text("exported"))
    )
    exports.export_quickly(checkpoint.locate("unet"), tmp_path / "first.onnx", width=64, height=48)
    (kept,) = (tmp_path / "cache/sonoflow/exports").iterdir()
    kept.write_bytes(damage(kept.read_bytes()))
    for name in ("second.onnx", "third.onnx"):
        exports.export_quickly(checkpoint.locate("unet"), tmp_path / name, width=64, height=48)
        assert (tmp_path / name).read_text() == "exported"
    assert len(made) == 2
