"""SHA-256 hashes of files and of values."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def folder_digest(root: Path, files: Iterable[Path]) -> str:
    """It stays the same when the folder is moved."""
    return digest({os.path.relpath(path, root): file_digest(path) for path in files})
