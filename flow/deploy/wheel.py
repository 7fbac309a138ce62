"""Packs `sonoflow.board` alone as a wheel, from the installed package."""

import hashlib
from base64 import urlsafe_b64encode
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import sonoflow.board
from sonoflow.hw.emit.shell_files import licence_file

DRIVER = Path(sonoflow.board.__file__).parent


def driver_version() -> str:
    """It ends in a hash of the sources, or pip would take a changed driver for the installed one."""
    return f"{version('sonoflow')}+g{hashlib.sha256(b''.join(_sources().values())).hexdigest()[:8]}"


def write_wheel(folder: Path) -> Path:
    """The same sources give the same bytes. No dependency is declared: a PYNQ image has them all."""
    files, release = _sources(), driver_version()
    info = f"sonoflow_board-{release}.dist-info"
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: sonoflow-board\nVersion: {release}\n"
        "Summary: The PYNQ driver of a sonoflow accelerator\nRequires-Python: >=3.10\n"
    ).encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: sonoflow\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    files[f"{info}/LICENSE"] = licence_file("sonoflow").read_bytes()
    records = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*records, f"{info}/RECORD,,\n"]).encode()

    path = folder / f"sonoflow_board-{release}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        for name, content in files.items():
            entry = ZipInfo(name)  # dated 1980
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, ZIP_DEFLATED)
    return path


def _sources() -> dict[str, bytes]:
    return {
        f"sonoflow/board/{path.relative_to(DRIVER).as_posix()}": path.read_bytes()
        for path in sorted(DRIVER.rglob("*.py"))
    }


def _digest(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
