"""The arrays of frames that researchers keep: MetaImage, NRRD, NIfTI and numpy's own files."""

from pathlib import Path

from sonoflow.model.media.sequences.metaimage import MetaImageFile
from sonoflow.model.media.sequences.nifti import NiftiFile
from sonoflow.model.media.sequences.npy import NpyFile
from sonoflow.model.media.sequences.nrrd import NrrdFile
from sonoflow.model.media.sequences.sequence import SequenceFile

__all__ = ["SEQUENCE_FORMATS", "SequenceFile", "suffix_of"]

SEQUENCE_FORMATS: dict[str, type[SequenceFile]] = {
    suffix: kind for kind in (MetaImageFile, NrrdFile, NiftiFile, NpyFile) for suffix in kind.suffixes
}


def suffix_of(path: Path) -> str:
    """In lower case, with both parts of .nii.gz."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()
