"""pynq's record, in a file, of the overlay that any process on the board loaded last."""

from pathlib import Path


class LoadRecord:
    """The record as one load left it. `Overlay.is_loaded` knows only the loads of its own process."""

    def __init__(self) -> None:
        from pynq.pl_server import global_state

        # pynq 3.0 would hash the whole bitstream to parse the file, which is too slow for every frame.
        files = Path(global_state.STATE_DIR).glob("global_pl_state*.json")
        self._contents = {file: file.read_bytes() for file in files}

    def is_latest(self) -> bool:
        try:
            return all(file.read_bytes() == content for file, content in self._contents.items())
        except FileNotFoundError:  # a load has begun
            return False


def forget_last_load() -> None:
    """Makes pynq read the next overlay afresh, and record its load even if the last one was the same.

    pynq 3.0 otherwise opens the last bitstream again, and loads nothing once that file has been moved.
    """
    from pynq.pl_server import global_state

    try:
        if global_state.load_global_state().shutdown_ips:
            return  # pynq needs the record to stop that overlay's buses, and no design of ours has any
    except (OSError, ValueError):
        pass  # there is no record, or none that pynq can use
    global_state.clear_global_state()
