import json

from support.graphs import skip_network

from sonoflow.cli.bench import bench

SMALL_BOARD = """
format = 1
part = "xc7z010clg400-1"
family = "zynq7"
clock_mhz = 100
crystal_mhz = 50
resources = { lut = 8_000, ff = 35_200, bram36 = 60, dsp = 6 }
"""


def test_a_network_with_a_skip_passes_finns_roof_and_the_baselines(tmp_path, capsys):
    (tmp_path / "small.toml").write_text(SMALL_BOARD)
    skip_network(24, 32).save(str(tmp_path / "skip.onnx"))
    options = {"board": str(tmp_path / "small.toml"), "model": str(tmp_path / "skip.onnx")}

    bench(**options, out=tmp_path / "out", as_json=True)
    ours, roof, *baselines = designs = json.loads(capsys.readouterr().out)["designs"]
    assert ours["fps"] > roof["fps"] > max(baseline["fps"] for baseline in baselines)
    assert [design["basis"] for design in designs] == ["simulated", *["calculated"] * 3]
    assert max(design["dsp"] for design in designs) == 6

    bench(**options, out=tmp_path / "out")
    assert f"{ours['cycles_per_frame']:,}" in capsys.readouterr().out
