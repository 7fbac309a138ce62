"""Exports Brevitas's ESPCN example (RGB, W4A4, enlarging by 2) for docs/benchmarks.md.

    python scripts/export_espcn.py SIDE FILE.onnx

The weights learn for a few seconds from one of scikit-image's pictures, so that the output is an image.
They serve to measure the rate and to prove the RTL, and are of no other use.
"""

import sys
from pathlib import Path

import torch
from brevitas.export import export_qonnx
from brevitas_examples.super_resolution.models import get_model_by_name
from skimage.data import astronaut
from torch.nn.functional import avg_pool2d, l1_loss

STEPS, BATCH, PATCH = 100, 4, 32


def main(side: int, out: Path) -> None:
    torch.manual_seed(0)
    picture = torch.from_numpy(astronaut()).permute(2, 0, 1) / 255
    network = get_model_by_name("quant_espcn_x2_w4a4_base")
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for corners in torch.randint(picture.shape[1] - PATCH, (STEPS, BATCH, 2)):
        patches = torch.stack([picture[:, top : top + PATCH, left : left + PATCH] for top, left in corners])
        optimizer.zero_grad()
        l1_loss(network(avg_pool2d(patches, 2)), patches).backward()
        optimizer.step()

    # The call that the example's own script makes, which cannot be imported without torchvision.
    export_qonnx(network.eval(), torch.zeros(1, 3, side, side), str(out), opset_version=11)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
