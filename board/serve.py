"""Enhances images for a parent process, which has another Python and another numpy than pynq needs.

The first request names the deploy folder. Each later one is a shape and its pixels, and so is its reply, or
it is a dictionary with a strength or a preset's path. A reply that is text is an error.
"""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from sonoflow.board.driver import Accelerator
from sonoflow.board.errors import SonoflowError


def serve(parent: Connection) -> None:
    try:
        accelerator = Accelerator(parent.recv())
    except SonoflowError as error:
        parent.send(str(error))
        return
    parent.send(None)
    while True:
        request = parent.recv()
        try:
            parent.send(answer(accelerator, request))
        except SonoflowError as error:
            parent.send(str(error))


def answer(accelerator: Accelerator, request: Any) -> tuple[tuple[int, ...], bytes] | None:
    if isinstance(request, dict):
        if "preset" in request:
            accelerator.load(request["preset"])
        accelerator.strength = request.get("strength", accelerator.strength)
        return None
    shape, pixels = request
    output = accelerator.enhance(np.frombuffer(pixels, np.uint8).reshape(shape))
    return output.shape, output.tobytes()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        serve(Connection(int(sys.argv[1])))
