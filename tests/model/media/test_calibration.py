"""The size of a pixel in millimetres, as each format states it."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from pydicom import examples
from support.media import SCAN, dicom, region, save_dicom, save_image

from sonoflow.model.media.files import open_source

IN_CM = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}


def sides(path):
    return [(round(each.width_mm, 4), round(each.height_mm, 4)) for each in open_source(path).calibrations]


def test_each_half_of_a_split_screen_has_its_own_scale(tmp_path):
    halves = [
        region(0, 0, 31, 47, PhysicalDeltaX=0.01, PhysicalDeltaY=0.02, **IN_CM),
        region(32, 0, 63, 47, PhysicalDeltaX=0.03, PhysicalDeltaY=0.03, **IN_CM),
    ]
    path = save_dicom(tmp_path / "a.dcm", dicom(SequenceOfUltrasoundRegions=halves))
    assert sides(path) == [(0.1, 0.2), (0.3, 0.3)]
    assert open_source(path).calibrations[1].window == np.s_[0:48, 32:64]


def test_pixel_spacing_gives_the_height_first(tmp_path):
    assert sides(save_dicom(tmp_path / "a.dcm", dicom(PixelSpacing=[0.2, 0.1]))) == [(0.1, 0.2)]


def test_a_resized_picture_has_no_scale_and_one_that_lost_rows_keeps_it():
    assert sides(examples.get_path("ybr_color")) == []  # 320×240, with the regions of 640×480
    assert sides(examples.get_path("palette_color")) == [(0.2623, 0.2623)]


@pytest.mark.parametrize("suffix", [".mha", ".nii", ".nrrd"])
def test_a_sequence_has_its_spacing_unless_that_is_the_default(tmp_path, suffix):
    image, path = SimpleITK.GetImageFromArray(SCAN), tmp_path / f"a{suffix}"
    SimpleITK.WriteImage(image, path)
    assert sides(path) == []
    image.SetSpacing((0.1, 0.2))
    SimpleITK.WriteImage(image, path)
    assert sides(path) == [(0.1, 0.2)]


def test_other_units_become_millimetres(tmp_path):
    image = nibabel.Nifti1Image(SCAN.T, np.diag([100, 200, 1, 1]))
    image.header.set_xyzt_units("micron")
    nibabel.save(image, tmp_path / "a.nii")
    nrrd.write(str(tmp_path / "a.nrrd"), SCAN.T, {"spacings": [0.01, 0.02], "units": ["cm", "cm"]})
    assert sides(tmp_path / "a.nii") == sides(tmp_path / "a.nrrd") == [(0.1, 0.2)]


def test_dots_per_inch_are_no_scale(tmp_path):
    assert sides(save_image(tmp_path / "a.png", dpi=(300, 300))) == []
