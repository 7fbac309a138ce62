"""Results that take seconds to make, kept in the user's cache folder. It is only ever a short cut."""

import zlib
from collections.abc import Callable
from contextlib import suppress

from platformdirs import user_cache_path

from sonoflow.flow.runner.dependencies import files_reached
from sonoflow.flow.runner.digests import digest, file_digest
from sonoflow.model.writing import replacing

MOST_KEPT = 8  # of each kind


def cached(kind: str, name: str, module: str, make: Callable[[], bytes]) -> bytes:
    """`name` must stand for all that `make` reads, and `module` must reach all the code that it runs."""
    code = {reached: file_digest(path) for reached, path in files_reached(module).items()}
    kept = user_cache_path("sonoflow") / kind / f"{digest(code)[:16]}-{name}.zlib"
    with suppress(OSError, zlib.error):  # zlib's checksum shows a file that was cut short or damaged
        return zlib.decompress(kept.read_bytes())
    result = make()
    with suppress(OSError):  # the folder may be read-only or full
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(kept) as copy:
            copy.write_bytes(zlib.compress(result))
        for old in sorted(kept.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)[:-MOST_KEPT]:
            old.unlink()
    return result
