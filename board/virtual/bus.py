"""Makes each access to the virtual board happen whole, as one on a real bus does.

Python raises KeyboardInterrupt anywhere in the main thread, even half-way through a message to the simulator.
So one other thread makes every access, in turn, and an interrupt only ends the caller's wait for it.
"""

import os
import threading
from collections.abc import Callable
from functools import partial, wraps
from queue import SimpleQueue  # unlike a Future, it has no lock that an interrupt could leave held
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Bus:
    def start(self) -> None:
        self.accesses: SimpleQueue[tuple[Callable[[], Any], SimpleQueue]] = SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="sonoflow-bus", daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        while True:
            access, replies = self.accesses.get()
            try:
                replies.put((access(), None))
            except BaseException as error:
                replies.put((None, error))


_bus = _Bus()
_bus.start()
os.register_at_fork(after_in_child=_bus.start)  # a child process inherits no threads


def uninterrupted(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(function)
    def on_the_bus(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if threading.current_thread() is _bus.thread:
            return function(*arguments, **options)
        replies: SimpleQueue[tuple[Result, BaseException | None]] = SimpleQueue()
        _bus.accesses.put((partial(function, *arguments, **options), replies))
        result, error = replies.get()
        if error:
            raise error
        return result

    return on_the_bus
