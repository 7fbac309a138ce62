import json

from support.graphs import skip_network

from sonoflow.cli.bench import bench

SMALL_BOARD = """
format = 1
part = "xc7z010clg400-1"
family = "zynq7"
clock_mhz = 100
crystal_mhz = 50
resources = { lut = 14_000, ff = 35_200, bram36 = 60, dsp = 6 }
"""


def test_a_network_with_a_skip_beside_stock_finn_on_the_same_dsps(tmp_path, capsys):
    (tmp_path / "small.toml").write_text(SMALL_BOARD)
    skip_network(24, 32).save(str(tmp_path / "skip.onnx"))
    options = {"board": str(tmp_path / "small.toml"), "model": str(tmp_path / "skip.onnx")}

    bench(**options, out=tmp_path / "out", as_json=True)
    ours, utmost, set_folding, best = designs = json.loads(capsys.readouterr().out)["designs"]
    assert utmost["fps"] > ours["fps"] and utmost["fps"] > best["fps"] >= set_folding["fps"]
    assert [design["basis"] for design in designs] == ["simulated", "calculated", *["FINN's estimate"] * 2]
    assert max(design["dsp"] for design in designs) == 6

    bench(**options, out=tmp_path / "out")
    assert f"{ours['cycles_per_frame']:,}" in capsys.readouterr().out
